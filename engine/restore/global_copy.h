#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/restore/clients.h"
#include "engine/services.h"
#include "state/local_state.h"

namespace weir::engine {

/// Where the last value of each key of a global topic is kept.
inline state::CopyId global_copy_id(std::string_view topic) {
  return {"global:" + std::string(topic), Partition{-1}};
}

/// This instance's copy of a global topic. It has no changelog, since the topic is its own. All
/// partitions share one copy, so a lookup needs no knowledge of the producer's partitioner.
class GlobalCopy {
 public:
  GlobalCopy(const Services& services, RestoreClients& clients, std::string topic);

  /// Applies what has been fetched, up to one batch, and returns whether it got any further.
  log::Outcome<bool> step();
  /// Closes its feeds, to open them again at the next step.
  void start_over();

  /// Whether it has caught up with what the topic held when this instance started.
  bool ready() const { return surveyed_ && remaining() == 0; }
  std::int64_t remaining() const;

 private:
  struct Lane {
    std::unique_ptr<state::Copy> mark;  // Holds no keys, only the partition's position.
    state::CopyPosition position;
    NextOffset first_end;
    std::unique_ptr<log::Feed> feed{};
  };

  log::Outcome<> survey();
  log::Outcome<bool> follow(Lane& lane);

  const Services& services_;
  RestoreClients& clients_;
  std::string topic_;
  std::unique_ptr<state::Copy> values_;
  std::vector<Lane> lanes_;
  bool surveyed_ = false;
};

}  // namespace weir::engine
