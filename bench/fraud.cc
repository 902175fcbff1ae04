// The topology of examples/fraud: how fast it catches up on a backlog of orders, of four rows each,
// and how soon it flags one while 1,000 are placed each second. One order in ten is underpaid.
#include "examples/fraud/fraud.h"

#include <algorithm>

#include <fmt/core.h>

#include "bench/cdc/checkout.h"

namespace weir::bench {
namespace {

Topology fraud_topology(const std::string& prefix, const std::string& output) {
  const fraud::Settings settings{.prefix = prefix, .output = output};
  Builder builder;
  fraud::on_consistent_tables(Debezium(builder, settings.source()).transactions("transactions"),
                              settings);
  return must(builder.build());
}

int flag_orders(Workload workload) {
  const Subject rule{
      fraud_topology, Checkout::is_underpaid,
      [](std::int64_t /*order*/, const Row& alert) { return alert.get<bool>("mismatched"); }};
  const std::int64_t orders = workload.records() / Checkout::kRowsPerOrder;
  const std::string backlog = workload.unique("backlog");
  Workload::prepare([&] { publish_orders(workload.brokers(), backlog, orders, false); });

  const auto with_workers = [&](const std::string& name, std::int32_t workers) -> Contender {
    const auto work = [&, workers](const std::string& run, Meter& meter) {
      Config config = workload.config(run);
      config.workers = workers;
      if (catch_up(config, rule, backlog, orders, meter) != 0) {
        throw std::runtime_error("there were false alarms");
      }
    };
    return {name, work, [](const std::string& /*checked as it ran*/) {}};
  };
  double best = 0;
  for (const auto& figures :
       workload.compare({with_workers("one worker", 1), with_workers("two workers", 2)})) {
    if (figures) best = std::max(best, figures->records_per_second);
  }
  workload.expect_at_least("Rows per second, catching up", best, 50'000);

  // Each stage on an alert's way waits for a commit.
  for (const Duration interval : {Config().commit_interval, Duration{25}}) {
    const Latency latency = measure_latency(workload, fmt::format("live-{}", interval.count()),
                                            rule, std::min<std::int64_t>(orders, 30'000), interval);
    fmt::print("With a commit every {} ms, from END to the alert, median: {:.0f} ms\n",
               interval.count(), latency.median_ms);
    workload.expect_at_most("From END to the alert, p99 in ms", latency.p99_ms, 500);
    workload.expect_at_least("Transactions per second", latency.orders_per_second, 990);
    workload.expect_at_most("False alarms", static_cast<double>(latency.wrong), 0);
  }
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) { return weir::bench::flag_orders({"fraud", 600'000, argc, argv}); }
