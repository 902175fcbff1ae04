#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include <weir/processor.h>

namespace weir::engine {

/// Operators' questions about where a task's inputs end, and the broker's answers. Questions that
/// are asked before the broker is, share one answer.
class EndSamples {
 public:
  EndSample ask() {
    asked_ = answered_ + 1;
    return {asked_};
  }

  bool needs_answer() const { return asked_ > answered_; }

  void answer(std::vector<NextOffset> ends) {
    answered_ = asked_;
    latest_ = ends;
    // A later sample stands for an earlier one, so a task that lags keeps no more than a few.
    if (unreached_.size() == kMostKept) unreached_.pop_back();
    unreached_.push_back({answered_, std::move(ends)});
  }

  /// Returns whether the inputs have reached a sample that they had not before.
  bool observe(std::span<const InputPosition> inputs) {
    if (unreached_.empty()) return false;
    const auto& [serial, ends] = unreached_.front();
    if (!std::ranges::equal(inputs, ends, std::greater_equal{}, &InputPosition::next)) return false;
    reached_ = serial;
    unreached_.pop_front();
    return true;
  }

  bool reached(EndSample sample) const { return sample.serial <= reached_; }
  bool pending() const { return asked_ > reached_; }

  std::span<const NextOffset> ends(EndSample sample) const {
    if (sample.serial > answered_) return {};
    return latest_;
  }

 private:
  static constexpr std::size_t kMostKept = 16;

  struct Answer {
    std::uint64_t serial;
    std::vector<NextOffset> ends;
  };

  std::uint64_t asked_ = 0;
  std::uint64_t answered_ = 0;
  std::uint64_t reached_ = 0;
  std::vector<NextOffset> latest_;
  std::deque<Answer> unreached_;
};

}  // namespace weir::engine
