// The code of the pages on tables, aggregation, windows, joins and time.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <weir/cogroup.h>
#include <weir/suppress.h>
#include <weir/table.h>
#include <weir/versioned_store.h>
#include <weir/window.h>

#include "tests/unit/api/helpers.h"

namespace pages {
namespace {

using namespace std::chrono_literals;
using std::int64_t;
using std::string;
using weir::test::at;
using weir::test::kOut;
using weir::test::pairs;
using weir::test::Strings;

constexpr weir::Topic<string, int64_t> kStockLevels{"stock-levels"};
constexpr weir::Topic<string, string> kReorders{"reorders"};
constexpr weir::KeyValueStore<string, int64_t> kStock{"stock"};

TEST(TablesPage, DeletesARowThatStopsPassingAFilter) {
  weir::Builder builder;
  builder.table(kStockLevels, kStock)
      .filter([](int64_t units) { return units < 10; })
      .map([](int64_t units) { return "order " + std::to_string(100 - units); })
      .to(kReorders);

  weir::TestDriver driver(builder.build());
  for (const int units : {50, 4, 100}) driver.write(kStockLevels, "tea", units);
  EXPECT_EQ(pairs(driver, kReorders), (Strings{"tea=order 96", "tea=-"}));
}

constexpr weir::Topic<string, int64_t> kPayments{"payments"};
constexpr weir::Topic<string, int64_t> kRefunds{"refunds"};
constexpr weir::KeyValueStore<string, int64_t> kLargest{"largest"};
constexpr weir::KeyValueStore<string, int64_t> kBalances{"balances"};

TEST(AggregationPage, CountsReducesAndCogroups) {
  weir::Builder builder;
  const auto payments = builder.stream(kPayments);
  payments.count({"payments-made"});
  payments.reduce(kLargest, [](int64_t& most, int64_t cents) { most = std::max(most, cents); });

  payments.cogroup<int64_t>([](int64_t& balance, int64_t cents) { balance += cents; })
      .with(builder.stream(kRefunds), [](int64_t& balance, int64_t cents) { balance -= cents; })
      .aggregate(kBalances, {.erase_when = [](int64_t balance) { return balance == 0; }});

  weir::TestDriver driver(builder.build());
  for (const int cents : {30, 70, 20}) driver.write(kPayments, "ann", cents);
  driver.write(kRefunds, "ann", 70);
  EXPECT_EQ(driver.get(weir::KeyValueStore<string, int64_t>{"payments-made"}, "ann"), 3);
  EXPECT_EQ(driver.get(kLargest, "ann"), 70);
  EXPECT_EQ(driver.get(kBalances, "ann"), 50);
  driver.write(kRefunds, "ann", 50);
  EXPECT_EQ(driver.get(kBalances, "ann"), std::nullopt);
}

constexpr weir::Topic<string, string> kCityOfUser{"city-of-user"};
constexpr weir::KeyValueStore<string, int64_t> kResidents{"residents"};

TEST(AggregationPage, MovesARowBetweenGroups) {
  weir::Builder builder;
  builder.table(kCityOfUser, {"users"})
      .group_by("by-city", [](const string& city) { return city; })
      .count(kResidents);

  weir::TestDriver driver(builder.build());
  driver.write(kCityOfUser, "ann", "Oslo");
  driver.write(kCityOfUser, "ann", "Rome");
  EXPECT_EQ(driver.get(kResidents, "Oslo"), 0);
  EXPECT_EQ(driver.get(kResidents, "Rome"), 1);
}

constexpr weir::WindowStore<string, int64_t> kPaid{.name = "paid", .retention = 24h};
constexpr weir::Topic<weir::Windowed<string>, int64_t> kPerMinute{"paid.per-minute"};
constexpr weir::Topic<string, int64_t> kTooLate{"paid.too-late"};

TEST(WindowsPage, EmitsOnCloseAndSetsLateRecordsAside) {
  weir::Builder builder;
  const auto paid = builder.stream(kPayments)
                        .window(weir::Tumbling{.size = 1min, .grace = 10s, .idle_timeout = 30s})
                        .aggregate(kPaid, [](int64_t& sum, int64_t cents) { sum += cents; });
  paid.on_close().to(kPerMinute);
  paid.late().to(kTooLate);

  weir::TestDriver driver(builder.build());
  for (const int time : {1, 69'999, 2, 70'000, 3}) driver.write(kPayments, "ann", time, at(time));
  EXPECT_EQ(driver.read(kPerMinute).at(0).value, 1 + 2);
  EXPECT_EQ(driver.read(kTooLate).at(0).value, 3);
}

constexpr weir::SessionStore<string, int64_t> kVisits{"visits"};

TEST(WindowsPage, MergesSessionsAndSuppresses) {
  weir::Builder builder;
  const auto add = [](int64_t& sum, int64_t cents) { sum += cents; };
  const auto visits =
      builder.stream(kPayments).window(weir::Session{.gap = 30min}).aggregate(kVisits, add, add);

  visits.filter([](int64_t sum) { return sum >= 10'000; })
      .suppress("large-visits", weir::UntilWindowCloses{})
      .to({"visits.large"});

  builder.table(kStockLevels, kStock)
      .suppress("calmed", weir::UntilTimeLimit{.limit = 1min, .idle_timeout = 5s})
      .to({"stock.calmed"});

  weir::TestDriver driver(builder.build());
  for (const int time : {1, 2, 3'600'000}) {
    driver.write(kPayments, "ann", 10'000, at(time));
    driver.write(kStockLevels, "tea", time, at(std::min(time, 2)));
  }
  ASSERT_TRUE(weir::test::succeeds(driver.advance(5s)));
  EXPECT_EQ(driver.read(decltype(kPerMinute){"visits.large"}).at(0).value, 20'000);
  EXPECT_EQ(driver.read(decltype(kStockLevels){"stock.calmed"}).at(0).value, 3'600'000);
}

constexpr weir::Topic<string, int64_t> kUnitsSold{"units-sold"};
constexpr weir::Topic<string, int64_t> kPriceChanges{"price-changes"};
constexpr weir::Topic<string, int64_t> kTakings{"takings"};
constexpr weir::VersionedStore<string, int64_t> kPrices{.name = "prices", .history = 24h};

TEST(JoinsPage, UsesThePriceOfTheTime) {
  weir::Builder builder;
  const auto prices = builder.table(kPriceChanges, kPrices);

  builder.stream(kUnitsSold)
      .join("priced", prices, [](int64_t units, int64_t price) { return units * price; },
            {.grace = 5s, .idle_timeout = 10s})
      .to(kTakings);

  weir::TestDriver driver(builder.build());
  driver.write(kUnitsSold, "tea", 2, at(10));
  ASSERT_TRUE(weir::test::succeeds(driver.run()));
  driver.write(kPriceChanges, "tea", 300, at(1));
  driver.write(kPriceChanges, "tea", 400, at(11));
  ASSERT_TRUE(weir::test::succeeds(driver.advance(10s)));
  EXPECT_EQ(driver.read(kTakings).at(0).value, 600);
}

constexpr weir::Topic<string, string> kCountryOfCity{"country-of-city"};
constexpr weir::Topic<string, string> kAddresses{"addresses"};

TEST(JoinsPage, FollowsAForeignKey) {
  weir::Builder builder;
  const auto city_of = [](const string& city) { return city; };
  const auto address = [](const string& city, const string* country) {
    return country != nullptr ? city + ", " + *country : city;
  };
  builder.table(kCityOfUser, {"users"})
      .left_join_by("addresses", builder.table(kCountryOfCity, {"cities"}), city_of, address)
      .to(kAddresses);

  weir::TestDriver driver(builder.build());
  driver.write(kCityOfUser, "ann", "Oslo");
  EXPECT_EQ(pairs(driver, kAddresses), Strings{"ann=Oslo"});
  driver.write(kCountryOfCity, "Oslo", "Norway");
  EXPECT_EQ(pairs(driver, kAddresses), Strings{"ann=Oslo, Norway"});
}

TEST(JoinsPage, LooksUpAGlobalTable) {
  constexpr auto kCheckIns = weir::test::kIn;
  weir::Builder builder;
  builder.stream(kCheckIns)
      .join_by(
          "country", builder.global_table(kCountryOfCity), [](const string& city) { return city; },
          [](const string& /*city*/, const string& country) { return country; })
      .to(kOut);

  weir::TestDriver driver(builder.build());
  driver.write(kCountryOfCity, "Oslo", "Norway");
  driver.write(kCheckIns, "ann", "Oslo");
  EXPECT_EQ(pairs(driver), Strings{"ann=Norway"});
}

TEST(TimePage, TakesATimeFromTheValue) {
  constexpr weir::Topic<string, int64_t> kHeartbeats{"heartbeats"};
  weir::Builder builder;
  const auto sent_at = [](const weir::Record<string, int64_t>& record) {
    return record.value != nullptr ? weir::Timestamp(weir::Duration(*record.value)) : record.time;
  };
  const auto heartbeats = builder.stream(kHeartbeats, {.time_of = sent_at});
  heartbeats.to({"timed"});

  weir::TestDriver driver(builder.build());
  driver.write(kHeartbeats, "k", 42, at(7));
  driver.write(kHeartbeats, "k", std::nullopt, at(8));
  const auto timed = driver.read(decltype(kHeartbeats){"timed"});
  EXPECT_EQ(timed.at(0).time, at(42));
  EXPECT_EQ(timed.at(1).time, at(8));
}

}  // namespace
}  // namespace pages
