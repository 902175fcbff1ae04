#pragma once

#include <weir/graph.h>
#include <weir/result.h>

namespace weir::test {

/// A topology on the pg-shop capture with a step of each kind that stores or sends anything.
///
/// Whatever the order of its tasks and commits, each topic `events.…` ends with the same records,
/// and each topic `table.…` with the same last value for each key.
Result<Topology> every_format();

}  // namespace weir::test
