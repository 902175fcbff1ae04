#include "api/app/commands/reset.h"

#include <algorithm>
#include <set>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "engine/logger.h"
#include "engine/task/input_note.h"

namespace weir::app {
namespace {

using Destinations = std::map<TopicPartition, NextOffset>;

/// They are found by name and not by prefix, since one application's id may start another's.
std::vector<TopicInfo> state_topics(const Topology& topology, const engine::Names& names,
                                    const Survey& survey) {
  const engine::Manifest& deployed = survey.deployed.manifest;
  std::set<std::string> known{names.cut()};
  for (const auto& [store, kept] : deployed.stores) known.insert(names.changelog(store));
  for (const auto& [store, kept] : deployed.retired) known.insert(names.changelog(store));
  for (const auto& [name, count] : deployed.repartitions) known.insert(names.repartition(name));
  for (const Topology::Stage& stage : topology.stages()) {
    for (const std::string& store : stage.stores) known.insert(names.changelog(store));
  }
  for (const Node& node : topology.nodes()) {
    const auto* repartition = std::get_if<RepartitionSpec>(&node.spec);
    if (repartition != nullptr) known.insert(names.repartition(repartition->name));
  }
  std::vector<TopicInfo> topics = survey.topics;
  std::erase_if(topics, [&](const TopicInfo& topic) { return !known.contains(topic.name); });
  return topics;
}

Status aim_at(const ResetRequest::Place& place, const Readings& readings, Destinations& found) {
  std::set<std::string> topics;
  bool matched = false;
  for (const auto& [input, reading] : readings) {
    topics.insert(input.topic);
    if (input.topic != place.topic ||
        input.partition != place.partition.value_or(input.partition)) {
      continue;
    }
    if (place.next < reading.extent.start || place.next > reading.extent.end) {
      return Error{fmt::format("{} has no offset {}; give one from {} to {}, its end",
                               engine::describe(input), place.next.value,
                               reading.extent.start.value, reading.extent.end.value)};
    }
    found[input] = place.next;
    matched = true;
  }
  if (matched) return {};
  if (topics.contains(place.topic)) {
    return Error{fmt::format("topic {} has no partition {}; they are numbered from 0", place.topic,
                             place.partition->value)};
  }
  return Error{fmt::format("topic {} is not an input; give one of {}", place.topic,
                           absl::StrJoin(topics, ", "))};
}

Result<Destinations> destinations(const ResetRequest& request, const Readings& readings,
                                  const Destinations& at_time) {
  Destinations found;
  for (const ResetRequest::Place& place : request.to_offsets) {
    if (Status aimed = aim_at(place, readings, found); !aimed) return aimed.error();
  }
  for (const auto& [input, reading] : readings) {
    if (request.to_start) found[input] = reading.extent.start;
    if (request.to_time)
      found[input] = at_time.contains(input) ? at_time.at(input) : reading.extent.end;
  }
  return found;
}

/// State that is kept goes with the stream time that made it, so the offset's note is kept too.
Result<log::Checkpoint> with_old_note(NextOffset next, const Reading& reading) {
  Result<std::optional<engine::InputNote>> note =
      engine::from_metadata(reading.committed.value_or(log::Checkpoint{}).metadata);
  if (!note) return note.error();
  if (!*note) return log::Checkpoint{next};
  (*note)->first = std::min((*note)->first, next);
  return log::Checkpoint{next, engine::to_metadata(**note)};
}

void clear_state(std::span<const TopicInfo> state, const engine::Names& names,
                 const Readings& readings, ResetPlan& plan) {
  for (const TopicInfo& topic : state) plan.doomed_topics.push_back(topic.name);
  // Kafka forgets a deleted topic's offsets only in its own time.
  for (const TopicPartition& place : partitions_in(state)) {
    if (names.is_repartition(place.topic)) plan.offsets[place] = {};
  }
  for (const auto& [input, reading] : readings) {
    if (reading.committed)
      plan.offsets.try_emplace(input, log::Checkpoint{reading.committed->next});
  }
}

std::vector<std::string> cautions_for(const ResetPlan& plan, const Topology& topology,
                                      const Survey& survey, bool has_state) {
  if (survey.deployed.manifest.stages.empty()) {
    return {"Nothing is deployed under this application id, so this sets where it will start."};
  }
  const auto goes_back = [](const ResetPlan::Move& move) { return move.from > move.to; };
  const auto skips = [](const ResetPlan::Move& move) { return move.from && move.from < move.to; };
  const auto is_database = [](const SourceSpec* source) { return source->connector != nullptr; };
  const bool keeps_state = has_state && !plan.clears_state;

  std::vector<std::string> cautions;
  if (std::ranges::any_of(plan.moves, goes_back)) {
    cautions.emplace_back("Output topics keep their records, and will get some of them again.");
    if (keeps_state) cautions.emplace_back("The stores have seen those records, and will again.");
  }
  if (std::ranges::any_of(plan.moves, skips)) {
    cautions.emplace_back("Records that are passed over will never be processed.");
    if (std::ranges::any_of(sources_of(topology), is_database)) {
      cautions.emplace_back("A database transaction that loses a row that way is incomplete.");
    }
  }
  return cautions;
}

}  // namespace

std::vector<TopicPartition> resettable_inputs(const Topology& topology, const engine::Names& names,
                                              const Survey& survey) {
  std::vector<TopicPartition> inputs = partitions_in(read_by(topology, survey.topics));
  for (const TopicPartition& input : survey.deployed.started) {
    const bool exists = input.partition.value < survey.partitions_of(input.topic);
    if (exists && !names.is_repartition(input.topic)) inputs.push_back(input);
  }
  std::ranges::sort(inputs);
  inputs.erase(std::ranges::unique(inputs).begin(), inputs.end());
  return inputs;
}

Result<ResetPlan> plan_reset(const ResetRequest& request, const Topology& topology,
                             const engine::Names& names, const Survey& survey,
                             const Readings& readings, const Destinations& at_time) {
  if (readings.empty()) {
    return Error{"none of the program's inputs exists; check the brokers and the program's flags"};
  }
  const Result<Destinations> found = destinations(request, readings, at_time);
  if (!found) return found.error();

  const std::vector<TopicInfo> state = state_topics(topology, names, survey);
  ResetPlan plan{.clears_state = request.clear_state || (request.to_start && !request.keep_state)};
  if (!state.empty() && !plan.clears_state && !request.keep_state) {
    return Error{
        "the application has state, which follows from what it has read; add --clear-state to "
        "empty every store, or --keep-state to leave them as they are"};
  }
  for (const auto& [input, next] : *found) {
    const Reading& reading = readings.at(input);
    const Result<log::Checkpoint> checkpoint =
        plan.clears_state ? log::Checkpoint{next} : with_old_note(next, reading);
    if (!checkpoint) return Error{engine::describe(input) + ": " + checkpoint.error().message};
    plan.offsets[input] = *checkpoint;
    plan.moves.push_back({input, std::nullopt, next});
    if (reading.committed) plan.moves.back().from = reading.committed->next;
  }
  if (plan.clears_state) clear_state(state, names, readings, plan);
  plan.cautions = cautions_for(plan, topology, survey, !state.empty());
  return plan;
}

std::string to_text(const ResetPlan& plan) {
  std::string text;
  for (const auto& [input, from, to] : plan.moves) {
    text +=
        fmt::format("move    {}: {} to {}\n", engine::describe(input),
                    from ? fmt::format("from offset {}", from->value) : "from no offset", to.value);
  }
  for (const std::string& topic : plan.doomed_topics) text += "delete  topic " + topic + "\n";
  for (const std::string& caution : plan.cautions) text += caution + "\n";
  return text;
}

}  // namespace weir::app
