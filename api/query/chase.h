// Follows the effects of a record through the topology, until they have reached some stores.
#pragma once

#include <cstddef>
#include <set>
#include <span>

#include "api/proto/query.pb.h"
#include "api/query/courier.h"

namespace weir::query {

/// Waits until all that the nodes `from` have committed so far has passed every repartition between
/// them and the stores. For each in turn, it asks where the topic now ends, and waits for the tasks
/// that read it to get there.
Outcome<> chase_repartitions(std::set<std::size_t> from, std::span<const ServedStore* const> stores,
                             const Courier& courier);

/// Waits until the records that `wait.offsets` name have been processed, and then chases them.
Outcome<> await_offsets(const v1::Wait& wait, std::span<const ServedStore* const> stores,
                        const Courier& courier);

}  // namespace weir::query
