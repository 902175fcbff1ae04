#include "engine/task/step.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/detail/dead_letter.h>

#include "engine/cut/board.h"
#include "engine/restore/global_copy.h"
#include "engine/task/repartition.h"

namespace weir::engine {
namespace {

/// The text of the exception being handled. The two that are no record's fault are thrown on.
std::string reason_for_exception() {
  try {
    throw;
  } catch (const Fatal&) {
    throw;
  } catch (const TryAgain&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Fatal("out of memory; lower the memory budget, or give the process more");
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "something other than a std::exception was thrown";
  }
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_consistent(const Node& node) {
  if (const auto* step = std::get_if<OperatorSpec>(&node.spec)) return step->consistent;
  const auto* repartition = std::get_if<RepartitionSpec>(&node.spec);
  return repartition != nullptr && repartition->consistent;
}

/// Returns whether `candidate` was a later mark that `frontier` allows.
bool raise_mark(std::shared_ptr<const CommitMark>& mark,
                const std::shared_ptr<const CommitMark>& candidate, CommitNumber frontier) {
  if (!candidate || candidate->commit > frontier || (mark && candidate->commit <= mark->commit)) {
    return false;
  }
  mark = candidate;
  return true;
}

}  // namespace

Step::Step(TaskParts& task, Flow& flow, std::size_t index, std::size_t node)
    : task_(task),
      flow_(flow),
      index_(index),
      node_(node),
      spec_(std::get_if<OperatorSpec>(&services().topology.nodes()[node].spec)),
      remembers_(spec_ != nullptr && !spec_->forgetful),
      consistent_(is_consistent(services().topology.nodes()[node])) {}

void Step::connect(Port output, Step& to, Port input) {
  (to.consistent_ ? consistent_links_ : links_).push_back({output, &to, input});
  to.parents_.push_back(this);
}

void Step::start() {
  if (is_source()) return;
  try {
    if (spec_ != nullptr) {
      operator_ = spec_->make(*this);
    } else {
      const auto& repartition = std::get<RepartitionSpec>(services().topology.nodes()[node_].spec);
      const std::string topic = services().settings.names().repartition(repartition.name);
      operator_ = make_repartition_writer(
          *this, topic, services().catalog.layout()->topics.at(topic), consistent_);
    }
  } catch (...) {
    throw Fatal(fmt::format("{} could not be built: {}", describe(), reason_for_exception()));
  }
  request_resume();
}

std::string Step::describe() const {
  const Where at = services().topology.nodes()[node_].where;
  const std::string_view path = at.file;
  const bool is_repartition =
      std::holds_alternative<RepartitionSpec>(services().topology.nodes()[node_].spec);
  const char* unlabelled = is_repartition ? "repartition" : "time_of";
  return fmt::format("{} ({}:{})", spec_ != nullptr ? spec_->label : unlabelled,
                     path.substr(path.rfind('/') + 1), at.line);
}

void Step::deliver(const AnyRecord& record, Port output) {
  for (const Link& link : links_) {
    if (link.output != output) continue;
    flow_.running = link.to;
    flow_.remembered |= link.to->remembers_;
    link.to->operator_->process(record, link.input);
  }
  flow_.running = this;
}

void Step::deliver_to_consistent(const AnyRecord& record, Port output) {
  for (const Link& link : consistent_links_) {
    if (link.output != output) continue;
    flow_.remembered |= link.to->remembers_;
    try {
      link.to->operator_->process(record, link.input);
    } catch (...) {
      const std::string reason = reason_for_exception();
      throw Fatal(fmt::format(
          "{} failed{}: {}. Leaving a change out would make every later result wrong, so this "
          "stops the program whatever the bad-record policy; correct it and start again",
          link.to->describe(), record.origin ? " at " + engine::describe(*record.origin) : "",
          reason));
    }
  }
  flow_.running = this;
}

std::optional<Casualty> Step::do_or_undo(const Origin* origin, detail::FunctionRef<void()> work) {
  const std::optional<Timestamp> stream_time = task_.stream_time;
  const Outputs::Mark mark = task_.bench.outputs.mark();
  for (const auto& [name, store] : task_.stores) store->set_savepoint();
  flow_.guarded = true;
  flow_.remembered = false;
  flow_.running = this;
  try {
    work();
    flow_.guarded = false;
    return std::nullopt;
  } catch (...) {
    flow_.guarded = false;
    task_.stream_time = stream_time;
    task_.bench.outputs.roll_back(mark);
    for (const auto& [name, store] : task_.stores) store->roll_back_to_savepoint();
    return Casualty{nullptr, origin, flow_.running->describe(), reason_for_exception()};
  }
}

Timestamp Step::checked_time(const RawRecord& record, std::optional<Timestamp> time) const {
  if (time == record.time) return *time;
  if (!time) time = std::get<SourceSpec>(services().topology.nodes()[node_].spec).time_of(record);
  if (*time >= Timestamp()) return *time;
  throw BadRecord(fmt::format("its time, {} ms, is before 1970, which Kafka cannot hold",
                              time->time_since_epoch().count()));
}

void Step::inject(const RawRecord& record, const Origin& origin, std::optional<Timestamp> time) {
  // The topic's other readers took this record the first time.
  RawRecord own = record;
  if (!record.headers.empty() && record.headers.back().name == detail::kReplayForHeader) {
    if (record.headers.back().value != services().settings.config.app_id) {
      return count_drop("replay for another application");
    }
    own.headers = record.headers.first(record.headers.size() - 1);
  }

  std::optional<Casualty> casualty = do_or_undo(&origin, [&] {
    const Timestamp when = checked_time(record, time);
    task_.stream_time = std::max(task_.stream_time, {when});
    forward({pointer_to(record.key), pointer_to(record.value), when, own.headers, &origin}, {});
  });
  if (!casualty) return;

  casualty->record = &own;
  casualty->is_input = true;
  const Status handled = task_.bench.bad_records.handle(*casualty);
  if (handled) return;
  // The record will be read again, so no trace of it may be committed. Members might hold one.
  if (!flow_.remembered) throw StoppedAtRecord(handled.error().message);
  throw Fatal(handled.error().message);
}

void Step::forward(const AnyRecord& record, Port output) {
  deliver_to_consistent(record, output);
  if (links_.empty()) return;
  if (flow_.guarded) return deliver(record, output);
  forward_on_its_own(record, output);
}

void Step::forward_on_its_own(const AnyRecord& record, Port output) {
  std::optional<Casualty> casualty = do_or_undo(record.origin, [&] { deliver(record, output); });
  if (!casualty) return;

  const auto can_encode = [](const void* part, ErasedEncoder encoder) {
    return part == nullptr || encoder != nullptr;
  };
  std::string key_buffer;
  std::string value_buffer;
  RawRecord raw{.time = record.time, .headers = record.headers};
  if (can_encode(record.key, spec_->encode_key) && can_encode(record.value, spec_->encode_value)) {
    if (record.key != nullptr) raw.key = spec_->encode_key(record.key, key_buffer);
    if (record.value != nullptr) raw.value = spec_->encode_value(record.value, value_buffer);
    casualty->record = &raw;
  }
  const Status handled = task_.bench.bad_records.handle(*casualty);
  if (!handled) throw Fatal(handled.error().message);
}

void Step::call(detail::FunctionRef<void(Operator&)> method) {
  if (is_source()) return;
  try {
    method(*operator_);
  } catch (...) {
    throw Fatal(fmt::format("{} failed: {}", describe(), reason_for_exception()));
  }
}

bool Step::take_resume_request() { return std::exchange(resume_wanted_, false); }

Store& Step::store(std::string_view name) {
  if (!creates_store(name) && !lists(spec_->shared_stores, name)) {
    throw Fatal(fmt::format("{} uses the store '{}' without declaring it; list it under stores",
                            describe(), name));
  }
  return *task_.stores.find(name)->second;
}

bool Step::creates_store(std::string_view name) const {
  return std::ranges::find(spec_->stores, name, &StoreSpec::name) != spec_->stores.end();
}

StoreReader& Step::global(std::string_view topic) {
  if (!lists(spec_->global_topics, topic)) {
    throw Fatal(fmt::format("{} reads the global topic {} without listing it under global_topics",
                            describe(), topic));
  }
  return task_.globals
      .try_emplace(std::string(topic), services().local_state, global_copy_id(topic))
      .first->second;
}

Output& Step::output(std::string_view topic) {
  if (spec_ != nullptr && lists(spec_->own_topics, topic)) {
    return task_.bench.outputs.topic(services().settings.names().own(topic));
  }
  return task_.bench.outputs.topic(topic);
}

void Step::advance_frontier(CommitNumber commit) {
  if (!is_source() && !spec_->starts_timeline) {
    throw Fatal(describe() + " advances a frontier, so it must be declared with starts_timeline");
  }
  frontier_own_ = std::max(frontier_own_, commit);
  flow_.frontiers_changed |= services().topology.placing(node_).carries_frontier;
}

void Step::hold_frontier(std::optional<CommitNumber> unfinished) {
  flow_.frontiers_changed |= std::exchange(hold_, unfinished) != unfinished;
}

void Step::mark_frontier(const CommitMark& mark) {
  if (mark_own_ && mark.commit <= mark_own_->commit) return;
  advance_frontier(mark.commit);
  mark_own_ = std::make_shared<const CommitMark>(mark);
}

std::optional<CommitNumber> Step::cut() const {
  const std::optional<Cut> cut = services().cuts.of_node(node_);
  return cut ? std::optional(cut->mark.commit) : std::nullopt;
}

// Returns whether the frontier of its inputs has advanced. Its mark may follow only at the commit.
bool Step::take_in_frontier() {
  std::optional<CommitNumber> upstream;
  for (const Step* parent : parents_) {
    if (!services().topology.placing(parent->node_).carries_frontier) continue;
    upstream = std::min(upstream.value_or(parent->frontier_out_), parent->frontier_out_);
  }
  const bool advanced = upstream > frontier_in_;
  if (advanced) frontier_in_ = *upstream;
  bool marked = false;
  for (const Step* parent : parents_)
    marked |= raise_mark(mark_in_, parent->mark_out_, frontier_in_);
  if (marked && !advanced && spec_ != nullptr && spec_->wants_frontier) request_resume();
  return advanced;
}

void Step::update_frontier() {
  if (!services().topology.placing(node_).carries_frontier) return;
  if (take_in_frontier()) call([&](Operator& op) { op.on_frontier(frontier_in_); });

  CommitNumber finished = has_own_frontier() ? frontier_own_ : frontier_in_;
  if (hold_) finished = std::min(finished, CommitNumber{hold_->value - 1});
  frontier_out_ = std::max(frontier_out_, finished);
  raise_mark(mark_out_, has_own_frontier() ? mark_own_ : mark_in_, frontier_out_);
}

void Step::prefer_input(std::size_t index, bool preferred) {
  task_.inputs.prefer(index, preferred);
}

EndSample Step::sample_input_ends() { return awaited_sample_.emplace(task_.end_samples.ask()); }

std::span<const NextOffset> Step::sampled_ends(EndSample sample) const {
  return task_.end_samples.ends(sample);
}

void Step::on_sample_reached() {
  if (!awaited_sample_) return;
  if (has_read_to(*awaited_sample_)) awaited_sample_.reset();
  request_resume();
}

void Step::pause_input(bool paused) {
  if (std::exchange(paused_, paused) != paused) flow_.pauses += paused ? 1 : -1;
}

void Step::hold_input(std::size_t index, std::optional<NextOffset> at) {
  if (!task_.stores.empty()) {
    throw Fatal(describe() +
                " holds an input back, so the stores of its stage would see records twice; put a "
                "repartition before it");
  }
  task_.inputs.hold(index, at);
}

void Step::set_backlog(std::int64_t records) {
  flow_.backlog += records - std::exchange(backlog_, records);
}

void Step::count_drop(std::string_view reason) {
  auto& drops = task_.bench.counts.drops;
  const auto known = drops.find(reason);
  ++(known != drops.end() ? known->second : drops[std::string(reason)]);
}

void Step::log(LogLevel level, std::string_view message) {
  services().logger(level, "{}: {}", spec_->label, message);
}

}  // namespace weir::engine
