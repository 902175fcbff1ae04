#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include <weir/graph.h>
#include <weir/query_config.h>

#include "api/query/endpoint.h"
#include "api/query/station.h"

namespace weir::query {

/// One instance's query service, whatever carries its calls. It does its work on its callers'
/// threads, and has none of its own.
class Service final : public Endpoint {
 public:
  Service(Topology topology, const QueryLimits& limits)
      : station_{Directory(std::move(topology)), limits} {}

  /// To set up before the first call, and to attach the instance to.
  Station& station() { return station_; }

  Outcome<v1::ListStoresResponse> list_stores(const Call& call) override;
  Outcome<v1::GetResponse> get(const v1::GetRequest& request, const Call& call) override;
  Outcome<> scan(const v1::ScanRequest& request, const Call& call,
                 Sink<v1::ScanResponse> sink) override;
  Outcome<> watch(const v1::WatchRequest& request, const Call& call,
                  Sink<v1::WatchResponse> sink) override;
  Outcome<v1::GetCutResponse> get_cut(const Call& call) override;
  Outcome<v1::GetPlanResponse> get_plan(const Call& call) override;

  /// A peer's call.
  wire::VisitResponse visit(const wire::VisitRequest& request, const Call& call) const;

 private:
  Station station_;
  std::atomic<std::int32_t> calls_ = 0;
  std::atomic<std::int32_t> scans_ = 0;
  std::atomic<std::int32_t> watches_ = 0;
};

}  // namespace weir::query
