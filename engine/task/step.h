#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/graph.h>
#include <weir/processor.h>

#include "engine/task/input_note.h"
#include "engine/task/parts.h"

namespace weir::engine {

class Step;

/// What the steps of one task share while records flow between them.
struct Flow {
  /// The step whose code is running. An exception leaves it at the step that threw.
  const Step* running = nullptr;
  /// Whether the record has reached an operator that may remember it in its members.
  bool remembered = false;
  /// Whether a failure now would be undone.
  bool guarded = false;

  bool resume_wanted = false;
  bool frontiers_changed = false;
  /// How many steps have paused the input, and the sum of their backlogs.
  std::int32_t pauses = 0;
  std::int64_t backlog = 0;
};

/// One node of the topology in one task: its operator, that operator's context, and its edges.
/// A source has no operator, and only forwards.
class Step final : public Context {
 public:
  Step(TaskParts& task, Flow& flow, std::size_t index, std::size_t node);

  void connect(Port output, Step& to, Port input);
  /// The steps downstream must have been started already, since a constructor may forward.
  void start();

  /// Forwards an input record, and applies the bad-record policy to it if anything throws.
  /// TryAgain passes through, with the record's effects undone. With no `time`, the source is
  /// asked.
  void inject(const RawRecord& record, const Origin& origin, std::optional<Timestamp> time);

  /// Makes a call other than `process`. No record is to blame if it throws, so that is fatal.
  void call(detail::FunctionRef<void(Operator&)> method);

  bool wants_resume() const { return resume_wanted_; }
  bool take_resume_request();
  /// Asks for a resume if the operator was waiting for the sample that has just been reached.
  void on_sample_reached();
  /// Takes in the frontier of the steps upstream, tells the operator, and updates its own.
  void update_frontier();
  CommitNumber input_frontier() const { return frontier_in_; }

  bool is_source() const { return parents_.empty(); }
  std::size_t node() const { return node_; }
  const Operator* op() const { return operator_.get(); }
  std::size_t buffered_bytes() const { return buffered_bytes_; }
  /// The latest marked commit that it has finished with, or null.
  const CommitMark* finished_mark() const {
    return (has_own_frontier() ? mark_own_ : mark_out_).get();
  }

  void forward(const AnyRecord& record, Port output) override;
  Store& store(std::string_view name) override;
  bool creates_store(std::string_view name) const override;
  StoreReader& global(std::string_view topic) override;
  Output& output(std::string_view topic) override;
  Partition partition() const override { return task_.partition; }
  void request_resume() override { resume_wanted_ = flow_.resume_wanted = true; }
  void set_buffered_bytes(std::size_t bytes) override { buffered_bytes_ = bytes; }
  Timestamp now() const override { return services().clock.now(); }
  std::optional<Timestamp> stream_time() const override { return task_.stream_time; }
  void set_timer(const Timer& timer) override { task_.timers.set(index_, timer); }
  void cancel_timer(std::uint64_t id) override { task_.timers.cancel(index_, id); }
  void advance_frontier(CommitNumber commit) override;
  void hold_frontier(std::optional<CommitNumber> unfinished) override;
  void mark_frontier(const CommitMark& mark) override;
  const CommitMark* frontier_mark() const override { return mark_in_.get(); }
  std::optional<CommitNumber> cut() const override;
  std::span<const InputPosition> inputs() const override { return task_.inputs.positions(); }
  void prefer_input(std::size_t index, bool preferred) override;
  EndSample sample_input_ends() override;
  bool has_read_to(EndSample sample) const override { return task_.end_samples.reached(sample); }
  std::span<const NextOffset> sampled_ends(EndSample sample) const override;
  void start_job(Job job) override { task_.jobs.add(index_, std::move(job)); }
  bool is_rehearsal() const override { return services().settings.ephemeral; }
  void pause_input(bool paused) override;
  void hold_input(std::size_t index, std::optional<NextOffset> at) override;
  void reread_input(std::size_t index) override { task_.inputs.reread(index); }
  void set_backlog(std::int64_t records) override;
  void count_drop(std::string_view reason) override;
  void log(LogLevel level, std::string_view message) override;

 private:
  struct Link {
    Port output;
    Step* to;
    Port input;
  };

  const Services& services() const { return task_.bench.services; }
  std::string describe() const;
  bool has_own_frontier() const {
    return is_source() || (spec_ != nullptr && spec_->starts_timeline);
  }
  void deliver(const AnyRecord& record, Port output);
  void deliver_to_consistent(const AnyRecord& record, Port output);
  bool take_in_frontier();
  std::optional<Casualty> do_or_undo(const Origin* origin, detail::FunctionRef<void()> work);
  Timestamp checked_time(const RawRecord& record, std::optional<Timestamp> time) const;
  void forward_on_its_own(const AnyRecord& record, Port output);

  TaskParts& task_;
  Flow& flow_;
  std::size_t index_;
  std::size_t node_;
  const OperatorSpec* spec_;  // Null at either end of a repartition, and for a source.
  bool remembers_;
  bool consistent_;
  std::vector<Link> links_;
  std::vector<Link> consistent_links_;  // These are served first, and beyond any undoing.
  std::vector<const Step*> parents_;

  bool resume_wanted_ = false;
  bool paused_ = false;
  std::int64_t backlog_ = 0;
  std::size_t buffered_bytes_ = 0;
  std::optional<EndSample> awaited_sample_;

  CommitNumber frontier_in_ = kNoFrontier;
  CommitNumber frontier_own_ = kNoFrontier;
  std::optional<CommitNumber> hold_;
  CommitNumber frontier_out_ = kNoFrontier;
  // Each is the latest that is known at or below the frontier of the same name.
  std::shared_ptr<const CommitMark> mark_in_;
  std::shared_ptr<const CommitMark> mark_own_;
  std::shared_ptr<const CommitMark> mark_out_;

  std::unique_ptr<Operator> operator_;  // Last, so that its destructor still has a context.
};

/// A bad record has stopped the application, and everything before it is fit to commit.
class StoppedAtRecord : public Fatal {
 public:
  using Fatal::Fatal;
};

}  // namespace weir::engine
