#include "api/testing/disk_audit.h"

#include <fmt/core.h>

namespace weir::harness {

std::vector<TopicInfo> DiskAudit::read_changelogs() {
  std::vector<TopicInfo> topics = tail_.topics();
  const std::string prefix = world_.settings.names().changelog("");
  std::erase_if(topics, [&](const TopicInfo& topic) { return !topic.name.starts_with(prefix); });
  for (const TopicInfo& topic : topics) {
    tail_.read(topic, [&](const Origin& origin, const RawRecord& record) {
      changelogs_[{topic.name, origin.partition}].entries.push_back(
          {origin.offset, std::string(record.key.value_or("")),
           std::optional<std::string>(record.value)});
    });
  }
  return topics;
}

void DiskAudit::compact() {
  for (const TopicInfo& topic : read_changelogs()) world_.cluster.compact(topic.name);
  for (auto& [place, history] : changelogs_) history.compacted_to = tail_.position(place);
}

void DiskAudit::on_crash(const std::string& machine, state::Disk& disk) {
  const auto local = *state::LocalState::open(disk);
  Survivors& survivors = survivors_[machine] = {world_.clock.instant(), {}};
  for (const auto& [id, position] : local->copies()) survivors.numbers[id] = local->number_of(id);
}

Status DiskAudit::check(const std::string& machine, state::Disk& disk) {
  const auto local = state::LocalState::open(disk);
  if (!local) return local.error();
  const auto blame = [&](const state::CopyId& id, const std::string& fault) {
    return Error{fmt::format("{}'s copy of store {}, partition {}, {}", machine, id.store,
                             id.partition.value, fault)};
  };

  const Survivors& survivors = survivors_[machine];
  if (world_.clock.instant() < survivors.since + world_.settings.config.copy_lifetime) {
    for (const auto& [id, number] : survivors.numbers) {
      if ((*local)->number_of(id) != number) return blame(id, "was wiped after a crash");
    }
  }
  read_changelogs();
  for (const auto& [id, position] : (*local)->copies()) {
    const auto stored = state::scan_copy(disk, (*local)->number_of(id), {});
    if (Status same = check_copy(id, position.next, *stored); !same) {
      return blame(id, same.error().message);
    }
  }
  return {};
}

Status DiskAudit::check_copy(const state::CopyId& id, NextOffset position,
                             state::Disk::Cursor& stored) {
  const TopicPartition changelog{world_.settings.names().changelog(id.store), id.partition};
  const History& history = changelogs_[changelog];
  // A global copy has no changelog, and an open transaction may hide the end of one.
  if (position > tail_.position(changelog) || position < history.compacted_to) return {};
  if (world_.topology.store(id.store) == nullptr) return {};

  std::map<Bytes, Bytes> committed;
  for (const Entry& entry : history.entries) {
    if (entry.offset.before() >= position) break;
    committed.erase(entry.key);
    if (entry.value) committed.emplace(entry.key, *entry.value);
  }
  auto expected = committed.begin();
  while (stored.valid() && expected != committed.end() && stored.key() == expected->first &&
         stored.value() == expected->second) {
    stored.next();
    ++expected;
  }
  if (!stored.valid() && expected == committed.end()) return {};
  return Error{
      fmt::format("is not what had been committed at offset {} of its changelog", position.value)};
}

}  // namespace weir::harness
