// The input, the topology and the check that the benchmarks of assembly share.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "bench/cdc/connector.h"
#include "bench/harness/workload.h"

namespace weir::bench {

/// A history of updates to two tables. Rows are numbered in the order of their changes.
struct Shop {
  std::string prefix;
  std::int64_t rows = 0;
  std::int64_t rows_per_transaction = 0;  ///< The last may have fewer.
  std::int64_t opening_rows = 0;          ///< Unless zero, the first has this many instead.
};

inline constexpr std::int64_t kCentsPerRow = 45'628;
constexpr std::int64_t customer_of(std::int64_t row) { return row * 7919 % 100'003; }

/// Creates the shop's topics and fills them.
void publish(const Shop& shop, const std::string& brokers);

/// Is told how many records have been read, and up to which row they have been delivered.
using Watcher = std::function<void(std::int64_t read, std::int64_t delivered)>;

/// Assembles the shop's transactions, and writes a summary of each chunk to the topic named by
/// `config.app_id`, which must exist. Returns once the last is committed.
void assemble(const Shop& shop, const Config& config, const Watcher& watch);

/// Throws unless the summaries show each row once, in order and in its own transaction. Then
/// deletes the run's state directory.
void check_assembled(const Shop& shop, const Config& config);

}  // namespace weir::bench
