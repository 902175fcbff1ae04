// The notifier against what the database held after each commit.
#include "examples/notifier/notifier.h"

#include <map>
#include <set>

#include "tests/oracle/recorded.h"

namespace weir::test {
namespace {

/// An order, and then its items in sorted order, all as JSON.
using Notice = Strings;

Notice notice_of(const Row& order, const std::vector<Row>& items) {
  Notice notice = {order.to_json()};
  for (const Row& item : items) notice.push_back(item.to_json());
  std::sort(notice.begin() + 1, notice.end());
  return notice;
}

Notice notice_of(const Row& notification) {
  return notice_of(notification.get<Row>("order"), notification.get<std::vector<Row>>("items"));
}

std::vector<Notice> notices_owed(const std::string& capture, const notifier::Settings& settings) {
  std::vector<Notice> owed;
  std::set<int> orders;
  std::map<int, Row> items;
  for (const Row& commit : recorded(capture + ".truth")) {
    for (const Row& key : rows_in(commit, "removed", settings.items()))
      items.erase(key.get<int>("id"));
    for (const Row& item : rows_in(commit, "written", settings.items()))
      items[item.get<int>("id")] = item;

    const auto what = commit.get<std::string>("what");
    for (const Row& order : rows_in(commit, "written", settings.orders())) {
      const int id = order.get<int>("id");
      if (!orders.insert(id).second || what == "snapshot" || what == "renumber") continue;
      std::vector<Row> its_items;
      for (const auto& [item_id, item] : items) {
        if (item.get<int>("order_id") == id) its_items.push_back(item);
      }
      owed.push_back(notice_of(order, its_items));
    }
  }
  return owed;
}

void expect_notices(const std::string& capture, const std::string& schema, std::uint64_t seeds) {
  notifier::Settings settings{.schema = schema};
  const std::vector<Notice> owed = notices_owed(capture, settings);
  ASSERT_GT(owed.size(), 100U);
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    settings.transactions.chunk_rows = std::vector<std::size_t>{1, 1000, 2}[seed % 3];
    Builder builder;
    notifier::notify_of_new_orders(builder, settings);
    TestDriver driver(builder.build(),
                      {.partitions = 1, .seed = seed, .steps_between_crashes = 25});
    driver.load_capture(capture_path(capture));
    ASSERT_TRUE(succeeds(driver.finish())) << "seed " << seed;
    EXPECT_GT(driver.restarts(), 0);

    std::vector<Notice> notices;
    for (const auto& record : driver.read(Topic<Row, Row>{settings.output})) {
      notices.push_back(notice_of(*record.value));
    }
    ASSERT_EQ(notices, owed) << "seed " << seed;
  }
}

TEST(Notifier, MatchesPostgres) { expect_notices("pg-shop", "public", 3); }
TEST(Notifier, MatchesMysql) { expect_notices("mysql-shop", "shop", 3); }
TEST(Notifier, MatchesPostgresThroughConnectorCrashes) {
  expect_notices("pg-crash-3.4", "public", 2);
}

TEST(Notifier, BothProgramsPrintEachOrderWhole) {
  const std::vector<Notice> owed = notices_owed("pg-shop", {});
  for (const char* program : {WEIR_BIN "/notifier", WEIR_BIN "/notifier-minimal"}) {
    std::multiset<Notice> printed;
    for (const Row& line :
         json_lines(output_of({program, "--capture", capture_path("pg-shop"), "--seed", "1"}))) {
      EXPECT_EQ(line.get<std::string>("topic"), "notifications");
      printed.insert(notice_of(Row::from_json(line.get<std::string>("payload"))));
    }
    EXPECT_EQ(printed, std::multiset<Notice>(owed.begin(), owed.end())) << program;
  }
}

TEST(Notifier, TheComparisonFindsPartialOrdersOnlyInThePlainConsumer) {
  const std::string report =
      output_of({WEIR_BIN "/notifier-compare", "--capture", capture_path("pg-shop")});
  const auto marks_of = [&](const std::string& name) {
    std::istringstream row(report.substr(report.find("\n  " + name) + 3 + name.size()));
    std::vector<std::size_t> marks(4);
    for (std::size_t& mark : marks) row >> mark;
    return marks;
  };
  const std::size_t orders = notices_owed("pg-shop", {}).size();
  EXPECT_EQ(marks_of("Weir"), (std::vector<std::size_t>{orders, 0, 0, 0}));
  const std::vector<std::size_t> plain = marks_of("plain consumer");
  EXPECT_EQ(plain[0] + plain[1], orders);
  EXPECT_GT(plain[0], 0U);
  EXPECT_GT(plain[1], 0U);
}

}  // namespace
}  // namespace weir::test
