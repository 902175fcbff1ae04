#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/types.h>

namespace weir::app {

/// Where `reset` is to put the inputs, and what becomes of the state.
struct ResetRequest {
  struct Place {
    std::string topic;
    std::optional<Partition> partition;  ///< None: each of the topic's.
    NextOffset next;
  };

  // Exactly one of these three is given.
  bool to_start = false;
  std::optional<Timestamp> to_time{};
  std::vector<Place> to_offsets{};

  bool keep_state = false;
  bool clear_state = false;
};

}  // namespace weir::app
