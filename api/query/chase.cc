#include "api/query/chase.h"

#include <algorithm>
#include <future>
#include <limits>
#include <utility>
#include <variant>
#include <vector>

namespace weir::query {
namespace {

using engine::StageLayout;

/// A topic, and the stage that reads it.
struct Inlet {
  std::string stage;
  bool gathers;
  StageLayout::Input input;

  wire::Errand errand_to_reach(Partition partition, NextOffset next) const {
    wire::Errand errand;
    errand.set_stage(stage);
    errand.set_partition(gathers ? 0 : partition.value);
    wire::Errand::Input& awaited = *errand.add_inputs();
    awaited.set_topic(input.topic.name);
    awaited.set_partition(partition.value);
    awaited.set_next(next.value);
    return errand;
  }
};

/// Those that lead to one of the stores, upstream first.
Outcome<std::vector<Inlet>> inlets_of(std::span<const ServedStore* const> stores,
                                      const Courier& courier) {
  const Station& station = courier.station();
  if (const auto started = await_grant(station, courier.call()); !started) return started.error();
  const std::shared_ptr<const engine::Layout> layout = station.home.with(
      [](const engine::ServedState& state) { return state.services().catalog.layout(); });
  if (!layout) return QueryError{QueryFault::kUnavailable, "this instance has stopped"};

  std::vector<Inlet> inlets;
  for (std::size_t stage = 0; stage < layout->stages.size(); ++stage) {
    for (const StageLayout::Input& input : layout->stages[stage].inputs) {
      const auto is_fed = [&](const auto* store) { return store->upstream.contains(input.node); };
      if (std::ranges::none_of(stores, is_fed)) continue;
      inlets.push_back({station.directory.topology().stages()[stage].name,
                        layout->stages[stage].gathers, input});
    }
  }
  std::ranges::sort(inlets, {}, [](const Inlet& inlet) { return inlet.input.node; });
  return inlets;
}

Outcome<std::vector<NextOffset>> ends_of(const TopicInfo& topic, const Courier& courier) {
  std::vector<TopicPartition> partitions;
  partitions.reserve(static_cast<std::size_t>(topic.partitions));
  for (Partition each; each.value < topic.partitions; ++each.value) {
    partitions.push_back({topic.name, each});
  }
  std::future<engine::Surveyor::Ends> answer;
  std::string cause = "the broker does not answer";
  for (Patience patience(courier.station(), courier.call());;) {
    if (!answer.valid()) {
      answer = courier.station().home.with(
          [&](engine::ServedState& state) { return state.surveyor().ask(partitions); });
    } else if (engine::is_ready(answer)) {
      engine::Surveyor::Ends ends = answer.get();
      if (ends) return *std::move(ends);
      cause = ends.error().message;
    }
    const Outcome<> waited = patience.endure(
        failure(QueryFault::kUnavailable, "cannot find where {} ends: {}", topic.name, cause));
    if (!waited) return waited.error();
  }
}

Outcome<> drain(const Inlet& inlet, const Courier& courier) {
  const Outcome<std::vector<NextOffset>> ends = ends_of(inlet.input.topic, courier);
  if (!ends) return ends.error();
  std::vector<wire::Errand> errands;
  for (Partition each; each.value < inlet.input.topic.partitions; ++each.value) {
    const NextOffset end = (*ends)[static_cast<std::size_t>(each.value)];
    if (end.value > 0) errands.push_back(inlet.errand_to_reach(each, end));
  }
  if (const auto done = courier.deliver(errands); !done) return done.error();
  return {};
}

}  // namespace

Outcome<> chase_repartitions(std::set<std::size_t> from, std::span<const ServedStore* const> stores,
                             const Courier& courier) {
  const std::span<const Node> nodes = courier.station().directory.topology().nodes();
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const auto is_reached = [&](const Edge& input) { return from.contains(input.node); };
    if (std::ranges::any_of(nodes[node].inputs(), is_reached)) from.insert(node);
  }
  const Outcome<std::vector<Inlet>> inlets = inlets_of(stores, courier);
  if (!inlets) return inlets.error();
  for (const Inlet& inlet : *inlets) {
    const auto* repartition = std::get_if<RepartitionSpec>(&nodes[inlet.input.node].spec);
    if (repartition == nullptr || !from.contains(repartition->input.node)) continue;
    if (Outcome<> drained = drain(inlet, courier); !drained) return drained;
  }
  return {};
}

Outcome<> await_offsets(const v1::Wait& wait, std::span<const ServedStore* const> stores,
                        const Courier& courier) {
  if (std::ranges::any_of(stores, &ServedStore::consistent)) {
    return mistake(
        "a consistent store shows a record only with its whole transaction; wait for an "
        "LSN, a GTID or a commit, not for an offset");
  }
  if (wait.offsets_size() > courier.station().limits.keys) {
    return failure(QueryFault::kOverLimit, "the request has {} offsets, and the limit is {}",
                   wait.offsets_size(), courier.station().limits.keys);
  }
  const Outcome<std::vector<Inlet>> inlets = inlets_of(stores, courier);
  if (!inlets) return inlets.error();

  std::set<std::size_t> sources;
  std::vector<wire::Errand> errands;
  for (const v1::Offset& record : wait.offsets()) {
    const auto inlet = std::ranges::find(*inlets, record.topic(),
                                         [](const Inlet& each) { return each.input.topic.name; });
    if (inlet == inlets->end()) {
      return mistake("no record of the topic '{:.249}' reaches the store", record.topic());
    }
    if (record.partition() < 0 || record.partition() >= inlet->input.topic.partitions ||
        record.offset() < 0 || record.offset() == std::numeric_limits<std::int64_t>::max()) {
      return mistake("{} has no offset {} in partition {}", record.topic(), record.offset(),
                     record.partition());
    }
    sources.insert(inlet->input.node);
    errands.push_back(
        inlet->errand_to_reach({record.partition()}, Offset{record.offset()}.after()));
  }
  if (const auto done = courier.deliver(errands); !done) return done.error();
  return chase_repartitions(std::move(sources), stores, courier);
}

}  // namespace weir::query
