#pragma once

#include <cstdint>

namespace weir::test {

/// Builds a random graph of consistent operators on three tables, and runs a random history through
/// it with crashes. Fails the test unless, at every commit, each store and the output topic equal
/// the same query worked out from scratch.
void expect_chain_matches_recomputation(std::uint64_t seed);

}  // namespace weir::test
