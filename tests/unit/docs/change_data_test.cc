// The code of the pages on transactions, rows, dedup and the outbox.

#include <iostream>
#include <optional>
#include <string>

#include <weir/debezium.h>
#include <weir/dedup.h>
#include <weir/outbox.h>
#include <weir/row_mapping.h>

#include "tests/unit/api/helpers.h"

struct Order {
  std::int64_t id = 0;
  weir::Decimal total;
  std::optional<std::string> note;
};

template <>
struct weir::RowMapping<Order> {
  static constexpr std::tuple kColumns{Column("id", &Order::id), Column("total", &Order::total),
                                       Column("note", &Order::note)};
};

namespace {

using weir::test::succeeds;

weir::Change new_order() {
  return {
      .after =
          weir::Row().set("id", 7).set("total", weir::Decimal("10.05")).set("note", std::nullopt)};
}

TEST(TransactionsPage, CountsTheChangesOfEachTransaction) {
  weir::Builder builder;
  weir::Debezium db(builder, {.prefix = "shop", .tables = {"public.orders", "public.order_items"}});
  db.transactions("txns")
      .filter([](const weir::TransactionChunk& chunk) { return !chunk.is_snapshot(); })
      .map([](const weir::TransactionChunk& chunk) { return std::to_string(chunk.changes.size()); })
      .to(weir::Topic<std::string, std::string>{"sizes"});

  weir::TestDriver driver(builder.build());
  driver.load_capture(WEIR_CAPTURES "/pg-shop.jsonl.zst");
  ASSERT_TRUE(succeeds(driver.finish()));
  EXPECT_FALSE(driver.read(weir::Topic<std::string, std::string>{"sizes"}).empty());
}

TEST(DedupPage, DropsTheSecondPaymentWithAnId) {
  constexpr weir::Topic<std::string, weir::Row> kPayments{"payments"};
  constexpr weir::Topic<std::string, weir::Row> kFresh{"fresh"};
  weir::Builder builder;
  const auto payments = builder.stream(kPayments);
  const auto fresh =
      weir::dedup(payments, "payments-seen",
                  [](const weir::Row& payment) { return payment.get<std::string>("event_id"); },
                  {.retention = std::chrono::hours(6)});
  fresh.to(kFresh);

  weir::TestDriver driver(builder.build());
  for (const char* id : {"a", "b", "a"})
    driver.write(kPayments, "k", weir::Row().set("event_id", id));
  EXPECT_EQ(driver.read(kFresh).size(), 2);
}

TEST(DedupPage, TheOtherTopologiesBuild) {
  weir::Builder builder;
  const auto events = builder.stream(weir::test::kIn);
  const auto id_of = [](const std::string& event) { return event; };
  weir::dedup(events.key_by("by-id", id_of), "seen", id_of);

  const weir::Debezium shop(builder, {.prefix = "shop"});
  const auto changes = weir::dedup_by_position(shop, "positions");
  changes.to({"changes"});
  EXPECT_TRUE(succeeds(builder.build()));
}

TEST(OutboxPage, TheTopologyBuilds) {
  weir::Builder builder;
  const weir::Debezium shop(builder, {.prefix = "shop", .tables = {"public.outbox"}});
  weir::route_outbox(shop.transactions("transactions"),
                     {.table = "public.outbox",
                      .router = {{"table.fields.additional.placement", "type:header:eventType"}}});
  EXPECT_TRUE(succeeds(builder.build()));
}

TEST(RowsPage, ReadsAndWritesCells) {
  const weir::Change change = new_order();
  const weir::Row& order = change.after;
  auto id = order.get<std::int64_t>("id");
  auto total = order.get<weir::Decimal>("total");
  auto note = order.get<std::optional<std::string>>("note");
  for (const weir::Cell& cell : order) std::cout << cell.name() << '=' << cell.to_string() << '\n';

  weir::Row receipt =
      weir::Row().set("order", id).set("tax", (total * weir::Decimal("0.2")).rescaled(2));
  EXPECT_EQ(receipt.to_json(), R"({"order":7,"tax":"2.01"})");
  EXPECT_EQ(note, std::nullopt);
}

TEST(RowsPage, MapsARowToAStructAndBack) {
  const weir::Change change = new_order();
  Order order = weir::from_row<Order>(change.after);
  weir::Row row = weir::to_row(order);
  EXPECT_EQ(row, change.after);
}

testing::AssertionResult is_accepted(const weir::DecodeOptions& options) {
  weir::Builder builder;
  weir::Debezium(builder, {.prefix = "shop", .decode = options}).changes().to({"changes"});
  return succeeds(builder.build());
}

TEST(RowsPage, DeclaresColumnTypes) {
  weir::DecodeOptions options{.tables = {{"public.orders",
                                          {.replica_identity_full = true,
                                           .column_types = {{"total", "decimal(base64, 2)"},
                                                            {"placed", "datetime(us)"}}}}}};
  EXPECT_TRUE(is_accepted(options));
}

TEST(RowsPage, NamesARegistry) {
  const std::string user = "weir";
  const std::string password = "secret";
  weir::DecodeOptions options{.registry = {.url = "https://registry.example:8081",
                                           .user = user,
                                           .password = password,
                                           .ca_file = "ca.pem"}};
  EXPECT_TRUE(is_accepted(options));
}

}  // namespace
