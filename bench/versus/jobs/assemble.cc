// Assembles transactions of an order and three items, from Debezium's JSON with schemas. Its
// records are rows: the two markers of each transaction, and the repeats, come on top.
#include <fmt/core.h>

#include <weir/debezium.h>

#include "bench/cdc/connector.h"
#include "bench/versus/job.h"

namespace weir::bench {
namespace {

constexpr std::int64_t kRows = 4;
constexpr std::int64_t kRowsPerRepeat = 21;

std::int64_t cents_in(std::int64_t row) { return draw(row, 0, 100'000); }

class Checkouts final : public Source {
 public:
  explicit Checkouts(const Input& input)
      : connector_(input.brokers, input.prefix,
                   {orders_shape("orders"), orders_shape("order_items")}) {}

  void write(std::int64_t index) override {
    connector_.begin();
    for (std::int64_t row = index * kRows; row < (index + 1) * kRows; ++row) {
      connector_.change(row % kRows == 0 ? 0 : 1, 'c', row,
                        fmt::format(R"("customer_id":{},"status":"placed","total":{},"note":null)",
                                    draw(index, 1, 100'000), money(cents_in(row))),
                        row % kRowsPerRepeat == 0 ? 2 : 1);
    }
    connector_.end();
  }

  void flush() override { connector_.flush(); }

 private:
  Connector connector_;
};

/// The ids of its rows, in their order, and then their total.
KeyValue<std::string, std::string> summarise(const TransactionChunk& transaction) {
  std::string ids;
  Decimal total;
  for (const Change& change : transaction.changes) {
    ids += std::to_string(change.after.get<std::int64_t>("id")) + ' ';
    total += change.after.get<Decimal>("total");
  }
  return {transaction.id, ids + total.to_string()};
}

void summarise_checkouts(Builder& builder, const std::string& prefix, const std::string& output) {
  Debezium{builder, {.prefix = prefix, .tables = {"public.orders", "public.order_items"}}}
      .transactions("checkouts")
      .map(&summarise)
      .to({output});
}

void model_checkouts(std::int64_t events, Tally& tally) {
  for (std::int64_t index = 0; index < events; ++index) {
    std::string ids;
    std::int64_t cents = 0;
    for (std::int64_t row = index * kRows; row < (index + 1) * kRows; ++row) {
      ids += fmt::format("{} ", row);
      cents += cents_in(row);
    }
    tally.add(std::to_string(kFirstXid + index),
              fmt::format("{}{}.{:02}", ids, cents / 100, cents % 100));
  }
}

}  // namespace

Job assemble() {
  return {.name = "assemble",
          .events = 250'000,
          .quick_events = 50'000,
          .records_per_event = kRows,
          .source = [](const Input& input) { return std::make_unique<Checkouts>(input); },
          .topology = summarise_checkouts,
          .model = model_checkouts};
}

}  // namespace weir::bench
