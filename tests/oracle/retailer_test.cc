// examples/retailer against what MySQL itself held, Connect's own converter, and DuckDB.
#include "examples/retailer/retailer.h"

#include <fstream>
#include <map>
#include <random>
#include <set>

#include <weir/warehouse.h>

#include "tests/oracle/recorded.h"
#include "tests/unit/latest/events.h"
#include "tests/unit/latest/rig.h"

namespace weir::test {
namespace {

using retailer::Settings;
using retailer::Source;

std::string final_revenue() {
  return recorded("mysql-retailer.truth").back()["revenue_by_day"].to_json();
}

/// Runs tests/oracle/warehouse/run on what was written to these topics, taken in step.
std::vector<Row> through_connect(TestDriver& driver, const Strings& topics,
                                 const Strings& mode = {}) {
  std::multimap<double, std::string> lines;
  for (const std::string& topic : topics) {
    const auto records = driver.read(Topic<Bytes, Bytes>{topic});
    double share = 0;
    for (const auto& record : records) {
      lines.emplace(
          share += 1 / static_cast<double>(records.size()),
          Row().set("topic", topic).set("key", record.key).set("value", record.value).to_json());
    }
  }
  const live::ScratchDir folder;
  live::Command command{WEIR_WAREHOUSE, folder.path() + "/records"};
  std::ofstream file(command.back());
  for (const auto& [share, line] : lines) file << line << '\n';
  file.close();
  command.insert(command.end(), mode.begin(), mode.end());
  live::Child child(command);
  EXPECT_EQ(child.wait(std::chrono::minutes(8)), 0) << child.errors();  // It may have to install.
  return json_lines(child.output());
}

/// As a sink that upserts and deletes would leave it, by `_key`.
std::map<std::string, Row> upserted(const std::vector<Row>& records) {
  std::map<std::string, Row> table;
  for (const Row& record : records) {
    const auto key = record.get<Row>("key").get<std::string>("_key");
    table.erase(key);
    if (record["value"].has_value()) table[key] = record.get<Row>("value");
  }
  return table;
}

TEST(Retailer, PrintsTheDatabasesRevenueUnderAHundredSeeds) {
  const std::string truth = final_revenue() + "\n";
  const live::Command run{WEIR_RETAILER, "--capture", capture_path("mysql-retailer")};
  const auto printed = [&](const Strings& flags) {
    live::Command command = run;
    command.insert(command.end(), flags.begin(), flags.end());
    return output_of(command);
  };
  for (int seed = 0; seed < 100; ++seed) {
    ASSERT_EQ(printed({"--seed", std::to_string(seed)}), truth) << seed;
  }
  for (const char* seed : {"1", "2", "3"}) {
    EXPECT_EQ(printed({"--seed", seed, "--multiset"}), truth);
    EXPECT_EQ(printed({"--seed", seed, "--source", "transactions"}), truth);
  }
  live::Child plain(run);
  ASSERT_EQ(plain.wait(), 0);
  EXPECT_TRUE(mentions(plain.errors(), {"Revenue is 15224.77", "A plain append", "channel"}));
}

TEST(Retailer, TheCurrentRowsAreTheDatabasesAsConnectReadsThem) {
  std::map<std::string, Row> truth;
  const auto key_of = [](const Row& row) {
    return "[" + row["order_id"].to_json() + "," + row["line_no"].to_json() + "]";
  };
  for (const Row& commit : recorded("mysql-retailer.truth")) {
    for (const Row& row : rows_in(commit, "removed", "shop.orders")) truth.erase(key_of(row));
    for (const Row& row : rows_in(commit, "written", "shop.orders")) truth[key_of(row)] = row;
  }
  const Settings settings;
  TestDriver driver(retailer::pipeline(settings), {.seed = 5, .steps_between_crashes = 200});
  driver.load_capture(capture_path("mysql-retailer"));
  std::map<std::string, Row> table = upserted(through_connect(driver, {settings.current}));

  ASSERT_EQ(table.size(), truth.size());
  for (const auto& [key, row] : truth) {
    for (const char* column : {"order_id", "line_no", "amount", "discount"}) {
      EXPECT_EQ(table[key].get<std::optional<Decimal>>(column),
                row.get<std::optional<Decimal>>(column));
    }
    for (const char* column : {"day", "channel"}) {
      EXPECT_EQ(table[key][column].to_string(), row[column].to_string()) << key;
    }
  }
  const auto news = driver.read(Topic<std::string, Row>{"weir.test.orders-schemas"});
  EXPECT_EQ((*news.back().value)["added"].to_json(), R"(["channel","discount"])");
}

TEST(Retailer, ConnectReadsEveryTypeOfColumn) {
  using namespace std::chrono_literals;
  const Instant moment = Date(2026y / 3 / 1) + 1us;
  Row row = line(1, std::nullopt, -1)
                .set("wide", Decimal("-12345678901234567890.123456789012"))
                .set("yes", true)
                .set("ratio", 0.25)
                .set("a \"b\"", "é\n")
                .set("at", moment)
                .set("tags", Strings{"x"});
  row.set_bytes("raw", "\xFF");
  Builder builder;
  write_current_rows(latest_per_key(builder.stream(kChanges), "lines", kLines),
                     {.topic = "out", .change_fields = true});
  TestDriver driver(builder.build());
  driver.write(kChanges, std::nullopt, changed(1, {}, row));
  EXPECT_EQ(through_connect(driver, {"out"}).at(0)["value"].to_json(),
            R"({"order_id":1,"day":"2026-02-28","amount":"-0.010000000",)"
            R"("wide":"-12345678901234567890.123456789012","yes":true,"ratio":0.25,)"
            R"("a \"b\"":"é\n","at":1772323200000001,"tags":"[\"x\"]","raw":"/w==",)"
            R"("_key":"[1,null]","_CHANGE_TYPE":"UPSERT","_CHANGE_SEQUENCE_NUMBER":)"
            R"("00000000000F423F/0000000000000005/0000000000000002/00064748462F8240"})");
}

TEST(Retailer, TheMergeReachesTheDatabasesRevenueFromRawRowsInAnyOrder) {
  const Settings settings;
  TestDriver driver(retailer::pipeline(settings));
  driver.load_capture(capture_path("mysql-retailer"));
  const std::vector<Row> batches = through_connect(driver, {settings.raw}, {"merge"});
  ASSERT_FALSE(batches.empty());
  EXPECT_EQ(batches.back()["revenue"].to_json(), final_revenue());
}

TEST(Retailer, TheMergeAppliesATruncate) {
  Builder builder;
  write_raw_changes(builder.stream(kChanges), kLines, "raw");
  TestDriver driver(builder.build());
  Change truncate = changed(100, {}, {});
  truncate.kind = ChangeKind::kTruncate;
  driver.write(kChanges, std::nullopt, truncate);
  for (std::int64_t order = 1; order < 100; ++order) {
    driver.write(kChanges, std::nullopt,
                 changed(static_cast<std::uint64_t>(order), {}, line(order, 1, 100)));
  }
  driver.write(kChanges, std::nullopt, changed(101, {}, line(1, 1, 250)));
  const std::vector<Row> batches = through_connect(driver, {"raw"}, {"merge"});
  ASSERT_FALSE(batches.empty());
  EXPECT_EQ(batches.back()["revenue"].to_json(), R"({"2026-03-01":"2.50"})");
}

TEST(Retailer, TheViewShowsOnlyStatesThatTheDatabaseHad) {
  Strings states;
  for (const Row& commit : recorded("mysql-retailer.truth")) {
    states.push_back(commit["revenue_by_day"].to_json());
  }
  const Settings settings{.source = Source::kTransactions};
  TestDriver driver(retailer::pipeline(settings), {.partitions = 1, .seed = 3});
  driver.load_capture(capture_path("mysql-retailer"));
  ASSERT_TRUE(succeeds(driver.finish()));

  auto state = states.begin();
  std::set<std::int64_t> cuts;
  for (const Row& batch : through_connect(driver, {settings.raw, settings.commits}, {"cut"})) {
    if (batch["cut"].is_null()) continue;
    cuts.insert(batch.get<std::int64_t>("cut"));
    state = std::find(state, states.end(), batch["revenue"].to_json());
    ASSERT_NE(state, states.end()) << batch;
  }
  EXPECT_EQ(*state, states.back());
  EXPECT_GT(cuts.size(), 5);
}

/// Carts that are opened, moved between orders and dropped, as entries and as they end up.
struct Carts {
  explicit Carts(std::mt19937_64& random) {
    for (std::int64_t time = 1; time <= 40; ++time) {
      const std::string cart = "cart#" + std::to_string(random() % 8);
      const std::uint64_t choice = random() % 8;
      if (choice == 0) {
        cells.erase(cart);
        entries.push_back(delete_family(cart, time));
        continue;
      }
      const std::string column = choice < 4 ? "store" : "order_id";
      cells[cart][column] = std::to_string(random() % 4);
      entries.push_back(set_cell(cart, time, column, cells[cart][column]));
    }
  }

  /// The join, done naively. Stores 0 and 1 have regions.
  std::map<std::string, std::string> facts(const std::vector<Row>& lines) {
    std::map<std::string, std::string> all;
    for (auto& [cart, columns] : cells) {
      int rows = 0;
      Decimal amount;
      for (const Row& row : lines) {
        if (row["order_id"].to_string() != columns["order_id"]) continue;
        ++rows;
        amount += row.get<Decimal>("amount");
      }
      const std::string& store = columns["store"];
      const std::string region = store == "0" || store == "1" ? "region " + store : "null";
      if (rows > 0) all[cart] = std::to_string(rows) + " " + amount.to_string() + " " + region;
    }
    return all;
  }

  std::map<std::string, std::map<std::string, std::string>> cells;
  std::vector<Row> entries;
};

TEST(Retailer, JoinsCartsToOrdersWhicheverComesFirst) {
  const Settings settings{.source = Source::kDatastream, .carts = "carts"};
  for (std::uint64_t seed = 0; seed < 25 && !HasFailure(); ++seed) {
    std::mt19937_64 random(seed);
    TestDriver driver(retailer::pipeline(settings), {.seed = seed, .steps_between_crashes = 80});
    for (const std::string store : {"0", "1"}) {
      driver.write(Topic<std::string, Row>{settings.stores}, store,
                   Row().set("region", "region " + store));
    }
    ASSERT_TRUE(succeeds(driver.run()));

    Carts carts(random);
    std::vector<std::pair<std::string, Row>> events;
    events.reserve(carts.entries.size());
    for (const Row& entry : carts.entries) events.emplace_back(settings.carts, entry);
    const LineHistory orders(random, {.changes = 30});
    std::int64_t place = 0;
    for (const Change& change : orders.changes) {
      if (!change.before.empty()) {
        events.emplace_back(settings.prefix, datastream_event("DELETE", ++place, change.before));
      }
      if (change.after.empty()) continue;
      events.emplace_back(settings.prefix, datastream_event("INSERT", ++place, change.after));
    }
    for (std::size_t left = events.size(); left > 0; left -= random() % 4 == 0 ? 0 : 1) {
      std::swap(events[left - 1], events[random() % left]);
      driver.write(Topic<Bytes, Row>{events[left - 1].first}, std::nullopt,
                   events[left - 1].second);
      (void)driver.step();
    }

    std::vector<Row> records;
    if (seed == 0) records = through_connect(driver, {settings.cart_facts});
    for (const auto& record : driver.read(Topic<Row, Row>{settings.cart_facts})) {
      records.push_back(Row().set("key", (*record.key)["payload"]));
      if (record.value) records.back().set("value", (*record.value)["payload"]);
    }
    std::map<std::string, std::string> facts;
    for (const auto& [cart, value] : upserted(records)) {
      const auto order = value.get<Row>("order");
      facts[cart] = order["rows"].to_string() + " " + order["amount"].to_string() + " " +
                    order["region"].to_string();
    }
    EXPECT_EQ(facts, carts.facts(orders.rows)) << seed;
  }
}

}  // namespace
}  // namespace weir::test
