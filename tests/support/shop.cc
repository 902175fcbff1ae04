#include "tests/support/shop.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace weir::live {
namespace {

constexpr int kClerks = 4;
constexpr int kSnapshotOrders = 5;
constexpr int kMostItemsOfSmallOrder = 6;

std::string money(std::int64_t cents) { return fmt::format("{}.{:02}", cents / 100, cents % 100); }

}  // namespace

Shop::Shop(Dbms dbms, std::uint32_t seed) : name_(unique_name("shop")), random_(seed) {
  connect(dbms)->execute("CREATE DATABASE " + name_);
  observer_ = connect(dbms, name_);
  observer_->execute(
      "CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT NOT NULL,"
      " status VARCHAR(20) NOT NULL, total DECIMAL(14, 2) NOT NULL, note VARCHAR(100))");
  observer_->execute(
      "CREATE TABLE order_items (id INT PRIMARY KEY, order_id INT NOT NULL,"
      " sku VARCHAR(20) NOT NULL, quantity INT NOT NULL, price DECIMAL(14, 2) NOT NULL)");
  manager_.session = connect(dbms, name_);
  for (int i = 0; i < kClerks; ++i) clerks_.push_back({.session = connect(dbms, name_)});
  for (int i = 0; i < kSnapshotOrders; ++i) place_order(2);
}

void Shop::work(int statements) {
  for (int i = 0; i < statements; ++i) {
    Clerk& clerk = clerks_[pick(0, kClerks - 1)];
    if (clerk.to_do.empty()) plan(clerk);
    step(clerk);
  }
}

void Shop::finish() {
  for (Clerk& clerk : clerks_) {
    while (!clerk.to_do.empty()) step(clerk);
  }
}

std::int64_t Shop::place_order(int items) {
  plan_order(manager_, items);
  const std::int64_t id = *manager_.commit.placed_order;
  while (!manager_.to_do.empty()) step(manager_);
  return id;
}

void Shop::plan(Clerk& clerk) {
  const int kind = pick(0, 9);
  if (kind < 3 && !idle_orders_.empty()) {
    plan_change(clerk);
    return;
  }
  plan_order(clerk, pick(1, kMostItemsOfSmallOrder));
  if (kind == 9) clerk.to_do.back().sql = "ROLLBACK";
}

void Shop::plan_order(Clerk& clerk, int items) {
  Order order{.id = next_id_++};
  const bool small = items <= kMostItemsOfSmallOrder;
  std::int64_t total = 0;
  for (int i = 0; i < items; ++i) {
    const int quantity = pick(1, 5);
    const int price = pick(1, 9999);
    total += quantity * price;
    order.items.push_back(next_id_++);
    const std::string values = fmt::format("({}, {}, 'SKU-{}', {}, {})", order.items.back(),
                                           order.id, pick(1, 99), quantity, money(price));
    if (small || i % 500 == 0) {
      clerk.to_do.push_back({"INSERT INTO order_items VALUES " + values});
    } else {
      clerk.to_do.back().sql += ", " + values;
    }
  }
  // The order's own row may come before, among or after its items.
  const int place = pick(0, static_cast<int>(clerk.to_do.size()));
  clerk.to_do.insert(clerk.to_do.begin() + place,
                     {fmt::format("INSERT INTO orders VALUES ({}, {}, 'placed', {}, NULL)",
                                  order.id, pick(1, 20), money(total))});
  clerk.to_do.push_front({"BEGIN"});
  clerk.to_do.push_back({"COMMIT"});
  clerk.commit.placed_order = order.id;
  if (small) clerk.leaves = std::move(order);
}

// Rows are reached by primary key alone: on MySQL, a scan would wait for other clerks' locks.
void Shop::plan_change(Clerk& clerk) {
  Order order = std::move(idle_orders_.front());
  idle_orders_.pop_front();
  auto& to_do = clerk.to_do;
  to_do.push_back({"BEGIN"});
  switch (pick(0, 2)) {
    case 0:
      to_do.push_back(
          {fmt::format("UPDATE orders SET status = 'cancelled', note = 'call {}' WHERE id = {}",
                       next_id_++, order.id)});
      clerk.leaves = std::move(order);
      break;
    case 1:
      to_do.push_back(
          {fmt::format("UPDATE orders SET id = {} WHERE id = {}", next_id_, order.id), 2});
      order.id = next_id_++;
      for (const std::int64_t item : order.items) {
        to_do.push_back(
            {fmt::format("UPDATE order_items SET order_id = {} WHERE id = {}", order.id, item)});
      }
      clerk.leaves = std::move(order);
      break;
    default:
      for (const std::int64_t item : order.items) {
        to_do.push_back({fmt::format("DELETE FROM order_items WHERE id = {}", item)});
      }
      to_do.push_back({fmt::format("DELETE FROM orders WHERE id = {}", order.id)});
  }
  to_do.push_back({"COMMIT"});
}

void Shop::step(Clerk& clerk) {
  const Statement statement = std::move(clerk.to_do.front());
  clerk.to_do.pop_front();
  if (statement.sql == "COMMIT") {
    clerk.commit.id = clerk.session->commit();
    if (clerk.leaves) idle_orders_.push_back(std::move(*clerk.leaves));
    if (observe_) observe_(clerk.commit);
  } else {
    clerk.commit.changes += clerk.session->execute(statement.sql) * statement.changes_per_row;
  }
  if (clerk.to_do.empty()) clerk = {.session = std::move(clerk.session)};
}

}  // namespace weir::live
