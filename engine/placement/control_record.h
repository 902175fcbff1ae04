// What members tell each other on the control topic. See docs/formats/control-topic.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include <weir/result.h>
#include <weir/types.h>

#include "engine/log/log.h"
#include "engine/placement/grant.h"
#include "engine/placement/profile.h"

namespace weir::engine {

/// The most tasks that a stage may have. It bounds the work that one report can ask of a leader.
inline constexpr std::int32_t kMaxTasksPerStage = 100'000;

struct Report {
  log::Generation generation{};
  std::vector<Partition> slots{};  ///< Sorted, and never empty.
  Timestamp reported_at{};
  Profile profile{};

  log::Generation last_plan{};  ///< The generation that the next two come from.
  std::vector<TaskId> held{};
  std::vector<std::string> peers_transactional_ids{};
};

/// For each stage and each of its partitions, the index of the member that runs it.
using Owners = std::map<std::string, std::vector<std::size_t>>;

struct Plan {
  /// The first three fields say which report it answers.
  struct Member {
    std::string instance{};
    Partition slot{};
    Timestamp reported_at{};
    std::string address{};
    std::uint64_t manifest = 0;
    std::vector<std::string> transactional_ids{};

    static Member of(const Report& report);
    bool answers(const Report& report) const;
  };

  log::Generation generation{};
  std::vector<Member> members{};
  Owners owners{};
  std::map<TaskId, std::vector<std::size_t>> standbys{};
  /// Who should own a task, and will once it has warmed up.
  std::map<TaskId, std::size_t> heirs{};
  std::vector<Member> twins{};  ///< Turned away, because a member has the same instance id.

  /// Sorted.
  std::vector<TaskId> tasks_of(std::size_t member) const;
  /// The tasks whose changelogs it is to follow, each with whether it is the heir.
  std::map<TaskId, bool> followed_by(std::size_t member) const;
};

/// A record that is none of Weir's, or is of a kind added later and safe to pass over.
struct Unreadable {};

using ControlRecord = std::variant<Unreadable, Report, Plan>;

std::string encode(const Report& report);
std::string encode(const Plan& plan);
/// Fails only on a record of a newer format.
Result<ControlRecord> decode_control_record(Bytes bytes);

}  // namespace weir::engine
