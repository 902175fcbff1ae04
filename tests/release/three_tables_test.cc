// A user's program: keeps an invoice for each order, from three tables of a database.
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <weir/consistent_table.h>
#include <weir/debezium.h>
#include <weir/query.h>
#include <weir/testing/database.h>

namespace invoices {

struct Invoice {
  std::string customer;
  weir::Decimal total{};
};

}  // namespace invoices

template <>
struct weir::RowMapping<invoices::Invoice> {
  static constexpr std::tuple kColumns{Column("customer", &invoices::Invoice::customer),
                                       Column("total", &invoices::Invoice::total)};
};

namespace invoices {

using namespace std::chrono_literals;
using weir::Decimal;
using weir::Row;
using Id = std::int64_t;
using Lines = std::vector<std::string>;

constexpr weir::Topic<Id, Invoice> kChanges{"invoices"};
constexpr weir::Topic<Id, Invoice> kOverdue{"invoices.overdue"};
constexpr weir::ConsistentStore<Id, Invoice> kInvoices{.name = "invoices", .queryable = true};

weir::Result<weir::Topology> topology() {
  weir::Builder builder;
  const weir::Debezium database(builder, {.prefix = "shop"});
  const weir::ConsistentTables shop(database.transactions("transactions"));

  const auto totals = shop.table<Id>("items", "public.items")
                          .group_by("totals", [](const Row& item) { return item.get<Id>("order"); })
                          .sum([](const Row& item) { return item.get<Decimal>("price"); });
  const auto invoices =
      shop.table<Id>("orders", "public.orders")
          .join_by(
              "with-customer", shop.table<Id>("customers", "public.customers"),
              [](const Row& order) { return order.get<Id>("customer"); },
              [](const Row& /*order*/, const Row& customer) {
                return Invoice{customer.get<std::string>("name")};
              })
          .left_join("with-total", totals, [](const Invoice& invoice, const Decimal* total) {
            return Invoice{invoice.customer, total != nullptr ? *total : 0};
          });
  invoices.materialize(kInvoices).to(kChanges);
  invoices.after("overdue", 24h).to(kOverdue);
  return builder.build();
}

Row item(Id id, const char* price) {
  return Row().set("id", id).set("order", 7).set("price", Decimal(price));
}

Lines read(weir::TestDriver& driver, weir::Topic<Id, Invoice> topic) {
  Lines lines;
  for (const auto& record : driver.read(topic)) {
    lines.push_back(record.value ? record.value->customer + " " + record.value->total.to_string()
                                 : "gone");
  }
  return lines;
}

class Invoices : public testing::TestWithParam<std::uint64_t> {
 protected:
  void SetUp() override {
    shop.put("public.customers", Row().set("id", 1).set("name", "Ada"))
        .put("public.orders", Row().set("id", 7).set("customer", 1))
        .put("public.items", item(1, "4.50"))
        .put("public.items", item(2, "12.00"))
        .commit();
  }

  weir::TestDriver driver{topology(), {.seed = GetParam(), .steps_between_crashes = 40}};
  weir::TestDatabase shop{
      driver, "shop", {{"public.customers"}, {"public.orders"}, {"public.items"}}};
};

TEST_P(Invoices, ChangeOnceWithEachCommit) {
  shop.repeat_last_commit();
  shop.erase("public.items", item(2, "12.00")).put("public.items", item(3, "1.25")).commit();
  shop.put("public.customers", Row().set("id", 1).set("name", "Ada L.")).commit();
  shop.erase("public.orders", Row().set("id", 7)).commit();
  EXPECT_EQ(read(driver, kChanges), (Lines{"Ada 16.50", "Ada 5.75", "Ada L. 5.75", "gone"}));
}

TEST_P(Invoices, HaveTheTimeOfTheirCommit) {
  const weir::Timestamp committed = driver.now();
  EXPECT_EQ(driver.read(kChanges).at(0).time, committed);
}

TEST_P(Invoices, CanBeQueried) {
  ASSERT_TRUE(driver.run().ok());
  const auto invoice = driver.queries().get(kInvoices, 7);
  ASSERT_TRUE(invoice.ok()) << invoice.error().message;
  EXPECT_EQ(invoice->value().total, Decimal("16.50"));
}

TEST_P(Invoices, FallOverdueByTheClockOfTheDatabase) {
  ASSERT_TRUE(driver.advance(25h).ok());
  EXPECT_EQ(read(driver, kOverdue), Lines{});
  shop.commit();
  EXPECT_EQ(read(driver, kOverdue), Lines{"Ada 16.50"});
}

INSTANTIATE_TEST_SUITE_P(Seeds, Invoices, testing::Values(1, 2, 3));

TEST(TestDatabase, RefusesWhatADatabaseWould) {
  weir::TestDriver driver(topology());
  weir::TestDatabase shop(driver, "shop", {{"public.items"}});
  EXPECT_THROW(shop.put("public.itemz", item(1, "1")), std::runtime_error);
  EXPECT_THROW(shop.put("public.items", Row().set("price", 1)), std::runtime_error);
  EXPECT_THROW(shop.erase("public.items", item(1, "1")), std::runtime_error);
  EXPECT_THROW(shop.repeat_last_commit(), std::runtime_error);
  EXPECT_THROW(weir::TestDatabase(driver, "shop", {{"items"}}), std::runtime_error);
}

}  // namespace invoices
