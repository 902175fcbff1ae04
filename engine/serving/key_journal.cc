#include "engine/serving/key_journal.h"

#include <algorithm>
#include <utility>

namespace weir::engine {
namespace {

constexpr Duration kInterestLasts{30'000};

}  // namespace

bool KeyJournal::follows(const std::string& store) {
  const std::scoped_lock lock(mutex_);
  const auto interest = interests_.find(store);
  if (interest == interests_.end()) return false;
  if (clock_.instant() < interest->second.until) return true;

  interests_.erase(interest);
  // Skipping a number tells a position from before the lapse from one after the next start.
  entries_.push_back(std::make_shared<const Entry>());
  if (interests_.empty()) {
    first_ = end();
    entries_.clear();
    bytes_ = 0;
  }
  return false;
}

void KeyJournal::add(Entry entry) {
  entry.bytes += sizeof(Entry);
  auto shared = std::make_shared<const Entry>(std::move(entry));
  const std::scoped_lock lock(mutex_);
  bytes_ += shared->bytes;
  entries_.push_back(std::move(shared));
  for (; bytes_ > kMostBytes; ++first_) {
    bytes_ -= entries_.front()->bytes;
    entries_.pop_front();
  }
}

std::uint64_t KeyJournal::start(const std::string& store) {
  const std::scoped_lock lock(mutex_);
  interests_.try_emplace(store, Interest{end(), {}}).first->second.until =
      clock_.instant() + kInterestLasts;
  return end();
}

std::optional<KeyJournal::Reading> KeyJournal::read(const Question& question) {
  std::unique_lock lock(mutex_);
  const auto interest = interests_.find(question.store);
  if (interest == interests_.end() || question.from > end() ||
      question.from < std::max(first_, interest->second.since)) {
    return std::nullopt;
  }
  interest->second.until = clock_.instant() + kInterestLasts;
  const std::vector<std::shared_ptr<const Entry>> entries(
      entries_.begin() + static_cast<std::ptrdiff_t>(question.from - first_), entries_.end());
  lock.unlock();

  Reading reading{.next = question.from};
  bool held = false;
  for (const auto& entry : entries) {
    if (entry->task == question.task && entry->store == question.store) {
      if (!entry->complete) return std::nullopt;
      held |= question.cut && entry->ceiling > question.cut;
      for (auto key = std::ranges::lower_bound(entry->keys, question.keys.from);
           key != entry->keys.end() && (!question.keys.until || *key < *question.keys.until);
           ++key) {
        reading.keys.push_back(*key);
      }
    }
    if (!held) ++reading.next;
  }
  std::ranges::sort(reading.keys);
  reading.keys.erase(std::ranges::unique(reading.keys).begin(), reading.keys.end());
  return reading;
}

}  // namespace weir::engine
