// The notifier's topology, apart from main() so that tests can drive it.
#pragma once

#include <string>

#include <weir/debezium.h>
#include <weir/gather.h>

namespace notifier {

struct Settings {
  std::string prefix = "shop";
  std::string schema = "public";  ///< On MySQL, the database.
  std::string output = "notifications";
  weir::TransactionOptions transactions{};

  std::string orders() const { return schema + ".orders"; }
  std::string items() const { return schema + ".order_items"; }
};

/// {"order":{"id":34,"total":"28.26",…},"items":[{"id":38,"order_id":34,…}]}, keyed by {"id":34}.
inline weir::Row to_notification(const weir::Family& order) {
  return weir::Row().set("order", order.parent).set("items", order.children);
}

inline void notify_of_new_orders(weir::Builder& builder, const Settings& settings) {
  const weir::Debezium shop(
      builder, {.prefix = settings.prefix, .tables = {settings.orders(), settings.items()}});
  weir::gather_children(
      shop.transactions("transactions", settings.transactions), "new-orders",
      {.parent = settings.orders(), .child = settings.items(), .foreign_key = {"order_id"}})
      .map(to_notification)
      .to({settings.output});
}

}  // namespace notifier
