#pragma once

#include <memory>
#include <vector>

#include "engine/actor.h"
#include "engine/admin_client.h"
#include "engine/cut/report.h"
#include "engine/services.h"

namespace weir::engine {

/// Follows the cut's topic for the instance's CutBoard.
class CutWatcher final : public Actor {
 public:
  explicit CutWatcher(const Services& services);

  Result<bool> step() override;

 private:
  log::Outcome<> open();
  log::Outcome<bool> read();
  void keep(LaneReport report);

  const Services& services_;
  TopicPartition topic_;
  AdminClient admin_;
  std::unique_ptr<log::Consumer> consumer_;
  std::unique_ptr<log::Feed> feed_;
  Backoff backoff_;

  /// The reports before this are history, so none is shown until all of them have been read.
  NextOffset present_;
  std::vector<LaneReport> unshown_;  ///< The latest of each lane.
};

}  // namespace weir::engine
