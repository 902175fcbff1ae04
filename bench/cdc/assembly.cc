#include <algorithm>
#include <atomic>
#include <filesystem>

#include <fmt/core.h>

#include <weir/debezium.h>

#include "bench/cdc/shop.h"
#include "bench/harness/topics.h"

namespace weir::bench {
namespace {

/// "xid preceding last first_row rows", of a chunk whose rows have to be consecutive.
std::string summarise(const TransactionChunk& chunk, std::atomic<std::int64_t>& delivered) {
  const auto first_row = chunk.changes.front().after.get<std::int64_t>("id");
  std::int64_t next_row = first_row;
  for (const Change& change : chunk.changes) {
    if (change.after.get<std::int64_t>("id") != next_row++) throw Fatal("rows are out of order");
  }
  delivered = next_row;
  return fmt::format("{} {} {:d} {} {}", chunk.id, chunk.preceding, chunk.last, first_row,
                     chunk.changes.size());
}

}  // namespace

void assemble(const Shop& shop, const Config& config, const Watcher& watch) {
  std::atomic<std::int64_t> delivered = 0;
  Builder builder;
  Debezium{builder, {.prefix = shop.prefix, .tables = {"public.orders", "public.order_items"}}}
      .transactions("txns")
      .map([&delivered](const TransactionChunk& chunk) { return summarise(chunk, delivered); })
      .to({config.app_id});
  run_until(must(builder.build()), config, [&](const Counts& counts) {
    watch(counts.records_read, delivered);
    return delivered == shop.rows;
  });
}

void check_assembled(const Shop& shop, const Config& config) {
  std::int64_t row = 0;
  Topics{config.brokers}.read(config.app_id, [&](Partition /*only*/, const RawRecord& record) {
    const std::string summary{record.value.value_or("")};
    const std::int64_t rows = std::stoll(summary.substr(summary.rfind(' ')));
    const std::int64_t transaction = row / shop.rows_per_transaction;
    const std::int64_t end = std::min((transaction + 1) * shop.rows_per_transaction, shop.rows);
    const std::string expected =
        fmt::format("{} {} {:d} {} {}", kFirstXid + transaction, row % shop.rows_per_transaction,
                    row + rows == end, row, std::min(rows, end - row));
    if (summary != expected) {
      throw std::runtime_error(fmt::format("a chunk is '{}' and not '{}'", summary, expected));
    }
    row += rows;
  });
  if (row != shop.rows) throw std::runtime_error(fmt::format("only {} rows came out", row));
  std::filesystem::remove_all(std::filesystem::path{config.state_dir} / config.app_id);
}

}  // namespace weir::bench
