// Regroups JSON payments by merchant, and keeps a JSON total for each five minutes.
#include <map>

#include <fmt/core.h>

#include <weir/row.h>
#include <weir/window.h>

#include "bench/versus/job.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kWindowSize = 5min;

std::string merchant_of(std::int64_t index) {
  return fmt::format("merchant-{:04}", draw(index, 0, 10'000));
}

std::int64_t cents_of(std::int64_t index) { return draw(index, 1, 100'000); }

Event payment(std::int64_t index) {
  return {"payments", fmt::format("payment-{}", index),
          fmt::format(R"({{"id":{},"merchant":"{}","cents":{},"currency":"EUR","status":"paid"}})",
                      index, merchant_of(index), cents_of(index))};
}

void total_by_merchant(Builder& builder, const std::string& prefix, const std::string& output) {
  const auto add = [](Row& total, const Row& payment) {
    total.set("payments", total.get<std::int64_t>("payments") + 1);
    total.set("cents", total.get<std::int64_t>("cents") + payment.get<std::int64_t>("cents"));
  };
  // With a backlog, one sender can be any way ahead of another, and no record may be late.
  builder.stream(Topic<std::string, Row>{prefix + ".payments"})
      .key_by("by-merchant", [](const Row& paid) { return paid.get<std::string>("merchant"); })
      .window(Tumbling{.size = kWindowSize, .grace = 24h})
      .aggregate(WindowStore<std::string, Row>{"totals"}, add,
                 {.initial = Row().set("payments", 0).set("cents", 0)})
      .to({output});
}

void model_totals(std::int64_t events, Tally& tally) {
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> totals;
  for (std::int64_t index = 0; index < events; ++index) {
    const Duration start = time_of_event(index).time_since_epoch() / kWindowSize * kWindowSize;
    auto& [payments, cents] =
        totals[merchant_of(index) + big_endian((start + kWindowSize).count()) +
               big_endian(start.count())];
    ++payments;
    cents += cents_of(index);
  }
  for (const auto& [key, total] : totals) {
    tally.add(key, fmt::format(R"({{"payments":{},"cents":{}}})", total.first, total.second));
  }
}

}  // namespace

Job window() {
  return {.name = "window",
          .events = 2'000'000,
          .quick_events = 600'000,
          .source = source_of({"payments"}, payment),
          .topology = total_by_merchant,
          .kind = Tally::Kind::kTable,
          .model = model_totals};
}

}  // namespace weir::bench
