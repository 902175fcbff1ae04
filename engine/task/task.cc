#include "engine/task/task.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <utility>

#include "engine/cut/board.h"
#include "engine/serving/served_task.h"
#include "engine/task/repartition.h"

namespace weir::engine {
namespace {

// The allowance is checked after each of a turn's first records, in case they are slow, and then
// only once in this many.
constexpr std::int32_t kRecordsPerCheck = 16;

// A step may be given a commit's changes before its own frontier gets there, but only by a step of
// this task whose frontier has.
CommitNumber ceiling_at(std::size_t node, std::span<const std::unique_ptr<Step>> steps,
                        const Timelines& timelines) {
  CommitNumber ceiling = kNoFrontier;
  for (const auto& step : steps) {
    if (timelines.reaching(step->node()) != timelines.reaching(node)) continue;
    ceiling = std::max(ceiling, step->input_frontier());
  }
  return ceiling;
}

}  // namespace

Task::Task(Workbench& bench, std::size_t stage, Partition partition, Inputs inputs,
           Recovered recovered, std::shared_ptr<ServedTask> served)
    : parts_{bench, stage, partition, std::move(inputs)}, served_(std::move(served)) {
  for (std::unique_ptr<state::Copy>& copy : recovered.copies) {
    const std::string name = copy->id().store;
    parts_.stores[name] = std::make_unique<state::BufferedStore>(
        std::move(copy), bench.services.log.max_record_bytes());
  }
  // A gathering stage steers its own inputs, and some are quiet by nature.
  if (!bench.services.topology.stages()[stage].gathers) {
    parts_.inputs.wait_for_producers(bench.services.settings.config.input_wait);
  }
  wire_steps();
  open_entrances(std::move(recovered.inputs));
  for (std::size_t index = steps_.size(); index-- > 0;) steps_[index]->start();
  lanes_ = Lanes(bench.services, stage, partition, steps_);
}

void Task::wire_steps() {
  const Topology& topology = parts_.bench.services.topology;
  const auto is_here = [&](std::size_t node) {
    return topology.placing(node).stage == parts_.stage;
  };
  const auto add_step = [&](std::size_t node) {
    return steps_.emplace_back(std::make_unique<Step>(parts_, flow_, steps_.size(), node)).get();
  };

  // A repartition is two steps: its writer, where its input is, and its reader, where it is.
  std::map<std::size_t, Step*> emitters;
  for (std::size_t node = 0; node < topology.nodes().size(); ++node) {
    const std::span<const Edge> inputs = topology.nodes()[node].inputs();
    if (!inputs.empty() && is_here(inputs.front().node)) {
      emitters[node] = add_step(node);
      for (std::size_t port = 0; port < inputs.size(); ++port) {
        emitters.at(inputs[port].node)->connect(inputs[port].port, *emitters[node], Port{port});
      }
    }
    if (is_here(node) && !std::holds_alternative<OperatorSpec>(topology.nodes()[node].spec)) {
      emitters[node] = add_step(node);
    }
  }
}

void Task::open_entrances(std::vector<StartingPoint> points) {
  const Services& services = parts_.bench.services;
  for (StartingPoint& point : points) {
    const std::size_t node = point.input.node;
    const auto step = std::ranges::find_if(
        steps_, [&](const auto& each) { return each->is_source() && each->node() == node; });
    const bool carries_frontier = services.topology.placing(node).carries_frontier;
    if (carries_frontier) {
      const std::size_t upstream = services.topology.nodes()[node].inputs().front().node;
      const auto senders =
          services.catalog.layout()->stages[services.topology.placing(upstream).stage].tasks;
      point.note.frontiers.resize(static_cast<std::size_t>(senders), kNoFrontier);
    }
    const auto* source = std::get_if<SourceSpec>(&services.topology.nodes()[node].spec);
    if (source != nullptr && source->time_of)
      parts_.inputs.order_by(entrances_.size(), source->time_of);
    parts_.stream_time = std::max(parts_.stream_time, point.note.stream_time);
    entrances_.push_back({step->get(), std::move(point.note), carries_frontier});
  }
  for (const Entrance& entrance : entrances_) {
    if (entrance.carries_frontier) update_entrance_frontier(*entrance.step);
  }
}

bool Task::take_turn(const Allowance& allowance) {
  const Services& services = parts_.bench.services;
  parts_.bench.outputs.attribute_to(parts_.stage);
  parts_.inputs.start_turn(services.clock.instant());
  const Timestamp now = services.clock.now();

  std::int32_t calls = 0;
  while (calls < services.settings.calls_per_turn) {
    const bool chore = do_chore(now);
    if (!chore && !read_one() && !parts_.jobs.launch()) break;
    ++calls;
    called_ = true;
    if (!chore && calls > kRecordsPerCheck && calls % kRecordsPerCheck != 0) continue;
    if (services.clock.instant() >= allowance.until ||
        buffered_bytes() >= allowance.buffered_bytes || parts_.bench.outputs.is_full()) {
      break;
    }
  }
  if (services.job_threads.enabled()) parts_.jobs.launch();
  return calls > 0;
}

// Work already begun comes before new input, so that what waits in the stores stays small.
bool Task::do_chore(Timestamp now) {
  if (flow_.resume_wanted && resume_one()) return true;
  all_resumed_once_ = true;
  if (flow_.frontiers_changed) {
    pass_frontiers();
    return true;
  }
  return complete_job() || fire_timer(TimeDomain::kStreamTime, parts_.stream_time) ||
         fire_timer(TimeDomain::kWallClock, now);
}

bool Task::resume_one() {
  for (std::size_t index = steps_.size(); index-- > 0;) {
    if (!steps_[index]->take_resume_request()) continue;
    steps_[index]->call([](Operator& op) { op.resume(); });
    ++resumes_;
    return true;
  }
  flow_.resume_wanted = false;
  return false;
}

bool Task::complete_job() {
  const std::optional<Jobs::Ended> job = parts_.jobs.take_ended();
  if (!job) return false;
  called_ = true;
  steps_[job->step]->call([&](Operator& /*op*/) {
    if (job->failure) std::rethrow_exception(job->failure);
    if (job->done) job->done();
  });
  return true;
}

void Task::complete_jobs(std::chrono::steady_clock::time_point deadline) {
  parts_.bench.outputs.attribute_to(parts_.stage);
  while (parts_.jobs.await(deadline)) complete_job();
}

bool Task::fire_timer(TimeDomain domain, std::optional<Timestamp> now) {
  if (!now || parts_.timers.next_due(domain).value_or(Timestamp::max()) > *now) return false;
  const std::optional<Timers::Fired> fired = parts_.timers.take_due(domain, *now);
  if (!fired) return false;
  const Timer& timer = fired->timer;
  steps_[fired->owner]->call(
      [&](Operator& op) { timer.action ? timer.action() : op.on_timer(timer); });
  return true;
}

void Task::pass_frontiers() {
  flow_.frontiers_changed = false;
  for (const auto& step : steps_) step->update_frontier();
}

bool Task::read_one() {
  if (paused()) return false;
  const std::optional<std::size_t> input = parts_.inputs.choose();
  if (parts_.end_samples.observe(parts_.inputs.positions())) {
    for (const auto& step : steps_) step->on_sample_reached();
    return true;
  }
  if (!input) return false;

  const log::Message& message = parts_.inputs.head(*input);
  last_record_time_ = message.record.time;
  if (!take_frontier(*input, message.record) && !process(*input, message)) return false;
  parts_.inputs.pop(*input);
  return true;
}

// Returns false for an ordinary record.
bool Task::take_frontier(std::size_t input, const RawRecord& raw) {
  const std::optional<FrontierRecord> record = as_frontier(raw);
  const std::string& topic = parts_.inputs.positions()[input].source.topic;
  if (!record || !parts_.bench.services.settings.names().is_repartition(topic)) return false;

  Entrance& entrance = entrances_[input];
  if (entrance.carries_frontier) {
    std::vector<CommitNumber>& frontiers = entrance.note.frontiers;
    const auto sender = static_cast<std::size_t>(record->sender.value);
    frontiers.resize(std::max(frontiers.size(), sender + 1), kNoFrontier);
    frontiers[sender] = std::max(frontiers[sender], record->frontier);
    if (record->mark) entrance.marks[record->sender] = *record->mark;
    update_entrance_frontier(*entrance.step);
  }
  return true;
}

// Returns false if the record has to be tried again later.
bool Task::process(std::size_t input, const log::Message& message) {
  const Services& services = parts_.bench.services;
  if (blocked() && !retry_.ready(services.clock.instant())) return false;

  const TopicPartition& source = parts_.inputs.positions()[input].source;
  const Origin origin{source.topic, source.partition, message.offset};
  try {
    entrances_[input].step->inject(message.record, origin, parts_.inputs.head_time(input));
  } catch (const TryAgain& obstacle) {
    if (!blocked()) {
      services.logger(LogLevel::kWarning, "waiting at {}: {}", describe(origin), obstacle.what());
    }
    blocked_by_ = fmt::format("waiting at {}: {}", describe(origin), obstacle.what());
    retry_.failed(services.clock.instant());
    return false;
  }
  if (blocked()) {
    blocked_by_.clear();
    retry_.succeeded();
  }
  ++entrances_[input].read;
  return true;
}

void Task::update_entrance_frontier(Step& entrance) {
  CommitNumber lowest{std::numeric_limits<std::int64_t>::max()};
  for (const Entrance& each : entrances_) {
    if (each.step == &entrance) lowest = std::min(lowest, std::ranges::min(each.note.frontiers));
  }
  entrance.advance_frontier(lowest);

  // A mark is a fact about the database, so it holds whichever sender brought it.
  for (Entrance& each : entrances_) {
    if (each.step != &entrance) continue;
    std::optional<CommitMark>& best = each.note.mark;
    for (const auto& [sender, mark] : each.marks) {
      if (mark.commit <= lowest && (!best || mark.commit > best->commit)) best = mark;
    }
    if (best) entrance.mark_frontier(*best);
  }
}

void Task::seal() {
  served_->begin_commit();
  parts_.bench.outputs.attribute_to(parts_.stage);
  for (const auto& step : steps_) {
    // Until its first resume, an operator may not have set the hold that its stores call for.
    if (all_resumed_once_) step->update_frontier();
    step->call([](Operator& op) { op.before_commit(); });
    if (all_resumed_once_) step->update_frontier();
  }
}

void Task::report_lanes(std::vector<Lanes::Due>& due) {
  if (lanes_.empty()) return;
  Lanes::Activity activity{kNoFrontier, flow_.resume_wanted, parts_.inputs.lag() > 0};
  for (const Entrance& entrance : entrances_) {
    for (const CommitNumber frontier : entrance.note.frontiers) {
      activity.heard = std::max(activity.heard, frontier);
    }
  }
  lanes_.collect(activity, due);
}

bool Task::changed() const {
  return parts_.inputs.moved() || std::ranges::any_of(parts_.stores, [](const auto& each) {
           return each.second->has_writes();
         });
}

log::Checkpoints Task::next_checkpoints() {
  log::Checkpoints checkpoints;
  for (std::size_t input = 0; input < entrances_.size(); ++input) {
    InputNote& note = entrances_[input].note;
    ++note.commits;
    note.stream_time = parts_.stream_time;
    const InputPosition& position = parts_.inputs.positions()[input];
    checkpoints[position.source] = {parts_.inputs.to_commit(input), to_metadata(note)};
  }
  return checkpoints;
}

void Task::show_commit() {
  const std::span<const Node> nodes = parts_.bench.services.topology.nodes();
  for (const auto& step : steps_) {
    const auto* spec = std::get_if<OperatorSpec>(&nodes[step->node()].spec);
    if (spec == nullptr) continue;
    for (const StoreSpec& store : spec->stores) {
      if (!store.queryable || store.layout == nullptr) continue;
      std::optional<CommitNumber> ceiling;
      if (all_resumed_once_) {
        ceiling = ceiling_at(step->node(), steps_, parts_.bench.services.cuts.timelines());
      }
      served_->note_store(store, *parts_.stores.at(store.name), ceiling);
    }
  }
  served_->end_commit(parts_.inputs.positions(), std::ranges::any_of(steps_, &Step::wants_resume));
}

void Task::mark_committed() {
  show_commit();
  for (const auto& [name, store] : parts_.stores) store->clear_writes();
  parts_.inputs.mark_committed();
  called_ = false;

  Counts& counts = parts_.bench.counts;
  Totals& reads = counts.reads[parts_.bench.services.topology.stages()[parts_.stage].name];
  for (std::size_t input = 0; input < entrances_.size(); ++input) {
    const std::int64_t records = std::exchange(entrances_[input].read, 0);
    counts.records_read += records;
    reads[parts_.inputs.positions()[input].source.topic] += records;
  }
}

std::size_t Task::buffered_bytes() const {
  std::size_t bytes = 0;
  if (touched()) {  // Otherwise it has only read for its status, and no commit is coming.
    for (const auto& [name, store] : parts_.stores) bytes += store->buffered_bytes();
  }
  for (const auto& step : steps_) bytes += step->buffered_bytes();
  return bytes;
}

bool Task::idle() const {
  if (touched() || flow_.resume_wanted || flow_.frontiers_changed) return false;
  if (parts_.jobs.outstanding()) return false;
  return blocked() || paused() || (parts_.inputs.at_end() && !parts_.end_samples.pending());
}

// Each step is resumed once when it is built, which a task that keeps aborting also gets through.
Vitals::Reading Task::reading() const {
  Vitals::Reading reading{.unread = parts_.inputs.lag(),
                          .backlog = backlog(),
                          .at_end = parts_.inputs.at_end(),
                          .idle = idle(),
                          .resuming = flow_.resume_wanted && resumes_ > steps_.size()};
  for (const InputPosition& position : parts_.inputs.positions()) {
    reading.read += position.next.value;
  }
  // Kafka gives a record that has no timestamp -1.
  if (last_record_time_ > Timestamp{}) {
    reading.age = parts_.bench.services.clock.now() - last_record_time_;
  }
  return reading;
}

Totals Task::lag_by_topic() const {
  Totals lags;
  for (std::size_t input = 0; input < entrances_.size(); ++input) {
    lags[parts_.inputs.positions()[input].source.topic] += parts_.inputs.lag(input);
  }
  return lags;
}

std::vector<std::string> Task::notes() const {
  std::vector<std::string> notes;
  if (blocked()) notes.push_back(blocked_by_);
  for (const auto& step : steps_) {
    step->call([&](const Operator& op) {
      if (std::string note = op.status(); !note.empty()) notes.push_back(std::move(note));
    });
  }
  return notes;
}

std::vector<Gauge> Task::gauges() const {
  std::vector<Gauge> gauges;
  for (const auto& step : steps_) {
    step->call(
        [&](const Operator& op) { std::ranges::move(op.gauges(), std::back_inserter(gauges)); });
  }
  return gauges;
}

Status Task::check_drained() const {
  if (blocked()) return Error{blocked_by_};
  for (const auto& step : steps_) {
    if (step->is_source()) continue;
    if (Status drained = step->op()->check_drained(); !drained) return drained;
  }
  return {};
}

}  // namespace weir::engine
