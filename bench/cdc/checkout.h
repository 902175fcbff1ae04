// A shop that takes orders, and a reader of what a topology makes of them.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <weir/row.h>

#include "bench/cdc/connector.h"
#include "bench/harness/workload.h"

namespace weir::bench {

/// Each transaction inserts an order, its two items and its payment. Orders count from zero.
class Checkout {
 public:
  static constexpr std::int64_t kRowsPerOrder = 4;

  /// Creates the topics, and writes a transaction of customers. With `outbox`, each order's
  /// transaction has a fifth row: an event with its total.
  Checkout(const std::string& brokers, const std::string& prefix, bool outbox);

  void place(std::int64_t order);
  void flush() { connector_.flush(); }

  static std::int64_t cents_of(std::int64_t order) { return 3 * (100 + (order % 9000)); }
  static bool is_underpaid(std::int64_t order) { return order % 10 == 9; }
  static CommitNumber commit_of(std::int64_t order) { return Connector::commit_of(order + 2); }

 private:
  Connector connector_;
  bool outbox_;
};

/// What a topology makes of orders: JSON with an `order_id`, on the topic that it is given.
struct Subject {
  std::function<Topology(const std::string& prefix, const std::string& output)> topology;
  std::function<bool(std::int64_t order)> owes_result;
  std::function<bool(std::int64_t order, const Row& result)> is_right;
  bool outbox = false;
};

struct Latency {
  double median_ms = 0;
  double p99_ms = 0;
  double orders_per_second = 0;  ///< As they were in fact placed.
  std::int64_t wrong = 0;        ///< Results that were never true, or came twice.
};

/// Places 1,000 orders a second while the subject runs, and times each from just before its END is
/// sent to when a read_committed consumer has its right result. The first seconds warm it up.
Latency measure_latency(const Workload& workload, const std::string& name, const Subject& subject,
                        std::int64_t orders, Duration commit_interval = Config().commit_interval);

/// Runs the subject on the orders that `prefix` already has, until it has given every result and
/// its cut, if it has one, has passed the last order. Returns how many results were wrong.
std::int64_t catch_up(const Config& config, const Subject& subject, const std::string& prefix,
                      std::int64_t orders, Meter& meter);

void publish_orders(const std::string& brokers, const std::string& prefix, std::int64_t orders,
                    bool outbox);

}  // namespace weir::bench
