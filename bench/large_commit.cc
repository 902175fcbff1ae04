// One huge commit passes through two consistent tables, an aggregate of each and a join, while a
// reader looks for any part of it. Times run from the start until the cut has the commit. The
// targets are meant for --records 9000000.
#include <chrono>
#include <filesystem>
#include <map>
#include <thread>

#include <fmt/core.h>

#include <weir/application.h>
#include <weir/consistent_table.h>
#include <weir/debezium.h>
#include <weir/query.h>

#include "bench/cdc/shop.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Id = std::int64_t;
using Takings = std::map<Id, Decimal>;

/// A small commit comes first, so that there is a cut to read at.
constexpr Id kOpeningRows = 100;
constexpr Id kDistricts = 1000;
constexpr ConsistentStore<Id, Decimal> kTakings{.name = "takings", .queryable = true};

Topology takings_by_district(const Shop& shop, const std::string& output) {
  Builder builder;
  const Debezium source{builder,
                        {.prefix = shop.prefix, .tables = {"public.orders", "public.order_items"}}};
  const ConsistentTables tables(source.transactions("txns"));
  const auto takings = [&](const std::string& name) {
    return tables.table<Id>(name, "public." + name)
        .group_by(name + "-by-district",
                  [](const Row& row) { return row.get<Id>("customer_id") % kDistricts; })
        .sum([](const Row& row) { return row.get<Decimal>("total"); });
  };
  takings("order_items")
      .left_join("both", takings("orders"),
                 [](const Decimal& items, const Decimal* orders) {
                   return orders != nullptr ? items + *orders : items;
                 })
      .materialize(kTakings)
      .to({output});
  return must(builder.build());
}

Takings takings_of(std::int64_t rows) {
  std::map<Id, std::int64_t> cents;
  for (Id row = 0; row < rows; ++row) cents[customer_of(row) % kDistricts] += kCentsPerRow;
  Takings takings;
  for (Id row = 0; row < rows; ++row) {
    const Id district = customer_of(row) % kDistricts;
    const bool is_item = row % 4 != 0;  // The join leaves out a district that has only orders.
    if (is_item) takings.try_emplace(district, cents[district], 2);
  }
  return takings;
}

/// Queries the store until it shows `after`, and throws if it ever shows anything but `before`.
void read_until_applied(const Application& application, const Takings& before,
                        const Takings& after) {
  const auto deadline = std::chrono::steady_clock::now() + 20min;
  for (int reads = 0; std::chrono::steady_clock::now() < deadline;) {
    if (const auto error = application.progress().error) throw std::runtime_error(error->message);
    Takings seen;
    const auto note = [&](const auto& entry) { seen[entry.key] = entry.value; };
    if (application.queries().scan(kTakings, {}, note, {.timeout = 1s})) {
      if (seen == after) {
        return fmt::print(stderr, "{} reads saw none of it, the next all\n", reads);
      }
      if (seen != before) throw std::runtime_error("a reader saw part of the commit");
      ++reads;
    }
    std::this_thread::sleep_for(100ms);
  }
  throw std::runtime_error("the commit was never applied");
}

int large_commit(Workload workload) {
  const Shop shop{workload.unique("shop"), kOpeningRows + workload.records(), workload.records(),
                  kOpeningRows};
  Workload::prepare([&] { publish(shop, workload.brokers()); });
  const Takings before = takings_of(kOpeningRows);
  const Takings after = takings_of(shop.rows);

  const auto work = [&](const std::string& run, Meter& meter) {
    Topics{workload.brokers()}.create(run, 1);
    meter.start();
    read_until_applied(
        must(Application::start(takings_by_district(shop, run), workload.config(run))), before,
        after);
    meter.observe(shop.rows);
  };
  const auto check = [&](const std::string& run) {
    Takings written;
    Topics{workload.brokers()}.read(run, [&](Partition /*only*/, const RawRecord& record) {
      const Id district = Codec<Id>::decode(record.key.value());
      const Decimal& total = written[district] = Decimal(record.value.value());
      if (total != after.at(district) &&
          !(before.contains(district) && total == before.at(district))) {
        throw std::runtime_error("the output has part of a district's total");
      }
    });
    if (written != after) throw std::runtime_error("the output lacks totals");
    std::filesystem::remove_all(std::filesystem::path{workload.config(run).state_dir} / run);
  };

  for (const auto& figures : workload.compare({{"Weir", work, check}})) {
    if (!figures) continue;
    workload.expect_at_most("Seconds", static_cast<double>(shop.rows) / figures->records_per_second,
                            300);
    workload.expect_at_most("Peak memory, in MiB", figures->peak_mib, 1024);
  }
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::large_commit({"large_commit", 900'000, argc, argv});
}
