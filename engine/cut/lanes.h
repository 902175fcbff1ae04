#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/cut/report.h"
#include "engine/services.h"

namespace weir::engine {

class Step;

/// A task's part in each timeline that runs through it.
class Lanes {
 public:
  /// A lane's share of the open transaction.
  struct Due {
    const LaneId* id;
    std::optional<LaneReport> report;  ///< None if it would repeat the last.
    const LaneCounts* counts;
    std::span<const std::string> sinks;
  };

  /// What a task knows of itself.
  struct Activity {
    CommitNumber heard;
    bool resuming = false;
    bool lagging = false;
  };

  Lanes() = default;
  /// `steps` are the task's, and must outlive this.
  Lanes(const Services& services, std::size_t stage, Partition partition,
        std::span<const std::unique_ptr<Step>> steps);

  bool empty() const { return lanes_.empty(); }

  /// Takes the reports as sent, since a task does not outlive a transaction that fails.
  void collect(const Activity& activity, std::vector<Due>& due);

 private:
  struct Lane {
    LaneId id;
    const LaneCounts* counts;
    std::span<const std::string> sinks;
    std::vector<const Step*> steps{};
    const Step* head = nullptr;  ///< The step that starts the timeline, if it is here.
    std::optional<LaneReport> sent{};
  };

  static std::optional<LaneReport> report_on(const Lane& lane, const Activity& activity);

  std::vector<Lane> lanes_;
};

}  // namespace weir::engine
