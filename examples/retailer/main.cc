#include <cstdio>
#include <map>
#include <string>

#include <weir/program.h>

#include "examples/retailer/retailer.h"

namespace {

using weir::Decimal;
using weir::Row;

/// Follows what a run on a capture writes, and sums it up at the end.
class Report {
 public:
  explicit Report(const retailer::Settings& settings) : settings_(settings) {}

  void take(std::string_view topic, const weir::RawRecord& record) {
    started_ = true;
    if (topic == settings_.appended) naive_ = Row::from_json(record.value.value_or(""));
    if (topic != settings_.revenue) return;
    const std::string key(record.key.value_or(""));
    days_.erase(key);
    if (record.value) days_[key] = Row::from_json(*record.value);
  }

  void print() const {
    if (!started_) return;
    Row by_day;
    Decimal total;
    for (const auto& [key, day] : days_) {
      by_day.set(day["day"].to_string(), day["amount"]);
      total += day.get<Decimal>("amount");
    }
    if (!naive_.empty() && total != 0) {
      (void)std::fprintf(stderr, "Revenue is %s.\n", total.to_string().c_str());
      compare("A plain append of every row", naive_.get<Decimal>("appended"), total);
      compare("Applying every change as it came", naive_.get<Decimal>("applied"), total);
    }
    (void)std::puts(by_day.to_json().c_str());
  }

 private:
  static void compare(const char* way, const Decimal& naive, const Decimal& total) {
    (void)std::fprintf(stderr, "%s would give %s, which is off by %s%%.\n", way,
                       naive.to_string().c_str(),
                       ((naive - total) * 100).divided_by(total, 1).to_string().c_str());
  }

  const retailer::Settings& settings_;
  bool started_ = false;
  std::map<std::string, Row> days_;
  Row naive_;
};

}  // namespace

int main(int argc, char** argv) {
  using retailer::Source;
  retailer::Settings settings;
  Report report(settings);
  const auto sources = weir::one_of(&settings.source, {{"debezium", Source::kDebezium},
                                                       {"transactions", Source::kTransactions},
                                                       {"datastream", Source::kDatastream}});
  const int code = weir::run(
      argc, argv,
      {.topology = [&](auto /*topics*/) { return retailer::pipeline(settings); },
       .description = "Keeps a retailer's revenue by day, and writes its orders for a warehouse.",
       .flags = {{"--source", sources, "How the orders arrive"},
                 {"--prefix", &settings.prefix,
                  "The connector's topic.prefix, or Datastream's topic"},
                 {"--backfill-topic", &settings.backfill_topic, "Where Datastream's backfills are"},
                 {"--table", &settings.table, "Of the orders"},
                 {"--multiset", &settings.latest.multiset, "Count every row that shares a key"},
                 {"--change-fields", &settings.change_fields, "Add BigQuery's _CHANGE_ fields"},
                 {"--revenue-topic", &settings.revenue, "For revenue by day"},
                 {"--current-topic", &settings.current, "For current rows and tombstones"},
                 {"--raw-topic", &settings.raw, "For every change; empty for none"},
                 {"--commits-topic", &settings.commits, "For the counts of whole transactions"},
                 {"--appended-topic", &settings.appended, "For the naive sums; empty for none"},
                 {"--carts-topic", &settings.carts, "Bigtable's change stream, to join to orders"},
                 {"--stores-topic", &settings.stores, "Each store's region, by its id"},
                 {"--facts-topic", &settings.cart_facts, "For each cart's order"}},
       .print = [&](const weir::Origin& origin,
                    const weir::RawRecord& record) { report.take(origin.topic, record); }});
  if (code == 0) report.print();
  return code;
}
