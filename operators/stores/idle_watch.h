#pragma once

#include <optional>

#include <weir/detail/function_ref.h>
#include <weir/processor.h>

namespace weir::detail {

/// The stream times at which the first and the last of what an operator holds fall due.
struct Deadlines {
  Timestamp first;
  Timestamp last;
};

/// Moves an operator's stream time when no record does.
///
/// The operator is idle once it has been given no record for the timeout, counted from no earlier
/// than it was built, and its task has read all that the broker had after that. Its time may then
/// go up to the wall clock less the timeout, so that a record that is on time is never made late.
/// It goes no further than the last deadline, so that an old stream can be taken up again.
class IdleWatch {
 public:
  /// With a timeout of zero it does nothing. It uses the operator's timers 0 and 1.
  IdleWatch(Context& context, Duration timeout);

  /// For each record.
  void hear() {
    if (timeout_ > Duration::zero()) start_waiting();
  }

  /// For `resume`, once nothing is due. Returns the stream time to move to, if there is one.
  std::optional<Timestamp> advance(FunctionRef<std::optional<Deadlines>()> deadlines);

 private:
  void start_waiting();
  void wake_by(Timestamp time);
  void wake();

  Context& context_;
  Duration timeout_;
  Timestamp heard_at_;
  std::optional<Timestamp> wakes_at_;
  std::optional<EndSample> sample_;
};

}  // namespace weir::detail
