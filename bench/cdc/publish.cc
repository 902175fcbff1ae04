#include <algorithm>

#include <fmt/core.h>

#include "bench/cdc/shop.h"

namespace weir::bench {

void publish(const Shop& shop, const std::string& brokers) {
  Connector connector{brokers, shop.prefix, {orders_shape("orders"), orders_shape("order_items")}};
  const std::string total = money(kCentsPerRow);
  for (std::int64_t first = 0, end = 0; first < shop.rows; first = end) {
    const bool opens = first == 0 && shop.opening_rows > 0;
    end = std::min(first + (opens ? shop.opening_rows : shop.rows_per_transaction), shop.rows);
    connector.begin();
    for (std::int64_t row = first; row < end; ++row) {
      // One row in four is an order, and the others are its items.
      connector.change((row - first) % 4 == 0 ? 0 : 1, 'u', row,
                       fmt::format(R"("customer_id":{},"status":"placed","total":{},"note":null)",
                                   customer_of(row), total));
    }
    connector.end();
  }
  connector.flush();
}

}  // namespace weir::bench
