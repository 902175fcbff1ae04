#include "engine/worker/worker.h"

#include <algorithm>
#include <utility>

#include "engine/serving/served_state.h"
#include "engine/worker/failure_policy.h"

namespace weir::engine {
namespace {

using log::Outcome;

constexpr Duration kPublishInterval{250};
// A worker that has published nothing for this long is stuck in a call, and its tasks with it.
constexpr Duration kLongestSilence{5'000};
constexpr Duration kLongestSleep{250};
// How long a shutdown waits for jobs. Whatever takes longer is done again by the next owner.
constexpr Duration kJobGrace{5'000};

}  // namespace

Worker::Worker(const Services& services, Restorer& restorer, ServedState& served,
               std::string transactional_id, Hooks hooks)
    : services_(services),
      restorer_(restorer),
      served_(served),
      hooks_(std::move(hooks)),
      buffer_limit_(MemoryShares(services.settings.config).write_buffer),
      bench_(services),
      transactor_(bench_, std::move(transactional_id)),
      write_behind_(services),
      commit_at_(services.clock.instant() + services.settings.config.commit_interval) {
  bench_.waker = bell().ringer();
}

Result<bool> Worker::step() {
  const bool reassigned = take_assignment();
  if (!backoff_.ready(services_.clock.instant())) return reassigned;

  Result<bool> worked = guarded([this] { return work(); });
  has_backlog_ = std::ranges::any_of(
      seats_, [](const Seat& seat) { return seat.task && seat.task->backlog() > 0; });
  settled_ = worked && !*worked && grant_ && std::ranges::all_of(seats_, [](const Seat& seat) {
               return seat.task ? seat.task->idle() : seat.inputs.empty();
             });
  if (!worked) return worked;
  if (services_.clock.instant() >= publish_at_) publish();
  return reassigned || *worked;
}

Outcome<bool> Worker::work() {
  // Even with no grant: an old transaction of ours may be holding up whoever has the tasks now.
  if (Outcome<> ready = transactor_.prepare(); !ready) return ready.error();
  if (!consumer_) consumer_ = services_.log.consumer(log::ReadPattern::kInput, bell().ringer());
  if (Outcome<> served = consumer_->serve(); !served) return served.error();
  if (!grant_) return false;

  bool busy = false;
  for (const auto part : {&Worker::follow_layout, &Worker::fill_seats, &Worker::answer_end_samples,
                          &Worker::run_tasks}) {
    Outcome<bool> done = (this->*part)();
    if (!done) return done;
    busy |= *done;
  }
  if (commit_is_due()) {
    Outcome<bool> committed = commit();
    if (!committed) return committed;
    busy |= *committed;
  }
  if (busy) return true;
  const std::vector<Task*> tasks = running_tasks();
  return std::ranges::all_of(tasks, &Task::idle) && write_behind_.when_idle(tasks);
}

// Turns each way that work can go wrong into a discarded transaction, or an error to stop with.
Result<bool> Worker::guarded(detail::FunctionRef<Outcome<bool>()> work) {
  try {
    const Outcome<bool> worked = work();
    if (worked) return *worked;
    if (Status recovered = recover_from(worked.error()); !recovered) return recovered.error();
    return true;
  } catch (const TryAgain& obstacle) {
    return recover_from({log::Fault::kRetriable, obstacle.what()}).ok();
  } catch (const StoppedAtRecord& stop) {
    (void)finish();  // Whether or not that commits, a restart finds the same record.
    return Error{stop.what()};
  } catch (const Fatal& fatal) {
    discard_work();
    return Error{fatal.what()};
  }
}

Status Worker::recover_from(const log::Failure& failure) {
  const Remedy remedy = remedy_for(failure.fault);
  if (remedy.replace_clients) transactor_.drop_producer();
  discard_work();
  if (remedy.stop) return Error{failure.message};

  if (remedy.replace_clients) consumer_.reset();
  if (remedy.await_grant) {
    services_.logger(LogLevel::kInfo, "the group has moved on; going back to the last commit");
    hooks_.on_stale_token(std::exchange(grant_, nullptr)->generation);
    seats_.clear();
  } else {
    services_.logger(LogLevel::kWarning, "going back to the last commit: {}", failure.message);
    backoff_.failed(services_.clock.instant() + remedy.pause);
    last_failure_ = failure.message;
  }
  publish();
  return {};
}

void Worker::discard_work() {
  transactor_.abort();
  bool had_work = false;
  for (Seat& seat : seats_) {
    had_work |= seat.task && seat.task->touched();
    seat.task.reset();
  }
  bench_.counts = {};
  bench_.outputs.take_counts();
  if (had_work) ++committed_counts_.aborts;
}

void Worker::assign(std::shared_ptr<const Grant> grant, std::vector<TaskId> tasks) {
  {
    const std::scoped_lock lock(mutex_);
    inbox_ = {std::move(grant), std::move(tasks)};
    settled_ = false;
  }
  bell().ring();
}

// Even a task that stays is recovered again, since it may have been elsewhere in between.
bool Worker::take_assignment() {
  std::optional<Assignment> assignment;
  {
    const std::scoped_lock lock(mutex_);
    assignment.swap(inbox_);
  }
  if (!assignment) return false;

  discard_work();
  seats_.clear();
  grant_ = std::move(assignment->grant);
  for (const TaskId& id : assignment->tasks) {
    seats_.push_back({id, services_.stage_index(id.stage), Vitals(services_.clock.instant())});
  }
  layout_.reset();
  publish();
  return true;
}

// A task adopts new partitions by being rebuilt with them.
Outcome<bool> Worker::follow_layout() {
  const std::shared_ptr<const Layout> layout = services_.catalog.layout();
  if (layout == layout_) return false;
  bench_.outputs.follow(*layout);
  for (Seat& seat : seats_) {
    std::vector<TaskInput> inputs = layout->stages[seat.stage].inputs_of(seat.id.partition);
    if (inputs == seat.inputs) continue;
    if (seat.task) {
      if (Outcome<bool> committed = commit(); !committed) return committed;
    }
    seat = {seat.id, seat.stage, Vitals(services_.clock.instant()), std::move(inputs)};
  }
  layout_ = layout;
  return true;
}

Outcome<bool> Worker::fill_seats() {
  bool changed = false;
  for (Seat& seat : seats_) {
    if (seat.task || seat.inputs.empty()) continue;
    if (!seat.recovery) {
      seat.recovery = restorer_.recover(
          {seat.id.partition, seat.inputs, services_.topology.stages()[seat.stage].stores},
          bell().ringer());
      changed = true;
    } else if (std::optional<Recovered> recovered = seat.recovery->take()) {
      seat.recovery.reset();
      Outcome<Inputs> inputs =
          Inputs::open(*consumer_, recovered->inputs, services_.settings.input_seed);
      if (!inputs) return inputs.error();
      seat.task =
          std::make_unique<Task>(bench_, seat.stage, seat.id.partition, *std::move(inputs),
                                 *std::move(recovered), served_.serve(seat.id, grant_->generation));
      changed = true;
    }
  }
  if (changed) publish();
  return changed;
}

Outcome<bool> Worker::answer_end_samples() {
  for (Seat& seat : seats_) {
    if (!seat.task || !seat.task->end_samples().needs_answer()) continue;
    if (!sampling_backoff_.ready(services_.clock.instant())) return false;

    std::vector<TopicPartition> inputs;
    inputs.reserve(seat.inputs.size());
    for (const TaskInput& input : seat.inputs) inputs.push_back(input.source);
    // The topics are listed last, so that none is missed that had records when the ends were read.
    const auto extents = bench_.admin.watermarks(inputs);
    const Outcome<> listed =
        extents
            ? bench_.admin.call([&](log::Admin& admin) { return services_.catalog.refresh(admin); })
            : extents.error();
    if (!listed) {
      services_.logger(LogLevel::kWarning, "cannot find where the inputs end: {}",
                       listed.error().message);
      sampling_backoff_.failed(services_.clock.instant());
      return false;
    }
    sampling_backoff_.succeeded();
    if (services_.catalog.layout() != layout_) return true;

    std::vector<NextOffset> ends;
    for (const log::Watermarks& extent : *extents) ends.push_back(extent.end);
    seat.task->end_samples().answer(std::move(ends));
  }
  return false;
}

Outcome<bool> Worker::run_tasks() {
  bool busy = false;
  std::size_t buffered = buffered_bytes();
  for (std::size_t turns = 0; turns < seats_.size(); ++turns) {
    next_seat_ = (next_seat_ + 1) % seats_.size();
    Task* task = seats_[next_seat_].task.get();
    if (task == nullptr) continue;

    const std::size_t others = buffered - task->buffered_bytes();
    const bool worked =
        task->take_turn({commit_at_, buffer_limit_ - std::min(buffer_limit_, others)});
    if (const log::Failure* failure = task->inputs().failure()) return *failure;
    if (!worked) continue;

    busy = true;
    settled_ = false;
    if (bench_.outputs.is_full()) {
      if (Outcome<> sent = transactor_.send_output(); !sent) return sent.error();
    }
    buffered = others + task->buffered_bytes();
    if (buffered >= buffer_limit_ || services_.clock.instant() >= commit_at_) break;
  }
  return busy;
}

void Worker::commit_soon() {
  commit_requested_ = true;
  bell().ring();
}

bool Worker::commit_is_due() const {
  return commit_requested_ || services_.clock.instant() >= commit_at_ ||
         buffered_bytes() >= buffer_limit_;
}

Outcome<bool> Worker::commit() {
  commit_requested_ = false;
  std::vector<Task*> touched = running_tasks();
  std::erase_if(touched, [](const Task* task) { return !task->touched(); });
  if (touched.empty()) return false;

  const Instant began = services_.clock.instant();
  const Outcome<log::Checkpoints> offsets = transactor_.commit(touched, *grant_);
  if (!offsets) return offsets.error();
  write_behind_.after_commit(running_tasks());  // Queries may read once the tasks are marked.
  for (Task* task : touched) task->mark_committed();
  const Instant now = services_.clock.instant();
  const bool is_behind =
      std::ranges::any_of(touched, [](const Task* task) { return !task->inputs().at_end(); });
  commit_at_ = next_commit(began, now, is_behind);
  for (Seat& seat : seats_) {
    if (seat.task) seat.vitals.on_commit(now, seat.task->reading());
  }
  bench_.counts.writes = bench_.outputs.take_counts();
  accumulate(committed_counts_, std::exchange(bench_.counts, {}));
  if (!offsets->empty()) {
    count_commit(now - began);
    backoff_.succeeded();
    last_failure_.clear();
    hooks_.on_commit(*offsets);
  }
  publish();
  return true;
}

// A worker that is behind gives a whole interval to its input. One that keeps up counts the
// commit's own time towards the interval, since a record that came during it has been waiting.
Instant Worker::next_commit(Instant began, Instant ended, bool is_behind) const {
  const Duration interval = services_.settings.config.commit_interval;
  return (is_behind ? ended : std::max(began, ended - (interval / 2))) + interval;
}

void Worker::count_commit(Duration took) {
  ++committed_counts_.commits;
  Timings& times = committed_counts_.commit_times;
  ++times.counts.at(std::ranges::lower_bound(Timings::kBounds, took) - Timings::kBounds.begin());
  times.total += took;
}

Status Worker::finish() {
  const Result<bool> committed = guarded([this] {
    const auto deadline = std::chrono::steady_clock::now() + kJobGrace;
    for (const Seat& seat : seats_) {
      if (seat.task) seat.task->complete_jobs(deadline);
    }
    return commit();
  });
  seats_.clear();
  publish();
  if (!committed) return committed.error();
  return {};
}

Duration Worker::patience() const {
  Duration patience = backoff_.ready(services_.clock.instant()) ? kLongestSleep : Duration{10};
  for_each_task([&](const Task& task) {
    if (task.touched()) patience = std::min(patience, commit_at_ - services_.clock.instant());
    if (!task.paused() && !task.inputs().at_end()) patience = std::min(patience, Duration{10});
    if (const auto due = task.timers().next_due(TimeDomain::kWallClock)) {
      patience = std::min(patience, *due - services_.clock.now());
    }
  });
  return std::max(patience, Duration{1});
}

std::vector<Task*> Worker::running_tasks() {
  std::vector<Task*> tasks;
  for (const Seat& seat : seats_) {
    if (seat.task) tasks.push_back(seat.task.get());
  }
  return tasks;
}

void Worker::for_each_task(detail::FunctionRef<void(const Task&)> visit) const {
  for (const Seat& seat : seats_) {
    if (seat.task) visit(*seat.task);
  }
}

std::size_t Worker::buffered_bytes() const {
  std::size_t bytes = 0;
  for_each_task([&](const Task& task) { bytes += task.buffered_bytes(); });
  return bytes;
}

TaskProgress Worker::report_on(Seat& seat, Instant now) const {
  TaskProgress task{seat.id.stage, seat.id.partition};
  if (seat.task) {
    seat.vitals.report_running(now, seat.task->reading(), task);
    task.lag_by_topic = seat.task->lag_by_topic();
    task.notes = seat.task->notes();
    task.gauges = seat.task->gauges();
  } else if (layout_ && seat.inputs.empty()) {
    task.notes = {"it has no input yet"};
  } else {
    seat.vitals.report_restoring(now, seat.recovery ? seat.recovery->remaining() : 0, task);
  }
  if (task.stalled_for >= kLongestSilence && !last_failure_.empty()) {
    task.notes.push_back("its worker last failed with: " + last_failure_);
  }
  return task;
}

void Worker::publish() {
  const Instant now = services_.clock.instant();
  Progress progress{.phase = grant_ ? Phase::kRunning : Phase::kJoining,
                    .counts = committed_counts_};
  for (Seat& seat : seats_) {
    progress.tasks.push_back(report_on(seat, now));
    if (progress.tasks.back().restoring) progress.phase = Phase::kRestoring;
  }
  publish_at_ = now + kPublishInterval;
  const std::scoped_lock lock(mutex_);
  published_ = std::move(progress);
  published_at_ = now;
}

Progress Worker::progress() const {
  const std::scoped_lock lock(mutex_);
  Progress progress = published_;
  progress.unresponsive_for = services_.clock.instant() - published_at_;
  if (progress.unresponsive_for < kLongestSilence) return progress;
  for (TaskProgress& task : progress.tasks) {
    task.staleness += progress.unresponsive_for;
    task.stalled_for += progress.unresponsive_for;
  }
  return progress;
}

void accumulate(Counts& total, const Counts& more) {
  const auto add = [](Totals& sums, const Totals& parts) {
    for (const auto& [name, count] : parts) sums[name] += count;
  };
  total.records_read += more.records_read;
  total.records_written += more.records_written;
  total.bad_records += more.bad_records;
  total.commits += more.commits;
  total.aborts += more.aborts;
  add(total.drops, more.drops);
  for (const auto& [stage, topics] : more.reads) add(total.reads[stage], topics);
  for (const auto& [stage, topics] : more.writes) add(total.writes[stage], topics);
  for (std::size_t bucket = 0; bucket < more.commit_times.counts.size(); ++bucket) {
    total.commit_times.counts.at(bucket) += more.commit_times.counts.at(bucket);
  }
  total.commit_times.total += more.commit_times.total;
}

}  // namespace weir::engine
