// Pairs each order with the shipments that follow it within five seconds. One in six comes later.
#include <algorithm>

#include <fmt/core.h>

#include <weir/stream_join.h>

#include "bench/versus/job.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kReach = 5s;

/// Even events are orders, and each odd one ships a recent order.
std::int64_t order_shipped_by(std::int64_t index) {
  return std::max<std::int64_t>(0, index - 1 - (2 * draw(index, 0, 3000)));
}

Event order_or_shipment(std::int64_t index) {
  if (index % 2 == 0) {
    return {"orders", fmt::format("order-{}", index),
            fmt::format(R"({{"customer":{},"cents":{},"status":"placed"}})",
                        draw(index, 1, 1'000'000), draw(index, 2, 100'000))};
  }
  return {"shipments", fmt::format("order-{}", order_shipped_by(index)),
          fmt::format(R"({{"parcel":"{:012x}","carrier":"post"}})", draw(index, 1, 1LL << 48U))};
}

std::string shipped(const std::string& order, const std::string& shipment) {
  return '[' + order + ',' + shipment + ']';
}

void join_shipments(Builder& builder, const std::string& prefix, const std::string& output) {
  using Texts = Topic<std::string, std::string>;
  builder.stream(Texts{prefix + ".orders"})
      .join("shipped", builder.stream(Texts{prefix + ".shipments"}), &shipped,
            {.after = kReach, .grace = 1min})
      .to({output});
}

void model_shipments(std::int64_t events, Tally& tally) {
  for (std::int64_t index = 1; index < events; index += 2) {
    if (time_of_event(index) - time_of_event(order_shipped_by(index)) > kReach) continue;
    const Event order = order_or_shipment(order_shipped_by(index));
    tally.add(order.key, shipped(order.value, order_or_shipment(index).value));
  }
}

}  // namespace

Job stream_join() {
  return {.name = "stream_join",
          .events = 2'000'000,
          .quick_events = 600'000,
          .source = source_of({"orders", "shipments"}, order_or_shipment),
          .topology = join_shipments,
          .model = model_shipments};
}

}  // namespace weir::bench
