// Writes one notification for each new order, with all its items, exactly once.
#include <weir/debezium.h>
#include <weir/gather.h>
#include <weir/program.h>

constexpr weir::Topic<weir::Row, weir::Row> kNotifications{"notifications"};

weir::Row to_notification(const weir::Family& order) {
  return weir::Row().set("order", order.parent).set("items", order.children);
}

int main(int argc, char** argv) {
  weir::Builder builder;
  const weir::Debezium shop(builder,
                            {.prefix = "shop", .tables = {"public.orders", "public.order_items"}});

  const auto new_orders = weir::gather_children(
      shop.transactions("transactions"), "new-orders",
      {.parent = "public.orders", .child = "public.order_items", .foreign_key = {"order_id"}});

  new_orders.map(to_notification).to(kNotifications);
  return weir::run(argc, argv, builder.build());
}
