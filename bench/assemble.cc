// Assembles a backlog of small database transactions, of four rows each, on one worker. Its
// records are rows: the two markers of each transaction come on top.
#include <algorithm>

#include "bench/cdc/shop.h"
#include "bench/harness/topics.h"

int main(int argc, char** argv) {
  namespace bench = weir::bench;
  bench::Workload workload{"assemble", 1'000'000, argc, argv};
  const bench::Shop shop{workload.unique("shop"), workload.records(), 4};
  bench::Workload::prepare([&] { publish(shop, workload.brokers()); });

  const auto work = [&](const std::string& run, bench::Meter& meter) {
    bench::Topics{workload.brokers()}.create(run, 1);
    assemble(shop, workload.config(run), [&](std::int64_t /*read*/, std::int64_t delivered) {
      meter.observe(std::min(delivered, shop.rows - 1));  // The clock stops at the last commit.
    });
    meter.observe(shop.rows);
  };
  const auto check = [&](const std::string& run) { check_assembled(shop, workload.config(run)); };

  for (const auto& figures : workload.compare({{"Weir", work, check}})) {
    if (!figures) continue;
    workload.expect_at_least("Rows per second", figures->records_per_second, 100'000);
    workload.expect_at_most("Peak memory, in MiB", figures->peak_mib, 512);
  }
  return workload.exit_code();
}
