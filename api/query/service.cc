#include "api/query/service.h"

#include <algorithm>

#include "api/query/calls.h"
#include "api/query/datum.h"
#include "api/query/errands.h"
#include "api/query/vantage.h"
#include "engine/cut/board.h"
#include "engine/placement/control_record.h"

namespace weir::query {
namespace {

/// Returns what `work` does, unless too many of its kind are under way.
template <class Work>
auto within(std::atomic<std::int32_t>& under_way, std::int32_t limit, std::string_view kind,
            const Work& work) -> decltype(work()) {
  const struct Place {
    std::atomic<std::int32_t>& count;
    std::int32_t number = ++count;
    ~Place() { --count; }
  } place{under_way};
  if (place.number <= limit) return work();
  return failure(QueryFault::kOverLimit, "this instance takes {} {} at once; try again later",
                 limit, kind);
}

Outcome<> check_size(const google::protobuf::Message& request, const QueryLimits& limits) {
  const std::size_t bytes = request.ByteSizeLong();
  if (bytes <= limits.request_bytes) return {};
  return failure(QueryFault::kOverLimit, "the request has {} bytes, and the limit is {}", bytes,
                 limits.request_bytes);
}

v1::Store describe(const ServedStore& store, std::int32_t partitions, const Station& station) {
  v1::Store message;
  message.set_name(store.name());
  message.set_kind(static_cast<v1::Store::Kind>(static_cast<int>(store.kind()) + 1));
  message.set_key_type(type_name(store.spec->key));
  message.set_value_type(type_name(store.spec->value));
  message.set_stage(store.stage);
  message.set_partitions(partitions);
  for (const std::size_t node : store.timelines) message.add_timelines(station.timeline_name(node));
  return message;
}

v1::GetPlanResponse describe(const engine::Grant& grant) {
  v1::GetPlanResponse response;
  response.set_generation(grant.generation.value);
  response.set_answered_by(grant.plan->members[grant.member].instance);
  for (const engine::Plan::Member& member : grant.plan->members) {
    v1::Instance& instance = *response.add_instances();
    instance.set_id(member.instance);
    instance.set_address(member.address);
    instance.set_same_topology(member.manifest == grant.plan->members[grant.member].manifest);
  }
  for (const auto& [stage, owners] : grant.plan->owners) {
    std::int32_t partition = 0;
    for (const std::size_t owner : owners) {
      v1::Task& task = *response.mutable_instances(static_cast<int>(owner))->add_tasks();
      task.set_stage(stage);
      task.set_partition(partition++);
    }
  }
  return response;
}

}  // namespace

Outcome<v1::ListStoresResponse> Service::list_stores(const Call& call) {
  return within(calls_, station_.limits.calls, "calls", [&]() -> Outcome<v1::ListStoresResponse> {
    v1::ListStoresResponse response;
    for (const auto& [name, store] : station_.directory.stores()) {
      const Outcome<std::int32_t> partitions = partitions_of(store, station_, call);
      if (!partitions) return partitions.error();
      *response.add_stores() = describe(store, *partitions, station_);
    }
    return response;
  });
}

Outcome<v1::GetResponse> Service::get(const v1::GetRequest& request, const Call& call) {
  if (Outcome<> fit = check_size(request, station_.limits); !fit) return fit.error();
  return within(calls_, station_.limits.calls, "calls",
                [&] { return query::get(station_, request, call); });
}

// Scans get only half of the places, so that clients who stop reading cannot shut out the rest.
Outcome<> Service::scan(const v1::ScanRequest& request, const Call& call,
                        Sink<v1::ScanResponse> sink) {
  if (Outcome<> fit = check_size(request, station_.limits); !fit) return fit.error();
  return within(scans_, std::max(station_.limits.calls / 2, 1), "scans", [&] {
    return within(calls_, station_.limits.calls, "calls",
                  [&] { return query::scan(station_, request, call, sink); });
  });
}

Outcome<> Service::watch(const v1::WatchRequest& request, const Call& call,
                         Sink<v1::WatchResponse> sink) {
  if (Outcome<> fit = check_size(request, station_.limits); !fit) return fit.error();
  return within(watches_, station_.limits.watches, "watches",
                [&] { return query::watch(station_, request, call, sink); });
}

Outcome<v1::GetCutResponse> Service::get_cut(const Call& call) {
  return within(calls_, station_.limits.calls, "calls", [&]() -> Outcome<v1::GetCutResponse> {
    if (const auto started = await_grant(station_, call); !started) return started.error();
    const std::vector<Cut> cuts = station_.home.with(
        [](const engine::ServedState& state) { return state.services().cuts.all(); });
    v1::GetCutResponse response;
    for (const Cut& cut : cuts) *response.add_cuts() = to_message(cut);
    return response;
  });
}

Outcome<v1::GetPlanResponse> Service::get_plan(const Call& call) {
  return within(calls_, station_.limits.calls, "calls", [&]() -> Outcome<v1::GetPlanResponse> {
    const auto grant = await_grant(station_, call);
    if (!grant) return grant.error();
    return describe(**grant);
  });
}

wire::VisitResponse Service::visit(const wire::VisitRequest& request, const Call& call) const {
  return run_errands(station_, request, call);
}

}  // namespace weir::query
