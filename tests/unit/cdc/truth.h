// Comparing what Weir assembles from a capture with what the database did.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/debezium.h>

namespace weir::test {

struct Replay {
  CommitOrder order = CommitOrder::kStrict;
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 1;
  /// Crashes at random points, and with every other seed, tiny chunks and a short memory.
  bool rough = true;
};

/// Replays tests/data/captures/NAME under each seed. Fails the test unless the transactions are
/// those of its truth file, and the tables equal the database's after every one.
void expect_truth(std::string_view name, const Replay& replay);

}  // namespace weir::test
