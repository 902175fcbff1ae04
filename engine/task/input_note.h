#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/commit.h>
#include <weir/result.h>
#include <weir/types.h>

#include "engine/deploy/layout.h"

namespace weir::engine {

/// Below every real frontier, the snapshot's included.
constexpr CommitNumber kNoFrontier{-1};

/// What a task knows about one input beyond its offset. It travels as the offset's metadata, so it
/// commits with the offset and needs no topic.
struct InputNote {
  NextOffset first;
  std::int64_t commits = 0;
  std::optional<Timestamp> stream_time{};
  std::vector<CommitNumber> frontiers{};  ///< By upstream task.
  std::optional<CommitMark> mark{};       ///< The latest at or below all of them.
};

std::string to_metadata(const InputNote& note);

/// None if Weir did not write the metadata, as when a person has reset the offsets.
Result<std::optional<InputNote>> from_metadata(const std::string& metadata);

/// Where a task takes up one input.
struct StartingPoint {
  TaskInput input;
  NextOffset next;
  InputNote note;
};

}  // namespace weir::engine
