#include "engine/worker/vitals.h"

#include <algorithm>

namespace weir::engine {

void Vitals::on_commit(Instant now, const Reading& reading) {
  const std::int64_t done = reading.read - reading.backlog;
  if (reading.resuming || reading.read > read_ || done > done_) moved_at_ = now;
  read_ = std::max(read_, reading.read);
  done_ = std::max(done_, done);
  if (milestone_ && done_ >= milestone_->end) {
    whole_at_ = milestone_->at;
    milestone_.reset();
  }
}

void Vitals::report_running(Instant now, const Reading& reading, TaskProgress& task) {
  restore_size_ = restore_remaining_ = 0;
  task.lag = reading.unread + reading.backlog;
  if (reading.idle && task.lag == 0) {
    whole_at_ = moved_at_ = now;
    milestone_.reset();
  } else if (!milestone_ && (reading.unread > 0 || reading.at_end)) {
    milestone_ = {now, reading.read + reading.unread};
  }
  task.stalled_for = now - moved_at_;
  // Only a record's own timestamp can tell how long it had waited when the task began.
  task.staleness =
      whole_at_ ? now - *whole_at_ : std::max(now - began_, reading.age.value_or(Duration{}));
}

void Vitals::report_restoring(Instant now, std::int64_t remaining, TaskProgress& task) {
  if (remaining < restore_remaining_) moved_at_ = now;
  restore_remaining_ = remaining;
  if (remaining >= restore_size_) {
    restore_size_ = remaining;
    restore_began_ = now;
  } else {
    const double left =
        static_cast<double>(remaining) / static_cast<double>(restore_size_ - remaining);
    task.restore_time_left = std::chrono::duration_cast<Duration>((now - restore_began_) * left);
  }
  task.restoring = true;
  task.lag = remaining;
  task.restore_size = restore_size_;
  task.stalled_for = now - moved_at_;
  task.staleness = now - whole_at_.value_or(began_);
}

}  // namespace weir::engine
