// Comparing what Weir assembles from a capture with what the database did.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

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

/// Each table's rows, in any order.
using TableRows = std::map<std::string, std::vector<Row>>;

/// Fails the test unless these are the tables of NAME's truth file after the snapshot, and then
/// after each transaction that changed one.
void expect_true_tables(std::string_view name, const std::vector<TableRows>& after_each_commit);

}  // namespace weir::test
