#include "topology.h"

#include <weir/debezium.h>
#include <weir/gather.h>

weir::Result<weir::Topology> notify_of_orders() {
  weir::Builder builder;
  const weir::Debezium shop(builder,
                            {.prefix = "shop", .tables = {"public.orders", "public.order_items"}});

  const auto new_orders = weir::gather_children(
      shop.transactions("transactions"), "new-orders",
      {.parent = "public.orders", .child = "public.order_items", .foreign_key = {"order_id"}});

  const auto to_notification = [](const weir::Family& order) {
    return weir::Row().set("order", order.parent).set("items", order.children);
  };
  new_orders.map(to_notification).to(kNotifications);
  return builder.build();
}
