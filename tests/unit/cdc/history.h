// Random histories of a database, and of a connector that keeps dying while it sends them.
#pragma once

#include <cstdint>

#include <weir/debezium.h>

namespace weir::test {

/// Draws a history from the seed, feeds it to a Weir that crashes too, and fails the test unless it
/// delivers what a naive model says: the database's own transactions, less those cut off at the
/// end.
void expect_history_assembled(std::uint64_t seed, CommitOrder order);

}  // namespace weir::test
