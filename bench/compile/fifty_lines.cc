// A topology of about fifty lines, with a step of each family. It is here to be timed as it
// compiles.
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include <weir/program.h>
#include <weir/stream_join.h>
#include <weir/table.h>
#include <weir/window.h>

using namespace std::chrono_literals;
using std::int64_t;
using std::string;

constexpr weir::Topic<string, string> kOrders{"orders"};
constexpr weir::Topic<string, int64_t> kPayments{"payments"};
constexpr weir::Topic<string, string> kCustomers{"customers"};
constexpr weir::Topic<string, string> kRegions{"regions"};
constexpr weir::Topic<string, int64_t> kResidents{"residents"};
constexpr weir::Topic<weir::Windowed<string>, int64_t> kPerHour{"per-hour"};
constexpr weir::WindowStore<string, int64_t> kRevenue{"revenue"};

weir::Result<weir::Topology> topology() {
  weir::Builder builder;
  const auto customers = builder.table(kCustomers, {"customers"})
                             .join_by(
                                 "with-region", builder.table(kRegions, {"regions"}),
                                 [](const string& city) { return city; },
                                 [](const string&, const string& region) { return region; });
  customers.group_by("by-region", [](const string& region) { return region; })
      .count({"residents"})
      .to(kResidents);

  builder.stream(kOrders)
      .filter([](const string& customer) { return !customer.empty(); })
      .join("paid", builder.stream(kPayments),
            [](const string& customer, int64_t cents) { return weir::KeyValue{customer, cents}; },
            {.after = 10min})
      .map([](const weir::KeyValue<string, int64_t>& sale) { return sale; })
      .repartition("by-customer")
      .join("region", customers,
            [](int64_t cents, const string& region) { return std::pair{region, cents}; })
      .map([](const std::pair<string, int64_t>& sale) {
        return weir::KeyValue{sale.first, sale.second};
      })
      .repartition("sales-by-region")
      .window(weir::Tumbling{.size = 1h})
      .aggregate(kRevenue, [](int64_t& sum, int64_t cents) { sum += cents; })
      .on_close()
      .to(kPerHour);
  return builder.build();
}

int main(int argc, char** argv) { return weir::run(argc, argv, topology()); }
