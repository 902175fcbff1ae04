#include "engine/log/embedded/topics.h"

#include <algorithm>
#include <utility>

#include "engine/log/failures.h"

namespace weir::log::embedded {

bool Topics::ensure(const TopicSpec& spec) {
  const auto [found, is_new] = topics_.try_emplace(spec.name);
  Topic& topic = found->second;
  if (is_new) {
    topic.settings = spec.settings;
    topic.settings.insert({{"cleanup.policy", "delete"},
                           {"retention.ms", "604800000"},
                           {"delete.retention.ms", "86400000"}});
    const std::string& policy = topic.settings["cleanup.policy"];
    topic.compacts = policy.find("compact") != std::string::npos;
    topic.deletes = policy.find("delete") != std::string::npos;
  }
  if (std::cmp_greater_equal(topic.partitions.size(), spec.partitions)) return is_new;
  topic.partitions.resize(static_cast<std::size_t>(spec.partitions));
  return true;
}

void Topics::remove(const std::string& name) {
  const std::int32_t count = partitions(name);
  topics_.erase(name);
  for (std::int32_t partition = 0; partition < count; ++partition) wake({name, {partition}});
}

std::vector<TopicInfo> Topics::list() const {
  std::vector<TopicInfo> all;
  all.reserve(topics_.size());
  for (const auto& [name, topic] : topics_) {
    all.push_back({name, static_cast<std::int32_t>(topic.partitions.size())});
  }
  return all;
}

std::int32_t Topics::partitions(const std::string& name) const {
  const auto found = topics_.find(name);
  return found == topics_.end() ? 0 : static_cast<std::int32_t>(found->second.partitions.size());
}

const Properties* Topics::settings(const std::string& name) const {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : &found->second.settings;
}

PartitionLog* Topics::find(const TopicPartition& place) {
  const auto found = topics_.find(place.topic);
  const auto index = static_cast<std::size_t>(place.partition.value);
  if (found == topics_.end() || index >= found->second.partitions.size()) return nullptr;
  return &found->second.partitions[index];
}

Outcome<Offset> Topics::produce(const TopicPartition& to, const RawRecord& record,
                                TransactionSerial within) {
  constexpr std::size_t kLimit = kDefaultMessageBytes - kFramingBytes;
  PartitionLog* partition = find(to);
  if (partition == nullptr) return no_such_partition(to);
  if (size_of(record) > kLimit) return too_large(to, size_of(record), kLimit);
  if (!record.key && topics_.at(to.topic).compacts) {
    return Failure{Fault::kPermanent, name_of(to) + " is compacted: give each record a key"};
  }
  const Offset offset = partition->append(record, within);
  if (within == TransactionSerial::kNone) wake(to);
  return offset;
}

Outcome<> Topics::delete_before(const TopicPartition& place, NextOffset start) {
  PartitionLog* partition = find(place);
  if (partition == nullptr) return no_such_partition(place);
  if (!topics_.at(place.topic).deletes) {
    return Failure{Fault::kPermanent, "cannot delete records of " + name_of(place) +
                                          ": add delete to the topic's cleanup.policy"};
  }
  if (start > partition->end()) return out_of_range(place, start);
  partition->delete_before(start);
  wake(place);
  return {};
}

void Topics::watch(const TopicPartition& place, const Waker& waker) {
  watchers_.emplace(place, &waker);
}

void Topics::unwatch(const TopicPartition& place, const Waker& waker) {
  for (auto [watcher, last] = watchers_.equal_range(place); watcher != last; ++watcher) {
    if (watcher->second != &waker) continue;
    watchers_.erase(watcher);
    return;
  }
}

bool Topics::is_watching(const TopicPartition& place, const Waker& waker) const {
  const auto [first, last] = watchers_.equal_range(place);
  return std::any_of(first, last, [&](const auto& watcher) { return watcher.second == &waker; });
}

void Topics::wake(const TopicPartition& place) const {
  for (auto [watcher, last] = watchers_.equal_range(place); watcher != last; ++watcher) {
    if (const Waker& waker = *watcher->second) waker();
  }
}

}  // namespace weir::log::embedded
