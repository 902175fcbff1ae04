// The three calls that read stores. Each is in a file of its own name.
#pragma once

#include "api/query/endpoint.h"
#include "api/query/station.h"

namespace weir::query {

Outcome<v1::GetResponse> get(const Station& station, const v1::GetRequest& request,
                             const Call& call);
Outcome<> scan(const Station& station, const v1::ScanRequest& request, const Call& call,
               Sink<v1::ScanResponse> sink);
Outcome<> watch(const Station& station, const v1::WatchRequest& request, const Call& call,
                Sink<v1::WatchResponse> sink);

}  // namespace weir::query
