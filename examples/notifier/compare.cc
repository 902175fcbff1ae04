// Runs the notifier and a plain consumer side by side, on the same records in the same order, and
// counts the orders that each reported without all their items.
#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <weir/program.h>

#include "examples/notifier/notifier.h"

namespace {

using weir::Bytes;
using weir::Row;
using Id = std::int64_t;

constexpr weir::Topic<Id, Row> kPlainNotifications{"notifier-compare.plain"};
constexpr weir::Topic<Id, Row> kRowsSeen{"notifier-compare.rows"};
constexpr weir::KeyValueStore<std::string, Row> kItemsSeen{"plain-items"};

/// The little of a Debezium record that a plain consumer reads: nothing, unless it is a row.
std::vector<Row> read_row(const weir::Record<Bytes, Bytes>& record) {
  if (record.value == nullptr) return {};
  Row event = Row::from_json(*record.value);
  if (!event["schema"].is_absent()) event = event.get<Row>("payload");
  if (event["op"].is_absent()) return {};
  const std::string op = event["op"].to_string();
  if (op != "c" && op != "u" && op != "d") return {};

  const Row source = event.get<Row>("source");
  const Row row = event.get<Row>(op == "d" ? "before" : "after");
  const bool rekeyed = std::ranges::count(record.headers, "__debezium.oldkey", &weir::Header::name);
  const weir::Cell xid = source["txId"];
  return {Row()
              .set("is_order", source["table"].to_string() == "orders")
              .set("is_new", op == "c" && !rekeyed)
              .set("id", row["id"])
              .set("order_id", op == "d" ? weir::Cell() : row["order_id"])
              .set("transaction", xid.has_value() ? xid : event["transaction"].cells()["id"])};
}

/// Remembers the items that it has seen, and notifies as soon as it sees their order.
class PlainConsumer final : public weir::Processor<Id, Row> {
 public:
  using Processor::Processor;

  void process(const weir::Record<Id, Row>& record) override {
    const Row& row = *record.value;
    if (!row.get<bool>("is_order")) {
      if (!row["order_id"].has_value()) return;
      return items_.put(fmt::format("{}/{}", row.get<Id>("order_id"), *record.key), row);
    }
    if (!row.get<bool>("is_new")) return;

    std::vector<Row> items;
    items_.scan(weir::KeyRange::with_prefix(fmt::format("{}/", *record.key)),
                [&](const std::string& /*key*/, const Row& item) {
                  items.push_back(item);
                  return true;
                });
    const Row notification = Row().set("order", row).set("items", items);
    forward(record.with(record.key, &notification));
  }

 private:
  weir::KeyValueStore<std::string, Row>::Handle items_ = store(kItemsSeen);
};

weir::Result<weir::Topology> both_consumers(const notifier::Settings& settings) {
  weir::Builder builder;
  notifier::notify_of_new_orders(builder, settings);

  // A topology starts at its source. Tapping that gives both the very same order of delivery.
  const auto rows = weir::Stream<Bytes, Bytes>(builder.graph(), weir::Edge{.node = 0})
                        .flat_map(read_row)
                        .with_key([](const Row& row) { return row.get<Id>("id"); });
  rows.process<PlainConsumer>({.stores = {kItemsSeen}}).to(kPlainNotifications);
  rows.to(kRowsSeen);
  return builder.build();
}

/// Marks both consumers with hindsight. Once all rows are in, an order's items are those that last
/// named it in the order's own transaction, which takes no markers and no assembly to tell.
class Judge {
 public:
  void add(std::string_view topic, const Row& record) {
    if (topic == kPlainNotifications.name) return plain_.push_back(record);
    if (topic != kRowsSeen.name) return whole_.push_back(record);

    const std::string transaction = record["transaction"].to_string();
    const auto id = record.get<Id>("id");
    if (!record.get<bool>("is_order")) {
      order_of_item_[transaction][id] = record.get<std::optional<Id>>("order_id");
    } else if (record.get<bool>("is_new")) {
      transaction_of_order_[id] = transaction;
    }
  }

  /// Returns whether Weir reported each order once and whole.
  bool report() {
    std::ranges::sort(whole_, {}, order_in);
    fmt::print("Weir's first notifications:\n");
    for (std::size_t index = 0; index < std::min(kSamples, whole_.size()); ++index) {
      print_sample(whole_[index]);
    }
    fmt::print("\n{} new orders, read by two consumers in the same order of delivery:\n\n",
               transaction_of_order_.size());
    fmt::print("  {:<16}{:>10}{:>10}{:>10}{:>10}\n", "", "whole", "partial", "missing", "surplus");
    print_marks("plain consumer", plain_);
    const bool flawless = print_marks("Weir", whole_);
    fmt::print(
        "\nThe plain consumer notifies when it sees an order, with the items seen so far. Both "
        "are\n"
        "marked against a count of each order's items, made from the raw records afterwards.\n");
    return flawless;
  }

 private:
  static constexpr std::size_t kSamples = 4;

  static Id order_in(const Row& notification) {
    return notification.get<Row>("order").get<Id>("id");
  }

  static void print_sample(const Row& notification) {
    std::string items;
    for (const Row& item : notification.get<std::vector<Row>>("items")) {
      items += fmt::format("{}{} x {}", items.empty() ? "" : ", ", item["quantity"].to_string(),
                           item["sku"].to_string());
    }
    fmt::print("  order {:<5} total {:>8}  {:.70}\n", order_in(notification),
               notification.get<Row>("order")["total"].to_string(), items);
  }

  std::set<Id> items_of(Id order) {
    std::set<Id> items;
    for (const auto& [item, owner] : order_of_item_[transaction_of_order_.at(order)]) {
      if (owner == order) items.insert(item);
    }
    return items;
  }

  bool print_marks(std::string_view name, const std::vector<Row>& notifications) {
    std::set<Id> notified;
    std::size_t partial = 0;
    for (const Row& notification : notifications) {
      const Id order = order_in(notification);
      if (!transaction_of_order_.contains(order) || !notified.insert(order).second) continue;
      std::set<Id> lacking = items_of(order);
      for (const Row& item : notification.get<std::vector<Row>>("items")) {
        lacking.erase(item.get<Id>("id"));
      }
      partial += lacking.empty() ? 0 : 1;
    }
    const std::size_t missing = transaction_of_order_.size() - notified.size();
    const std::size_t surplus = notifications.size() - notified.size();
    fmt::print("  {:<16}{:>10}{:>10}{:>10}{:>10}\n", name, notified.size() - partial, partial,
               missing, surplus);
    return partial + missing + surplus == 0;
  }

  std::vector<Row> plain_;
  std::vector<Row> whole_;
  std::map<Id, std::string> transaction_of_order_;
  std::map<std::string, std::map<Id, std::optional<Id>>> order_of_item_;  ///< By transaction.
};

}  // namespace

int main(int argc, char** argv) {
  notifier::Settings settings;
  Judge judge;
  bool ran = false;
  const auto topology = [&](auto /*topics*/) {
    ran = true;
    return both_consumers(settings);
  };
  const auto print = [&](const weir::Origin& origin, const weir::RawRecord& record) {
    if (!origin.topic.starts_with("weir.")) judge.add(origin.topic, Row::from_json(*record.value));
  };
  const int code = weir::run(
      argc, argv,
      {.topology = topology,
       .description = "Counts the partial orders that a plain consumer and Weir report.",
       .flags = {{"--prefix", &settings.prefix, "The connector's topic.prefix"},
                 {"--schema", &settings.schema, "Of the tables; on MySQL, their database"}},
       .defaults = {.log_level = weir::LogLevel::kWarning},
       .print = print,
       .read_only = true});
  if (code != 0 || !ran) return code;
  return judge.report() ? 0 : 1;
}
