// Matches each order with its payment. Orders that are not paid within ten minutes go to one topic,
// and each region's hourly revenue to another.
//
//   windowed_join --capture examples/windowed_join/shop.jsonl
#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>

#include <weir/program.h>
#include <weir/stream_join.h>
#include <weir/window.h>

#include "examples/windowed_join/shop.pb.h"

namespace {

using namespace std::chrono_literals;
using shop::Order;
using shop::Payment;
using shop::Sale;

constexpr weir::Topic<std::string, Order> kOrders{"orders"};
constexpr weir::Topic<std::string, Payment> kPayments{"payments"};
constexpr weir::Topic<std::string, Sale> kUnpaid{"unpaid"};

constexpr weir::WindowStore<std::string, std::int64_t> kRevenue{"revenue"};
constexpr weir::Topic<weir::Windowed<std::string>, std::int64_t> kPerHour{"revenue.per-hour"};

Sale make_sale(const Order& order, const Payment* payment) {
  Sale sale;
  sale.set_region(order.region());
  sale.set_euros(order.euros());
  if (payment != nullptr) sale.set_method(payment->method());
  return sale;
}

weir::Result<weir::Topology> topology() {
  weir::Builder builder;

  const auto sales = builder.stream(kOrders).left_join(
      "paid", builder.stream(kPayments), &make_sale,
      {.after = 10min, .grace = 30s, .prompt = true, .idle_timeout = 1min});

  const auto [unpaid, paid] = sales.branch([](const Sale& sale) { return sale.method().empty(); });
  unpaid.to(kUnpaid);

  paid.key_by("by-region", &Sale::region)
      .window(weir::Tumbling{.size = 1h, .grace = 1min, .idle_timeout = 1min})
      .aggregate(kRevenue, [](std::int64_t& sum, const Sale& sale) { sum += sale.euros(); })
      .on_close()
      .to(kPerHour);

  return builder.build();
}

void print(const weir::Origin& origin, const weir::RawRecord& record) {
  if (origin.topic == kUnpaid.name) {
    std::cout << record.key.value_or("an order")
              << " is unpaid: " << weir::Codec<Sale>::decode(*record.value).euros() << " euros\n";
  } else if (origin.topic == kPerHour.name) {
    const auto [region, window] = weir::Codec<weir::Windowed<std::string>>::decode(*record.key);
    std::cout << region << " took " << weir::Codec<std::int64_t>::decode(*record.value)
              << " euros from " << window.start.time_since_epoch() % 24h / 1h << ":00\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  return weir::run(argc, argv,
                   {.topology = [](auto /*topics*/) { return topology(); },
                    .description = "Finds unpaid orders, and sums each region's revenue by hour.",
                    .print = print});
}
