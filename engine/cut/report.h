// The records of the cut's topic. See docs/formats/consistent.md.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <weir/commit.h>
#include <weir/result.h>
#include <weir/types.h>

namespace weir::engine {

/// One task, as it takes part in one timeline.
struct LaneId {
  std::string timeline;
  std::string stage;
  Partition partition;

  friend auto operator<=>(const LaneId&, const LaneId&) = default;
};

/// What a lane has committed.
struct LaneReport {
  LaneId lane;
  CommitMark applied;
  /// The highest frontier that any of its senders has told it of. Among lanes that have applied
  /// the same commit, this tells the one that has stopped from those that wait for it.
  CommitNumber heard;
  bool busy = false;  ///< It has work in hand.

  friend bool operator==(const LaneReport&, const LaneReport&) = default;
};

/// By stage, how many lanes a timeline has.
using LaneCounts = std::map<std::string, std::int32_t>;

struct CutRecord {
  std::string key;
  std::string value;
};

CutRecord to_record(const LaneReport& report, const LaneCounts& lanes);
/// Says that the lane has written nothing to `output` from `next` on.
CutRecord to_record(const LaneId& lane, const TopicPartition& output, NextOffset next);

/// None for a record of another kind. An error if it is damaged, or if a newer Weir wrote it.
Result<std::optional<LaneReport>> parse_lane_report(Bytes key, Bytes value);

}  // namespace weir::engine
