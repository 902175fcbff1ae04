// Places on a database's timeline, and how far Weir can vouch for the tables there.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <weir/types.h>

namespace weir {

/// How far the changes delivered so far can be trusted to add up to a table. Worst last. The
/// numbers are stored, so they never change.
enum class TableState : std::uint8_t {
  kConsistent = 0,
  kBackfilling = 1,  ///< A snapshot of it is under way.
  kPartial = 2,      ///< No snapshot was seen, so rows that have not changed since are unknown.
  kDegraded = 3,     ///< A transaction that changed it was set aside or lost.
};

/// "consistent", "backfilling", "partial" or "degraded".
constexpr std::string_view to_string(TableState state) {
  constexpr std::array<std::string_view, 4> kNames{"consistent", "backfilling", "partial",
                                                   "degraded"};
  return kNames.at(static_cast<std::size_t>(state));
}

/// The database as it was just after one commit. A value type.
struct CommitMark {
  CommitNumber commit{};
  /// In the database's own notation, as Position::to_string gives it.
  std::string position{};
  /// The same place, for Position::from_bytes. Empty if the connector gave none.
  std::string position_bytes{};
  /// The latest time at which the database committed anything up to here. It never falls.
  Timestamp source_time{};
  /// The worst among the tables that are read.
  TableState state = TableState::kConsistent;

  friend bool operator==(const CommitMark&, const CommitMark&) = default;
};

/// The latest commit of one database that every task has applied, on whichever instance it runs.
/// Consistent stores agree with each other when they are read at it. A value type.
struct Cut {
  std::string timeline{};  ///< The name that Debezium::transactions was given.
  CommitMark mark{};
  /// For how long the database may have had a commit that the cut lacks. Zero while Weir is caught
  /// up and has heard from the database within Config::heartbeat_timeout.
  Duration staleness{};
  /// The task that the cut waits for, as "stage[partition]", and why. Empty if it waits for none.
  std::string held_by{};
  std::string held_because{};
};

}  // namespace weir
