// The recorded releases ran these steps. One may be added, but none renamed, changed or removed.
#include "tests/release/every_format.h"

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include <weir/weir.h>

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Id = std::int64_t;
using Numbers = Stream<Id, Id>;
using Transactions = Stream<std::string, TransactionChunk>;

constexpr KeyByOptions kTwoTasks{.partitions = 2};
constexpr Duration kLongerThanTheCapture = 1h;
constexpr TimerStore<Id> kQuiet{"quiet"};

auto column(const char* name) {
  return [name](const Row& row) { return row.get<Id>(name); };
}

class Quiet : public Processor<Id, Id> {
 public:
  using Processor::Processor;

  void process(const Record<Id, Id>& record) override {
    timers_.set(*record.key, record.time + 1s);
  }

 private:
  TimerStore<Id>::Handle timers_ = store(
      kQuiet, [this](Id key, Timestamp due) { forward(key, due.time_since_epoch().count(), due); });
};

void consistent_tables(const Transactions& transactions) {
  const ConsistentTables shop(transactions, {.partitions = 2, .rows_per_call = 2});
  const auto orders = shop.table<Id>("orders", "public.orders");
  const auto items = shop.table<Id>("items", "public.order_items");
  const auto region_of = [](const Row& /*order*/, const Row& customer) {
    return customer.get<std::string>("region");
  };
  const auto sizes = orders.join_many("with-items", items, column("order_id"),
                                      [](const Row& /*order*/, const std::vector<Row>& lines) {
                                        return static_cast<Id>(lines.size());
                                      });
  orders
      .join_by("with-customer", shop.table<Id>("customers", "public.customers"),
               column("customer_id"), region_of)
      .join("with-size", sizes,
            [](const std::string& region, Id size) {
              return Row().set("region", region).set("size", size);
            })
      .group_by("regions", [](const Row& order) { return order.get<std::string>("region"); })
      .sum(ConsistentStore<std::string, Id>{"lines-by-region"}, column("size"))
      .to({"events.lines-by-region"});
  sizes.after("aged", 2s).to({"events.aged"});
}

void windows(const Numbers& orders_by_customer) {
  const auto add = [](Id& total, Id more) { total += more; };
  const auto tumbling = orders_by_customer.window(Tumbling{.size = 1s}).count({"tumbling"});
  tumbling.on_close().to({"events.tumbling"});
  tumbling.suppress("closed", UntilWindowCloses{}).to({"events.suppressed"});
  orders_by_customer.window(Sliding{.size = 1s}).reduce({"sliding"}, add).to({"events.sliding"});
  orders_by_customer.window(Session{.gap = 1s}).count({"sessions"}).to({"events.sessions"});

  const auto [even, odd] = orders_by_customer.branch([](Id order) { return order % 2 == 0; });
  even.left_join("pairs", odd,
                 [](Id left, const Id* right) { return left * 1000 + (right ? *right : 0); },
                 {.before = 500ms, .after = 500ms, .prompt = true})
      .to({"events.pairs"});

  const auto versions =
      odd.to_table(VersionedStore<Id, Id>{.name = "versions", .history = kLongerThanTheCapture});
  even.join("as-of", versions, [](Id left, Id right) { return left * 1000 + right; }, {.grace = 1s})
      .to({"events.as-of"});
}

void tables(const Numbers& customers_by_order, const Numbers& orders_by_customer) {
  const auto counts = orders_by_customer.count(
      KeyValueStore<Id, Id>{.name = "counts", .ttl = {kLongerThanTheCapture}});
  counts.to({"events.counts"});
  counts.suppress("calm", UntilTimeLimit{.limit = 1s}).to({"events.calm"});

  const auto orders = customers_by_order.to_table({"customer-of-order"});
  orders.group_by("per-customer", std::identity(), kTwoTasks)
      .count({"orders-per-customer"})
      .to({"table.orders-per-customer"});
  orders.join_by("with-count", counts, std::identity(), [](Id /*customer*/, Id n) { return n; })
      .to({"table.with-count"});
}

}  // namespace

Result<Topology> every_format() {
  Builder builder;
  const Debezium shop(builder, {.prefix = "shop",
                                .tables = {"public.customers", "public.orders",
                                           "public.order_items", "public.payments"}});
  const Transactions transactions = shop.transactions("transactions", {.chunk_rows = 2});
  consistent_tables(transactions);
  gather_children(
      transactions, "families",
      {.parent = "public.orders", .child = "public.order_items", .foreign_key = {"order_id"}})
      .to({"events.families"});

  const auto changes = each_change(transactions);
  latest_per_key(changes, "latest", {.name = "public.order_items"}, {.partitions = 2})
      .totals({"quantities"}, {.by = {"sku"}, .sums = {"quantity"}})
      .to({"table.quantities"});

  const auto orders = changes.filter([](const Change& change) {
    return change.table == "public.orders" && !change.after.empty();
  });
  const auto pairs = [&](const char* name, const char* key, const char* value) {
    return orders
        .map([=](const Change& change) {
          return KeyValue{change.after.get<Id>(key), change.after.get<Id>(value)};
        })
        .repartition(name, kTwoTasks);
  };
  const Numbers by_customer = pairs("by-customer", "customer_id", "id");
  windows(by_customer);
  tables(pairs("by-order", "id", "customer_id"), by_customer);
  dedup(by_customer, "seen", [](Id order) { return order / 20; }).to({"events.unseen"});
  by_customer.process<Quiet>({.stores = {kQuiet}}).to({"events.quiet"});
  return builder.build();
}

}  // namespace weir::test
