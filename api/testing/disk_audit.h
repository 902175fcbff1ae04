#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/result.h>

#include "api/app/tail.h"
#include "api/testing/world.h"
#include "state/local_state.h"

namespace weir::harness {

/// Checks that disks hold only what was committed, against its own record of the changelogs, and
/// that a crash is never the end of a copy.
class DiskAudit {
 public:
  explicit DiskAudit(World& world) : world_(world) {}

  /// Each copy must equal its changelog up to the position that it claims.
  Status check(const std::string& machine, state::Disk& disk);
  /// The copies on a disk that has just crashed must be kept, for as long as any copy is.
  void on_crash(const std::string& machine, state::Disk& disk);

  /// Has the broker compact every changelog, having first read it.
  void compact();

 private:
  struct Entry {
    Offset offset;
    std::string key;
    std::optional<std::string> value;
  };

  struct History {
    std::vector<Entry> entries;
    /// A restore that has not got this far may lack keys that a later record sets.
    NextOffset compacted_to;
  };

  struct Survivors {
    engine::Instant since;
    std::map<state::CopyId, std::uint32_t> numbers;
  };

  std::vector<TopicInfo> read_changelogs();
  Status check_copy(const state::CopyId& id, NextOffset position, state::Disk::Cursor& stored);

  World& world_;
  app::Tail tail_{world_.cluster};
  std::map<TopicPartition, History> changelogs_;
  std::map<std::string, Survivors> survivors_;
};

}  // namespace weir::harness
