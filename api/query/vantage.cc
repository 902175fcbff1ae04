#include "api/query/vantage.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "api/query/chase.h"
#include "api/query/source_target.h"

namespace weir::query {
namespace {

using StoreList = std::span<const ServedStore* const>;

Outcome<Cut> await_target(std::size_t node, const v1::Wait& wait, const Courier& courier) {
  const Outcome<SourceTarget> target = SourceTarget::parse(wait);
  if (!target) return target.error();
  const Station& station = courier.station();
  for (Patience patience(station, courier.call());;) {
    std::optional<Cut> cut = station.cut(node);
    const Outcome<bool> reached = cut ? target->reached_by(cut->mark) : false;
    if (!reached) return reached.error();
    if (*reached) return *std::move(cut);

    QueryError obstacle = failure(QueryFault::kUnavailable, "the timeline '{}' has no cut yet",
                                  station.timeline_name(node));
    if (cut) {
      obstacle = failure(
          QueryFault::kTimedOut, "the cut is at commit {} ({}), short of {}; {}",
          cut->mark.commit.value, cut->mark.position, target->describe(),
          cut->held_by.empty()
              ? "a quiet database gets there only if the connector has a heartbeat.action.query "
                "on a captured table"
              : fmt::format("it waits for {}: {}", cut->held_by, cut->held_because));
    }
    if (Outcome<> waited = patience.endure(std::move(obstacle)); !waited) return waited.error();
  }
}

/// The timeline that the options' source position and commit are about.
Outcome<std::size_t> chosen_timeline(StoreList stores, const v1::ReadOptions& options,
                                     const Station& station) {
  std::set<std::size_t> nodes;
  for (const ServedStore* store : stores) {
    for (const std::size_t node : store->timelines) {
      if (options.timeline().empty() || options.timeline() == station.timeline_name(node)) {
        nodes.insert(node);
      }
    }
  }
  if (nodes.size() == 1) return *nodes.begin();
  if (!nodes.empty()) return mistake("the stores follow several timelines; name one in `timeline`");
  if (!options.timeline().empty()) {
    return mistake("none of the stores follows the timeline '{:.200}'", options.timeline());
  }
  return mistake(
      "no database's transactions reach the store, so it has no commits or positions; "
      "wait for a Kafka offset");
}

Outcome<> await_source(Vantage& vantage, StoreList stores, const v1::ReadOptions& options,
                       const Courier& courier) {
  const Outcome<std::size_t> node = chosen_timeline(stores, options, courier.station());
  if (!node) return node.error();
  const Outcome<Cut> cut = await_target(*node, options.wait(), courier);
  if (!cut) return cut.error();

  std::vector<const ServedStore*> plain(stores.begin(), stores.end());
  std::erase_if(plain, [](const ServedStore* store) { return store->consistent(); });
  if (plain.empty()) return {};
  vantage.awaited.emplace().set_timeline(cut->timeline);
  vantage.awaited->set_commit(cut->mark.commit.value);
  return chase_repartitions({*node}, plain, courier);
}

Outcome<> go_back(Vantage& vantage, StoreList stores, const v1::ReadOptions& options,
                  const Courier& courier) {
  const Outcome<std::size_t> node = chosen_timeline(stores, options, courier.station());
  if (!node) return node.error();
  const auto place = vantage.cuts.find(*node);
  if (place == vantage.cuts.end()) return mistake("only consistent stores can be read at a commit");
  const Outcome<Cut> cut = await_cut(*node, {options.at_commit()}, courier);
  if (!cut) return cut.error();
  place->second = cut->mark.commit.value == options.at_commit() ? to_message(*cut) : v1::Cut();
  place->second.set_timeline(cut->timeline);
  place->second.set_commit(options.at_commit());
  return {};
}

Outcome<std::string> exact_place(StoreList stores, const v1::Wait& wait) {
  if (wait.has_commit() || wait.source_case() == v1::Wait::SOURCE_NOT_SET) {
    return mistake("`exactly` needs an LSN, a GTID or a place in the binlog to wait for");
  }
  for (const ServedStore* store : stores) {
    if (store->consistent() && store->timelines == stores.front()->timelines) continue;
    return mistake(
        "'{}' cannot be read at a place in the log; ask for consistent stores of one "
        "database",
        store->name());
  }
  return wait.SerializeAsString();
}

}  // namespace

std::optional<std::int64_t> Vantage::commit_for(const ServedStore& store) const {
  if (!store.consistent()) return std::nullopt;
  return cuts.at(*store.timelines.begin()).commit();
}

wire::Errand Vantage::errand(const std::string& stage, std::int32_t partition) const {
  wire::Errand errand;
  errand.set_stage(stage);
  errand.set_partition(partition);
  if (awaited) *errand.add_cuts() = *awaited;
  return errand;
}

Outcome<std::optional<Duration>> standby_limit(StoreList stores, const v1::ReadOptions& options) {
  if (!options.has_standby_within_ms()) return std::optional<Duration>();
  if (options.wait().ByteSizeLong() != 0 || std::ranges::any_of(stores, &ServedStore::consistent)) {
    return mistake(
        "only an owner can wait for a write, or read at the cut; do not ask for a standby");
  }
  return std::optional(Duration(options.standby_within_ms()));
}

Outcome<Vantage> take_vantage(StoreList stores, const v1::ReadOptions& options,
                              const Courier& courier) {
  if (!v1::Encoding_IsValid(options.encoding())) {
    return mistake("there is no encoding {}", static_cast<int>(options.encoding()));
  }
  Vantage vantage;
  if (options.exactly()) {
    Outcome<std::string> place = exact_place(stores, options.wait());
    if (!place) return place.error();
    vantage.exactly_at = *std::move(place);
  }
  if (options.wait().offsets_size() > 0) {
    const Outcome<> applied = await_offsets(options.wait(), stores, courier);
    if (!applied) return applied.error();
  }
  if (options.wait().source_case() != v1::Wait::SOURCE_NOT_SET) {
    const Outcome<> applied = await_source(vantage, stores, options, courier);
    if (!applied) return applied.error();
  }
  for (const ServedStore* store : stores) {
    if (!store->consistent() || vantage.cuts.contains(*store->timelines.begin())) continue;
    const Outcome<Cut> cut = await_cut(*store->timelines.begin(), {0}, courier);
    if (!cut) return cut.error();
    vantage.cuts[*store->timelines.begin()] = to_message(*cut);
  }
  if (options.has_at_commit()) {
    const Outcome<> moved = go_back(vantage, stores, options, courier);
    if (!moved) return moved.error();
  }
  return vantage;
}

Outcome<Cut> await_cut(std::size_t node, CommitNumber commit, const Courier& courier) {
  v1::Wait wait;
  wait.set_commit(commit.value);
  return await_target(node, wait, courier);
}

v1::Cut to_message(const Cut& cut) {
  v1::Cut message;
  message.set_timeline(cut.timeline);
  message.set_commit(cut.mark.commit.value);
  message.set_position(cut.mark.position);
  message.set_position_bytes(cut.mark.position_bytes);
  message.set_source_time_ms(cut.mark.source_time.time_since_epoch().count());
  message.set_state(static_cast<v1::TableState>(static_cast<int>(cut.mark.state) + 1));
  message.set_staleness_ms(cut.staleness.count());
  message.set_held_by(cut.held_by);
  message.set_held_because(cut.held_because);
  return message;
}

}  // namespace weir::query
