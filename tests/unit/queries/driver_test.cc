// Queries under the test driver, where nothing depends on timing. docs/queries.md quotes from here.
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <weir/builder.h>
#include <weir/query.h>
#include <weir/table.h>
#include <weir/testing/driver.h>

#include "tests/support/assertions.h"
#include "tests/unit/queries/words.h"

namespace weir::test {
namespace {

constexpr Topic<std::string, std::string> kWordsTopic{"words"};

constexpr weir::KeyValueStore<std::string, std::int64_t> kVisits{.name = "visits",
                                                                 .queryable = true};

TEST(DriverQueries, AreAsTheManualShows) {
  Builder builder;
  builder.stream(kWordsTopic).count(kVisits);
  TestDriver driver(builder.build());
  for (const char* page : {"eu/home", "eu/cart", "us/home", "eu/home"}) {
    driver.write(kWordsTopic, page, "");
  }
  ASSERT_TRUE(succeeds(driver.run()));
  const Queries queries = driver.queries();

  const auto home = queries.get(kVisits, "eu/home");  // An error, or an optional count.

  std::int64_t total = 0;
  const auto end = queries.scan(kVisits, {.keys = weir::KeyRange::with_prefix("eu/")},
                                [&](const auto& entry) { total += entry.value; });

  EXPECT_EQ(answer(home), 2);
  EXPECT_EQ(answer(end).resume, "");
  EXPECT_EQ(total, 3);
}

TEST(DriverQueries, WaitForAnOffsetAcrossRestarts) {
  TestDriver driver(words_topology(false));
  const Queries queries = driver.queries();
  driver.write_raw("words", {"a", "word"}, Partition{1});
  const ReadOptions written{.after = {.records = {{"words", {1}, {0}}}}};
  EXPECT_EQ(answer(queries.get(kUses, "word", written)), 1);
  driver.lose_disk_and_restart();
  EXPECT_EQ(answer(queries.get(kUses, "word", written)), 1);

  const auto early = queries.get(kUses, "word", {.after = {.records = {{"words", {1}, {1}}}}});
  EXPECT_EQ(fault_of(early), QueryFault::kTimedOut);
  EXPECT_TRUE(fails_with(early, {"not yet applied offset 1 of words, partition 1"}));
}

TEST(DriverQueries, NameEachMistake) {
  TestDriver driver(words_topology(true));
  driver.write(kWordsTopic, "a", "word");
  driver.write(kWordsTopic, "b", "word");
  ASSERT_TRUE(succeeds(driver.run()));
  const Queries queries = driver.queries();
  const auto refuses = [](const auto& result, std::string_view words) {
    EXPECT_EQ(fault_of(result), QueryFault::kInvalid) << words;
    EXPECT_TRUE(fails_with(result, {words}));
  };
  const auto get = [&](const ReadOptions& options) { return queries.get(kLatest, "a", options); };
  refuses(get({.during = {Timestamp(), Timestamp()}}), "no windows");
  refuses(queries.get(kVersions, "a", {.during = {Timestamp(), Timestamp()}}), "no windows");
  refuses(get({.as_of = Timestamp()}), "not a versioned store");
  refuses(get({.at = CommitNumber{1}}), "no database's transactions");
  refuses(get({.after = {.lsn = "0/1"}}), "wait for a Kafka offset");
  refuses(get({.after = {.lsn = "0/1", .gtid = "a:1"}}), "only one of");
  refuses(get({.after = {.records = {{"other", {0}, {0}}}}}), "topic 'other'");
  refuses(get({.after = {.records = {{"words", {3}, {0}}}}}), "partition 3");
  refuses(get({.after = {.records = {{"words", {0}, {-1}}}}}), "offset -1");
  refuses(queries.get(KeyValueStore<std::string, double>{"latest"}, "a"), "not of the types");

  const auto ignore = [](const auto& /*entry*/) {};
  const std::string token = answer(queries.scan(kLatest, {.limit = 1}, ignore)).resume;
  refuses(queries.scan(kUses, {.resume = token}, ignore), "another store");
  refuses(queries.scan(kLatest, {{.descending = true}, 0, token}, ignore), "other direction");
  refuses(queries.scan(kLatest, {.resume = "rubbish"}, ignore), "not one that a scan gave");
  refuses(queries.scan(kLatest, {.resume = "\x08\x02"}, ignore), "a newer Weir");
  refuses(queries.scan(kLatest, {.limit = -1}, ignore), "the limit is -1");
}

TEST(DriverQueries, AWatcherThatFallsOffTheJournalStartsAgain) {
  TestDriver driver(words_topology(false));
  std::vector<std::string> events;
  const auto follow = [&](const WatchEvent<std::string, std::string>& event) {
    if (event.reset) events.emplace_back("reset");
    if (!event.changes.empty()) events.push_back(event.changes[0].key);
    if (!event.synced) return true;
    const int keys = events.size() == 1 ? 1 : 12;
    for (int index = 0; index < keys && events.size() < 3; ++index) {
      driver.write(kWordsTopic, keys == 1 ? "small" : std::string(800'000, 'k'),
                   std::to_string(index));
      EXPECT_TRUE(succeeds(driver.run()));
    }
    return events.size() < 3;
  };
  EXPECT_TRUE(succeeds(driver.queries().watch(kLatest, {}, follow)));
  EXPECT_EQ(events, (std::vector<std::string>{"reset", "small", "reset"}));
}

}  // namespace
}  // namespace weir::test
