// The owner's side of a query.
#pragma once

#include "api/query/call.h"
#include "api/query/peers.h"
#include "api/query/station.h"

namespace weir::query {

/// What a row is taken to cost, with the messages that hold it.
inline std::size_t weight_of(const wire::Row& row) {
  constexpr std::size_t kOverhead = 32;
  return kOverhead + row.key().size() + row.value().size() + row.cursor().size();
}

wire::Report failed(QueryError error);
QueryError too_large(const QueryLimits& limits);

/// Does what it can of the errands at once, from one snapshot, and says why not for the rest.
wire::VisitResponse run_errands(const Station& station, const wire::VisitRequest& request,
                                const Call& call);

}  // namespace weir::query
