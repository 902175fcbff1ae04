// Joins carts to their orders as either changes, so that no query has to.
#include <optional>

#include <weir/bigtable.h>
#include <weir/warehouse.h>

#include "examples/retailer/retailer.h"

namespace retailer {
namespace {

using weir::Change;
using weir::Row;
using weir::RowKey;

constexpr weir::KeyValueStore<std::string, Row> kCarts{"carts"};
constexpr weir::KeyValueStore<RowKey, Row> kOrderTotals{"order-totals"};

std::optional<std::string> store_of(const Change& cart) {
  return cart.after.get<std::optional<std::string>>("cart:store");
}

weir::KeyValue<std::string, Row> by_cart(const Change& cart, const Row* store) {
  const auto id = cart.key.get<std::string>("row_key");
  if (cart.after.empty()) return {id, std::nullopt};
  Row row = cart.after;
  return {id, row.set("region",
                      store ? store->get<std::optional<std::string>>("region") : std::nullopt)};
}

std::optional<RowKey> order_of(const Row& cart) {
  const weir::Cell order = cart["cart:order_id"];
  return order.has_value() ? std::optional(RowKey::of(order)) : std::nullopt;
}

Row facts_of(const Row& cart, const Row& order) {
  return Row()
      .set("order_id", order["order_id"])
      .set("rows", order["rows"])
      .set("amount", order["amount"])
      .set("region", cart["region"]);
}

}  // namespace

void join_carts(weir::Builder& builder, const weir::LatestRows& lines, const Settings& settings) {
  const auto stores = builder.global_table(weir::Topic<std::string, Row>{settings.stores});
  const auto carts = weir::bigtable_changes(
                         builder, "cart-cells",
                         {.topic = settings.carts, .column_types = {{"cart:order_id", "integer"}}})
                         .left_join_by("with-store", stores, store_of, by_cart)
                         .map([](const weir::KeyValue<std::string, Row>& cart) { return cart; })
                         .repartition("by-cart")
                         .to_table(kCarts);

  const auto orders = lines.totals(kOrderTotals, {.by = {"order_id"}, .sums = {"amount"}});
  weir::write_current_rows(carts.join_by("with-order", orders, order_of, facts_of).to_stream(),
                           {.topic = settings.cart_facts, .family = "order"});
}

}  // namespace retailer
