// The extension point. Weir's own operators are written against this header and nothing else.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/codec.h>
#include <weir/commit.h>
#include <weir/log_level.h>
#include <weir/record.h>
#include <weir/result.h>
#include <weir/store.h>
#include <weir/types.h>

namespace weir {

/// Numbers an operator's inputs, or its outputs, from zero.
struct Port {
  std::size_t index = 0;

  friend auto operator<=>(Port, Port) = default;
};

struct Timer {
  /// The operator's own, below 2^63. Setting a timer replaces any with the same id.
  std::uint64_t id = 0;
  TimeDomain domain = TimeDomain::kWallClock;
  Timestamp due{};
  Duration every{};                ///< If not zero, the timer repeats. Missed rounds are skipped.
  std::function<void()> action{};  ///< If set, it is called in place of Operator::on_timer.
};

/// One of a task's input partitions, and how far it has been read.
struct InputPosition {
  TopicPartition source;
  NextOffset first;  ///< Where the task first began. Above zero, retention had already trimmed it.
  NextOffset next;   ///< Everything before this has been processed.
  bool at_end = false;  ///< Nothing more was known to be on the broker at the last look.
};

/// Names one reading of the inputs' end offsets. See Context::sample_input_ends.
struct EndSample {
  std::uint64_t serial = 0;
};

/// Work that may block, and may touch the outside world. See Context::start_job.
struct Job {
  /// Runs on another thread. It may outlive the operator, so it must own all that it uses. The
  /// token says that the task has been given up. An exception stops the application.
  std::function<void(std::stop_token)> work{};
  /// Called afterwards on the task's thread, like a timer, unless the operator has gone by then.
  std::function<void()> done{};
};

/// A topic to write to. What is sent commits with the input that caused it. It belongs to the
/// Context that gave it.
class Output {
 public:
  virtual ~Output() = default;

  /// Copies the record. With no partition given, it goes where a Java producer would put its key.
  /// Throws BadRecord if it is larger than Kafka would take, or if the partition does not exist.
  virtual void send(const RawRecord& record, std::optional<Partition> partition) = 0;
  /// How many partitions the topic has. It may grow between calls of the operator.
  virtual std::int32_t partitions() const = 0;
};

/// An operator's view of its task. It outlives the operator, and is used only on the task's thread.
class Context {
 public:
  virtual ~Context() = default;

  /// Runs everything downstream of an output, depth first, before it returns.
  ///
  /// Inside `process`, a failure downstream unwinds through the caller, and the input record is
  /// the bad one. In any other call the forwarded record is: the policy is applied to it alone, and
  /// `forward` returns as usual unless the program has to stop.
  virtual void forward(const AnyRecord& record, Port output) = 0;

  /// A store that this operator declared.
  virtual Store& store(std::string_view name) = 0;
  /// Whether this operator creates that store, and does not just share it.
  virtual bool creates_store(std::string_view name) const = 0;

  /// The last value of each key of a topic that this operator listed under `global_topics`. It
  /// follows the topic at its own pace, whatever the time of the record at hand.
  virtual StoreReader& global(std::string_view topic) = 0;

  /// The handle lasts as long as the context. Throws BadRecord if there is no such topic.
  virtual Output& output(std::string_view topic) = 0;

  /// The task's index in its stage, which in a keyed stage is the partition that it reads.
  virtual Partition partition() const = 0;

  /// Asks for one call of `resume`. Until then, the task reads no input and resumes nothing
  /// upstream.
  virtual void request_resume() = 0;

  /// States how much this operator holds in memory for `before_commit`. It counts toward the write
  /// buffer, and a full buffer brings the commit forward.
  virtual void set_buffered_bytes(std::size_t bytes) = 0;

  virtual Timestamp now() const = 0;
  virtual std::optional<Timestamp> stream_time() const = 0;

  /// These timers die with the operator. A TimerStore keeps those that must survive.
  virtual void set_timer(const Timer& timer) = 0;
  virtual void cancel_timer(std::uint64_t id) = 0;

  /// Promises that this operator will forward nothing more at or below `commit`. Only for an
  /// operator that starts a timeline; any other passes on the frontier of its inputs.
  virtual void advance_frontier(CommitNumber commit) = 0;
  /// Keeps this operator's output frontier below the lowest commit that it has yet to finish.
  virtual void hold_frontier(std::optional<CommitNumber> unfinished) = 0;
  /// For an operator that starts a timeline: says where in the database a commit at or below its
  /// frontier lies. The mark travels with the frontier, and only a marked commit can be the cut.
  virtual void mark_frontier(const CommitMark& mark) = 0;
  /// The latest marked commit at or below the frontier of its inputs, or null. It lasts for this
  /// call. Its source time is the database's own clock, which stands still while nothing is heard.
  virtual const CommitMark* frontier_mark() const = 0;
  /// The cut of the timeline that reaches this operator, as far as this instance knows it.
  virtual std::optional<CommitNumber> cut() const = 0;

  /// The task's inputs, in a fixed order. When a task adopts new ones, its operators are rebuilt.
  virtual std::span<const InputPosition> inputs() const = 0;
  /// Asks that one of `inputs()` be read ahead of the rest while it has records. It is a hint: the
  /// task never waits for a preferred input alone.
  virtual void prefer_input(std::size_t index, bool preferred) = 0;
  /// Has the broker asked, after this call, for new partitions and for every input's end offset.
  /// The operator is resumed once the task has processed everything before those ends.
  virtual EndSample sample_input_ends() = 0;
  virtual bool has_read_to(EndSample sample) const = 0;
  /// The ends of `inputs()` at that sample or a later one. Empty until the broker has answered.
  virtual std::span<const NextOffset> sampled_ends(EndSample sample) const = 0;

  /// Runs a job off the worker's thread, at once; the operator limits how many it has under way.
  /// Nothing undoes a job, so start one only for what has been committed: a record of a topic, in a
  /// stage of its own. A rebuilt task's jobs wait for those of its former self in this process. In
  /// a TestDriver, jobs run one at a time on the driver's thread.
  virtual void start_job(Job job) = 0;
  /// Whether this is a run with --capture or --dry-run, which must leave the outside world alone.
  virtual bool is_rehearsal() const = 0;
  /// While any operator has paused it, the task reads no input. Jobs and timers go on.
  virtual void pause_input(bool paused) = 0;
  /// Keeps the committed offset of one of `inputs()` from passing `at`, so that a rebuilt task
  /// reads the records from there again. Only for a stage that keeps no state and writes no output.
  virtual void hold_input(std::size_t index, std::optional<NextOffset> at) = 0;
  /// Goes back to where that input is held, once the current call has returned.
  virtual void reread_input(std::size_t index) = 0;
  /// States how many records this operator has taken in and has yet to pass to the outside world.
  /// They count as lag, and the application is not caught up while there are any.
  virtual void set_backlog(std::int64_t records) = 0;

  /// Counts a record that the operator drops by definition, under a reason such as "duplicate".
  virtual void count_drop(std::string_view reason) = 0;
  virtual void log(LogLevel level, std::string_view message) = 0;
};

/// One task's instance of a step, on records whose types are erased. Most code derives from
/// Processor instead.
///
/// An operator is built from its context whenever a task starts or a transaction aborts, so members
/// may only cache what the stores hold, or hold what `before_commit` will write there. Commits
/// happen between calls, never inside one, so no call may do unbounded work. Any call may be
/// repeated after a failure, so none may touch the outside world: that is for a Job.
class Operator {
 public:
  virtual ~Operator() = default;

  /// If this throws, its writes and its output are undone but its members are not: throw first.
  virtual void process(const AnyRecord& record, Port input) = 0;

  /// Does one bounded piece of long work, whose cursor is in a store, and asks to be resumed if
  /// more remains. Every operator is resumed once after it is built, to look for such a cursor.
  virtual void resume() {}

  /// The last chance to write to stores or to forward. Operators are called upstream first, in
  /// each task that has been called since the last commit.
  virtual void before_commit() {}

  /// Nothing more will arrive at or below `frontier`. After a rebuild it starts again from the
  /// frontier last committed, or lower. Unless the operator holds it, it then passes downstream.
  virtual void on_frontier(CommitNumber /*frontier*/) {}

  virtual void on_timer(const Timer& /*timer*/) {}

  /// One line on what the operator is doing or waiting for. Empty when there is nothing to tell.
  virtual std::string status() const { return {}; }

  /// Anything worse than the default says that it cannot vouch for its results. The cut shows it.
  virtual TableState table_state() const { return TableState::kConsistent; }

  /// What it has to show among the metrics.
  virtual std::vector<Gauge> gauges() const { return {}; }

  /// Asked when a finite input has ended and all work has drained. An error here, such as a
  /// transaction that never completed, fails the run.
  virtual Status check_drained() const { return {}; }
};

/// An operator from records of <K, V> to records of <KOut, VOut>. See Stream::process.
template <class K, class V, class KOut = K, class VOut = V>
class Processor : public Operator {
 public:
  using InputRecord = Record<K, V>;
  using OutputKey = KOut;
  using OutputValue = VOut;

  explicit Processor(Context& context) : context_(&context) {}

  virtual void process(const Record<K, V>& record) = 0;

 protected:
  Context& context() const { return *context_; }

  void forward(const Record<KOut, VOut>& record) { context_->forward(erase_types(record), Port{}); }
  /// The same for a new record, with no nulls or headers.
  void forward(const KOut& key, const VOut& value, Timestamp time) {
    forward({.key = &key, .value = &value, .time = time});
  }

  /// Opens a store of any kind that the step lists. Keep the handle as a member.
  template <class Declared, class... Args>
  typename Declared::Handle store(const Declared& declared, Args&&... args) {
    return typename Declared::Handle(*context_, declared, std::forward<Args>(args)...);
  }

 private:
  void process(const AnyRecord& record, Port /*input*/) final {
    process(assume_types<K, V>(record));
  }

  Context* context_;
};

}  // namespace weir
