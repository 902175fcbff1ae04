#include "bench/cdc/checkout.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include <weir/decimal.h>

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::int64_t kCustomers = 1000;
constexpr std::size_t kCustomersTable = 0;
constexpr std::size_t kOrdersTable = 1;
constexpr std::size_t kItemsTable = 2;
constexpr std::size_t kPaymentsTable = 3;
constexpr std::size_t kOutboxTable = 4;

std::vector<TableShape> checkout_tables() {
  using enum ColumnType;
  return {
      {"customers", {{"id"}, {"name", kText}, {"region", kText}}},
      orders_shape("orders"),
      {"order_items", {{"id"}, {"order_id"}, {"sku", kText}, {"quantity"}, {"price", kMoney}}},
      {"payments", {{"id"}, {"order_id"}, {"amount", kMoney}}},
      {"outbox", {{"id"}, {"aggregatetype", kText}, {"aggregateid", kText}, {"payload", kText}}}};
}

/// Creates a topic for a subject's results, and notes when each order's right one can be read.
class Results {
 public:
  Results(const std::string& brokers, std::string topic, const Subject& subject,
          std::int64_t orders)
      : topics_(brokers), topic_(std::move(topic)), subject_(&subject), read_at_(orders) {
    topics_.create(topic_, 1);
    for (std::int64_t order = 0; order < orders; ++order) owed_ += subject.owes_result(order);
    following_ = std::async(std::launch::async, [this, stop = stop_.get_token()] {
      topics_.follow({topic_, {0}}, stop, [this](const RawRecord& record) { take(record); });
    });
  }
  ~Results() { stop_.request_stop(); }
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  std::int64_t read() const { return read_; }

  bool complete() {
    if (following_.wait_for(0s) == std::future_status::ready) following_.get();  // It has failed.
    return read_ == owed_;
  }

  /// Stops reading, and returns how many results were wrong.
  std::int64_t close() {
    stop_.request_stop();
    following_.get();
    return wrong_;
  }

  /// Only after `close`.
  std::optional<Clock::time_point> read_at(std::int64_t order) const { return read_at_.at(order); }

 private:
  void take(const RawRecord& record) {
    const Row result = Row::from_json(record.value.value_or(""));
    const auto order = result.get<std::int64_t>("order_id");
    if (read_at_.at(order) || !subject_->owes_result(order) || !subject_->is_right(order, result)) {
      ++wrong_;
      return;
    }
    read_at_.at(order) = Clock::now();
    ++read_;
  }

  Topics topics_;
  std::string topic_;
  const Subject* subject_;
  std::vector<std::optional<Clock::time_point>> read_at_;
  std::int64_t owed_ = 0;
  std::atomic<std::int64_t> read_ = 0;
  std::int64_t wrong_ = 0;
  std::stop_source stop_;
  std::future<void> following_;
};

/// Returns when each was sent. It sends what is due every few milliseconds, as a producer lingers.
std::vector<Clock::time_point> place_steadily(Checkout& checkout, std::int64_t first,
                                              std::int64_t end) {
  std::vector<Clock::time_point> sent(end);
  const Clock::time_point start = Clock::now();
  for (std::int64_t order = first; order < end; std::this_thread::sleep_for(5ms)) {
    const std::int64_t due = std::min(first + ((Clock::now() - start) / 1ms), end);
    for (; order < due; ++order) {
      sent[order] = Clock::now();
      checkout.place(order);
    }
    checkout.flush();
  }
  return sent;
}

void remove_state(const Config& config) {
  std::filesystem::remove_all(std::filesystem::path{config.state_dir} / config.app_id);
}

}  // namespace

Checkout::Checkout(const std::string& brokers, const std::string& prefix, bool outbox)
    : connector_(brokers, prefix, checkout_tables()), outbox_(outbox) {
  connector_.begin();
  for (std::int64_t id = 0; id < kCustomers; ++id) {
    connector_.change(kCustomersTable, 'c', id,
                      fmt::format(R"("name":"customer {}","region":"region {}")", id, id % 8));
  }
  connector_.end();
}

void Checkout::place(std::int64_t order) {
  const std::int64_t cents = cents_of(order);
  connector_.begin();
  connector_.change(kOrdersTable, 'c', order,
                    fmt::format(R"("customer_id":{},"status":"placed","total":{},"note":null)",
                                order * 7919 % kCustomers, money(cents)));
  for (const int quantity : {1, 2}) {
    connector_.change(kItemsTable, 'c', (2 * order) + quantity,
                      fmt::format(R"("order_id":{},"sku":"SKU-{}","quantity":{},"price":{})", order,
                                  order % 97, quantity, money(cents / 3)));
  }
  connector_.change(kPaymentsTable, 'c', order,
                    fmt::format(R"("order_id":{},"amount":{})", order,
                                money(is_underpaid(order) ? cents - 1 : cents)));
  if (outbox_) {
    connector_.change(kOutboxTable, 'c', order,
                      fmt::format(R"("aggregatetype":"order","aggregateid":"{0}",)"
                                  R"("payload":"{{\"order_id\":{0},\"total\":\"{1}\"}}")",
                                  order, Decimal(cents, 2).to_string()));
  }
  connector_.end();
}

void publish_orders(const std::string& brokers, const std::string& prefix, std::int64_t orders,
                    bool outbox) {
  Checkout checkout(brokers, prefix, outbox);
  for (std::int64_t order = 0; order < orders; ++order) checkout.place(order);
  checkout.flush();
}

Latency measure_latency(const Workload& workload, const std::string& name, const Subject& subject,
                        std::int64_t orders, Duration commit_interval) {
  // Nothing is paced until these have shown that the application is running.
  constexpr std::int64_t kOpeningOrders = 100;
  const std::int64_t first_timed = kOpeningOrders + std::min<std::int64_t>(2000, orders);
  const std::int64_t end = first_timed + orders;

  const std::string run = workload.unique(name);
  Checkout checkout(workload.brokers(), run, subject.outbox);
  for (std::int64_t order = 0; order < kOpeningOrders; ++order) checkout.place(order);
  checkout.flush();
  Results results(workload.brokers(), run, subject, end);
  std::future<std::vector<Clock::time_point>> placing;
  Config config = workload.config(run);
  config.commit_interval = commit_interval;
  run_until(subject.topology(run, run), config, [&](const Counts& /*counts*/) {
    if (!placing.valid() && results.read() > 0) {
      placing = std::async(std::launch::async,
                           [&] { return place_steadily(checkout, kOpeningOrders, end); });
    }
    return results.complete();
  });
  const std::vector<Clock::time_point> sent = placing.get();
  const std::int64_t wrong = results.close();
  remove_state(config);

  using Milliseconds = std::chrono::duration<double, std::milli>;
  std::vector<double> waits;
  for (std::int64_t order = first_timed; order < end; ++order) {
    if (const auto read = results.read_at(order)) {
      waits.push_back(Milliseconds(*read - sent[order]).count());
    }
  }
  if (waits.empty()) throw std::runtime_error("no result was timed: give it more --records");
  std::ranges::sort(waits);
  const double seconds = Milliseconds(sent.back() - sent[first_timed]).count() / 1000;
  return {waits[waits.size() / 2], waits[waits.size() * 99 / 100],
          static_cast<double>(orders) / seconds, wrong};
}

std::int64_t catch_up(const Config& config, const Subject& subject, const std::string& prefix,
                      std::int64_t orders, Meter& meter) {
  Results results(config.brokers, config.app_id, subject, orders);
  bool started = false;
  watch_until(subject.topology(prefix, config.app_id), config, [&](const Progress& progress) {
    if (!started && progress.counts.records_read > 0) {
      started = true;
      meter.start();
    }
    const bool done = results.complete() && std::ranges::all_of(progress.cuts, [&](const Cut& cut) {
                        return cut.mark.commit >= Checkout::commit_of(orders - 1);
                      });
    if (done) meter.observe(orders * Checkout::kRowsPerOrder);
    return done;
  });
  remove_state(config);
  return results.close();
}

}  // namespace weir::bench
