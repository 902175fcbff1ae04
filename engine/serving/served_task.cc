#include "engine/serving/served_task.h"

#include <algorithm>
#include <utility>

#include "state/buffered_store.h"

namespace weir::engine {
namespace {

void list_changed_keys(const StoreLayout& layout, state::BufferedStore& store,
                       KeyJournal::Entry& entry) {
  store.for_each_write([&](const state::Write& write) {
    if (!entry.complete) return;
    std::optional<std::string> key = layout.key_of(write.key);
    if (!key || (!entry.keys.empty() && entry.keys.back() == *key)) return;
    entry.bytes += sizeof(std::string) + key->size();
    entry.complete = entry.bytes <= KeyJournal::kMostBytesPerEntry;
    entry.keys.push_back(*std::move(key));
  });
  if (!entry.complete) {
    entry.keys = std::vector<std::string>();
    entry.bytes = 0;
  } else if (!std::ranges::is_sorted(entry.keys)) {
    std::ranges::sort(entry.keys);
    entry.keys.erase(std::ranges::unique(entry.keys).begin(), entry.keys.end());
  }
}

}  // namespace

void ServedTask::begin_commit() {
  const std::scoped_lock lock(mutex_);
  committing_ = true;
}

// A watcher starts the journal and then reads the ceiling, and this does the two the other way
// round. So a commit that the journal misses is under the ceiling that the watcher gets.
void ServedTask::note_store(const StoreSpec& spec, state::BufferedStore& store,
                            std::optional<CommitNumber> ceiling) {
  if (ceiling) {
    const std::scoped_lock lock(mutex_);
    ceilings_[spec.name] = *ceiling;
  }
  if (!store.has_writes() || !journal_.follows(spec.name)) return;
  KeyJournal::Entry entry{.task = life(), .store = spec.name, .ceiling = ceiling};
  list_changed_keys(*spec.layout, store, entry);
  if (!entry.keys.empty() || !entry.complete) journal_.add(std::move(entry));
}

void ServedTask::end_commit(std::span<const InputPosition> inputs, bool unfinished) {
  const std::scoped_lock lock(mutex_);
  committing_ = false;
  for (auto& [timeline, cuts] : cuts_) cuts.on_disk = cuts.seen;
  // A task reads nothing while it has work to resume, so only one record can be unfinished.
  for (const InputPosition& input : inputs) {
    NextOffset& applied = applied_[input.source];
    applied = std::max(applied, NextOffset{input.next.value - (unfinished ? 1 : 0)});
  }
}

std::optional<NextOffset> ServedTask::applied(const TopicPartition& input) const {
  const std::scoped_lock lock(mutex_);
  const auto found = applied_.find(input);
  return found == applied_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<CommitNumber> ServedTask::ceiling(const std::string& store) const {
  const std::scoped_lock lock(mutex_);
  const auto found = ceilings_.find(store);
  return found == ceilings_.end() ? std::nullopt : std::optional(found->second);
}

bool ServedTask::has_on_disk(const std::string& timeline, CommitNumber cut) {
  const std::scoped_lock lock(mutex_);
  Cuts& cuts = cuts_[timeline];
  cuts.seen = std::max(cuts.seen, cut);
  if (!committing_) cuts.on_disk = cuts.seen;
  return cut <= cuts.on_disk;
}

}  // namespace weir::engine
