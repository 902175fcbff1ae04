// A shop's database under a seeded workload of interleaved transactions.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tests/support/database.h"

namespace weir::live {

struct ShopCommit {
  std::string id{};          ///< As Session::commit gives it.
  std::int64_t changes = 0;  ///< Rows changed, by the database's count. A key update is two.
  std::optional<std::int64_t> placed_order{};
};

/// Several clerks, each with a session, place, cancel, renumber and delete orders, and roll some
/// back. One thread runs them a statement at a time, so no two of them touch the same order.
class Shop {
 public:
  /// Creates the database, with the tables orders and order_items and a few rows for the snapshot.
  Shop(Dbms dbms, std::uint32_t seed);

  /// The database's name, which is also its connector's and its topics' prefix.
  const std::string& name() const { return name_; }
  /// A session that sees only what is committed.
  Session& observer() { return *observer_; }

  /// `observe` is called after each commit, before any other can happen.
  void on_commit(std::function<void(const ShopCommit&)> observe) { observe_ = std::move(observe); }

  /// Runs this many statements, each by a clerk chosen at random.
  void work(int statements);
  /// Ends the transactions that are open.
  void finish();
  /// Commits one order while the clerks' transactions stay open. Returns its id.
  std::int64_t place_order(int items);

 private:
  struct Statement {
    std::string sql;
    int changes_per_row = 1;
  };

  struct Order {
    std::int64_t id = 0;
    std::vector<std::int64_t> items{};
  };

  struct Clerk {
    std::unique_ptr<Session> session{};
    std::deque<Statement> to_do{};
    ShopCommit commit{};
    std::optional<Order> leaves{};  ///< What others may work on after the commit.
  };

  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  void plan(Clerk& clerk);
  void plan_order(Clerk& clerk, int items);
  void plan_change(Clerk& clerk);
  void step(Clerk& clerk);

  std::string name_;
  std::mt19937 random_;
  std::unique_ptr<Session> observer_;
  std::vector<Clerk> clerks_;
  Clerk manager_;
  std::deque<Order> idle_orders_;
  std::int64_t next_id_ = 1;
  std::function<void(const ShopCommit&)> observe_;
};

}  // namespace weir::live
