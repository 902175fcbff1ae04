// What each topology of examples/four_answers costs, on orders of four rows each: catching up on a
// backlog, and keeping up with 1,000 orders a second.
#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include <weir/decimal.h>

#include "bench/cdc/checkout.h"
#include "examples/four_answers/answers.h"

namespace weir::bench {
namespace {

using four_answers::Answer;

struct Way {
  std::string name;
  Answer answer;
  bool may_be_wrong = false;

  Subject subject() const {
    return {[answer = answer](const std::string& prefix, const std::string& output) {
              return must(four_answers::topology({answer, prefix, output}));
            },
            [](std::int64_t /*order*/) { return true; },
            [](std::int64_t order, const Row& result) {
              return Decimal(result["total"].to_string()) == Decimal(Checkout::cents_of(order), 2);
            },
            answer == Answer::kOutbox};
  }
};

int compare_answers(Workload workload) {
  const std::vector<Way> ways{{"grace", Answer::kGrace, true},
                              {"transactions", Answer::kTransactions},
                              {"cut", Answer::kCut},
                              {"outbox", Answer::kOutbox}};
  const std::int64_t orders = workload.records() / Checkout::kRowsPerOrder;
  const std::string backlog = workload.unique("backlog");
  Workload::prepare([&] { publish_orders(workload.brokers(), backlog, orders, true); });

  std::vector<Contender> contenders;
  contenders.reserve(ways.size());
  for (const Way& way : ways) {
    const auto work = [&](const std::string& run, Meter& meter) {
      const auto wrong = catch_up(workload.config(run), way.subject(), backlog, orders, meter);
      fmt::print("{}, catching up: {} wrong totals for {} orders\n", way.name, wrong, orders);
      if (wrong != 0 && !way.may_be_wrong) throw std::runtime_error("it may give none");
    };
    contenders.push_back({way.name, work, [](const std::string& /*checked as it ran*/) {}});
  }
  const auto figures = workload.compare(contenders);

  for (std::size_t index = 0; index < ways.size(); ++index) {
    if (!figures[index]) continue;
    const Way& way = ways[index];
    const Latency live =
        measure_latency(workload, way.name, way.subject(), std::min<std::int64_t>(orders, 10'000));
    fmt::print("{}, at {:.0f} orders a second: median {:.0f} ms, p99 {:.0f} ms, {} wrong totals\n",
               way.name, live.orders_per_second, live.median_ms, live.p99_ms, live.wrong);
    if (!way.may_be_wrong) workload.expect_at_most("Wrong", static_cast<double>(live.wrong), 0);
  }
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::compare_answers({"four_answers", 300'000, argc, argv});
}
