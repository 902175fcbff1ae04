#pragma once

#include <optional>

#include <weir/processor.h>

#include "operators/cdc/assembly/operators.h"

namespace weir::cdc {

/// Decides when a transaction is incomplete, and not merely late: it gained nothing for a set time,
/// and after that every input was read to its end. A backlog therefore never makes one incomplete.
class Patience {
 public:
  Patience(Context& context, Duration length) : context_(&context), length_(length) {}

  /// Some transaction has gained something. Returns the time.
  Timestamp touch() {
    last_touch_ = context_->now();
    if (!running_) run_until(last_touch_ + length_);
    return last_touch_;
  }

  /// For TimerId::kPatience.
  void on_timer(bool anything_open) {
    running_ = anything_open;
    if (running_) round_ = {context_->now() - length_, context_->sample_input_ends()};
  }

  /// Returns true once for each time that more transactions may have become overdue.
  bool poll() {
    if (!round_ || !context_->has_read_to(round_->sample)) return false;
    overdue_until_ = round_->cutoff;
    round_.reset();
    running_ = false;
    if (last_touch_ > overdue_until_) run_until(context_->now() + length_ / 4 + Duration(1));
    return true;
  }

  bool overdue(Timestamp touched) const { return touched <= overdue_until_; }

 private:
  struct Round {
    Timestamp cutoff;
    EndSample sample;
  };

  void run_until(Timestamp due) {
    running_ = true;
    set_timer(*context_, TimerId::kPatience, due);
  }

  Context* context_;
  Duration length_;
  bool running_ = false;
  std::optional<Round> round_;
  Timestamp last_touch_{};
  Timestamp overdue_until_ = Timestamp::min();
};

}  // namespace weir::cdc
