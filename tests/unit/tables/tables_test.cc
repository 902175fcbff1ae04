// Tables, their aggregates and versioned stores, where Kafka Streams cannot be asked. The rest is
// in tests/oracle/streams.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <weir/window.h>

#include "tests/unit/tables/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr History kVersions{"versions", 10ms};

/// Writes each record as a version and tells the outcome. The value "?" reads at its time instead.
class Historian : public Processor<std::string, std::string> {
 public:
  using Processor::Processor;

  void process(const Text& record) override {
    std::string said;
    if (record.value != nullptr && *record.value == "?") {
      const auto found = versions_.get(*record.key, record.time);
      said = found ? found->value : "nothing";
    } else if (record.value != nullptr && *record.value == "entries") {
      said = std::to_string(entries());
    } else {
      said =
          name_of(record.value != nullptr ? versions_.put(*record.key, *record.value, record.time)
                                          : versions_.erase(*record.key, record.time));
    }
    forward(record.with(record.key, &said));
  }

 private:
  static const char* name_of(VersionOutcome outcome) {
    if (outcome == VersionOutcome::kTooLate) return "too late";
    return outcome == VersionOutcome::kPast ? "past" : "latest";
  }

  int entries() {
    int count = 0;
    context().store(kVersions.name).scan({}, [&](Bytes, Bytes) { return ++count > 0; });
    return count;
  }

  History::Handle versions_ = store(kVersions);
};

Result<Topology> keeping_history() {
  Builder builder;
  builder.stream(kIn).process<Historian>({.stores = {kVersions}}).to(kOut);
  return builder.build();
}

/// Forgets nothing. Reads must be within the history.
class WholeHistory {
 public:
  std::string write(const std::string& key, const std::optional<std::string>& value, int time) {
    if (time < floor()) return "too late";
    latest_ = std::max(latest_, time);
    versions_[key][time] = value;
    return versions_[key].rbegin()->first == time ? "latest" : "past";
  }

  std::string read(const std::string& key, int time) {
    const auto after = versions_[key].upper_bound(time);
    return after == versions_[key].begin() ? "nothing"
                                           : std::prev(after)->second.value_or("nothing");
  }

  int floor() const { return latest_ - static_cast<int>(kVersions.history.count()); }

 private:
  std::map<std::string, std::map<int, std::optional<std::string>>> versions_;
  int latest_ = 0;
};

TEST(VersionedStore, AgreesWithAModelThatForgetsNothingDespiteCrashes) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    std::mt19937_64 random(seed);
    TestDriver driver(keeping_history(),
                      {.partitions = 1, .seed = seed, .steps_between_crashes = 10});
    WholeHistory model;
    Strings expected;
    for (int clock = 100; clock < 500; ++clock) {
      const std::string key(random() % 3, '\0');
      const int time = clock - static_cast<int>(random() % 16);
      if (random() % 2 == 0) {
        const int as_of = std::max(time, model.floor());
        driver.write(kIn, key, "?", at(as_of));
        expected.push_back(model.read(key, as_of));
      } else {
        const auto value = random() % 4 == 0 ? std::nullopt : std::optional(std::to_string(clock));
        driver.write(kIn, key, value, at(time));
        expected.push_back(model.write(key, value, time));
      }
    }
    ASSERT_EQ(values(driver), expected) << seed;
    EXPECT_GT(driver.restarts(), 0);
  }
}

TEST(VersionedStore, ShowsOnlyACurrentVersionBeyondItsHistory) {
  TestDriver driver(keeping_history(), {.partitions = 1});
  driver.write(kIn, "steady", "s", at(1));
  driver.write(kIn, "changing", "c1", at(1));
  driver.write(kIn, "changing", "c2", at(100));
  ASSERT_EQ(values(driver).size(), 3);
  driver.write(kIn, "steady", "?", at(50));
  driver.write(kIn, "changing", "?", at(89));
  driver.write(kIn, "changing", "?", at(90));
  EXPECT_EQ(values(driver), (Strings{"s", "nothing", "c1"}));

  EXPECT_EQ(driver.scan(kVersions, {.as_of = at(90)}).at(0).value, "c1");
  EXPECT_EQ(driver.get(kVersions, "changing"), "c2");
  EXPECT_THROW(driver.scan(kVersions, {.as_of = at(89)}), BadRecord);
}

TEST(VersionedStore, ErasesEndedVersionsAndDeletionsFromTheDiskAndTheChangelog) {
  constexpr int kKeys = 400;  // More than one call sweeps.
  TestDriver driver(keeping_history(), {.partitions = 1});
  for (int key = 0; key < kKeys; ++key) {
    driver.write(kIn, std::to_string(key), "old", at(1));
    driver.write(kIn, std::to_string(key), std::nullopt, at(2));
  }
  Changelog changelog("versions");
  EXPECT_GT(changelog.live_keys(driver), 2 * kKeys);

  // What is left is the one current version, and the start of the history.
  driver.write(kIn, "new", "stays", at(13));
  EXPECT_EQ(changelog.live_keys(driver), 2);
  driver.write(kIn, "", "entries");
  EXPECT_EQ(values(driver).back(), "2");
}

TEST(Table, CountsWhatItDrops) {
  Builder builder;
  builder.table(kIn, kVersions).to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1});
  driver.write(kIn, "a", "now", at(100));
  driver.write(kIn, std::nullopt, "no key", at(100));
  driver.write(kIn, "a", "too old", at(89));
  driver.write(kIn, "a", "past", at(90));
  EXPECT_EQ(values(driver), (Strings{"now", "past"}));
  EXPECT_EQ(driver.progress().counts.drops,
            (decltype(Counts::drops){{"late", 1}, {"null key", 1}}));
}

TEST(Table, MaterializesWhatAFilterAndAMapMakeOfIt) {
  constexpr RowStore kLoud{"loud"};
  Builder builder;
  builder.table(kIn, kVersions)
      .filter([](const std::string& value) { return value != "hidden"; })
      .map([](const std::string& value) { return value + "!"; })
      .materialize(kLoud);
  TestDriver driver(builder.build());
  driver.write(kIn, "a", "current", at(5));
  driver.write(kIn, "a", "past", at(4));
  driver.write(kIn, "b", "shown", at(5));
  driver.write(kIn, "b", "hidden", at(6));
  EXPECT_EQ(driver.get(kLoud, "a"), "current!");
  EXPECT_EQ(driver.get(kLoud, "b"), std::nullopt);
}

Result<Topology> counting_by_referent(const RowStore& rows) {
  Builder builder;
  builder.table(kIn, rows)
      .group_by("groups", referent)
      .aggregate(
          KeyValueStore<std::string, std::int64_t>{"sizes"},
          [](std::int64_t& size, const std::string&) { ++size; },
          [](std::int64_t& size, const std::string&) { --size; },
          {.erase_when = [](std::int64_t size) { return size == 0; }})
      .map([](std::int64_t size) { return std::to_string(size); })
      .to(kOut);
  return builder.build();
}

TEST(Table, RegroupsAsAModelDoesInAnyOrderOfDeliveryDespiteCrashes) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    std::mt19937_64 random(seed);
    TestDriver driver(counting_by_referent({"rows"}), {.seed = seed, .steps_between_crashes = 10});
    Rows rows;
    for (int update = 0; update < 150; ++update) {
      const std::string key = std::to_string(random() % 20);
      const auto value =
          random() % 4 == 0 ? std::nullopt : std::optional(std::to_string(random() % 12));
      driver.write(kIn, key, value);
      apply(rows, key, value);
    }
    std::map<std::string, int> sizes;
    Rows expected;
    for (const auto& [key, group] : rows) expected[group] = std::to_string(++sizes[group]);
    Rows seen;
    ASSERT_EQ(catch_up(seen, driver), expected) << seed;
    EXPECT_GT(driver.restarts(), 0);
  }
}

TEST(Table, AnExpiredRowLeavesItsGroupAndBothChangelogs) {
  TestDriver driver(counting_by_referent({"rows", {1min, TimeDomain::kWallClock}}));
  driver.write(kIn, "a", "group");
  ASSERT_TRUE(succeeds(driver.advance(30s)));
  driver.write(kIn, "b", "group");
  EXPECT_EQ(values(driver), (Strings{"1", "2"}));
  driver.lose_disk_and_restart();
  ASSERT_TRUE(succeeds(driver.advance(31s)));
  EXPECT_EQ(values(driver), Strings{"1"});
  ASSERT_TRUE(succeeds(driver.advance(30s)));
  EXPECT_EQ(values(driver), Strings{"-"});
  EXPECT_EQ(Changelog("rows").live_keys(driver), 0);
  EXPECT_EQ(Changelog("sizes").live_keys(driver), 0);
}

TEST(Table, ARowThatExpiresAsItIsWrittenAgainIsSubtractedOnce) {
  TestDriver driver(counting_by_referent({"rows", {10ms}}), {.partitions = 1});
  driver.write(kIn, "a", "group", at(1));
  driver.write(kIn, "a", "group", at(11));
  EXPECT_EQ(values(driver), (Strings{"1", "-", "1"}));
}

TEST(Table, ABadRecordLeavesItsRowAsItWas) {
  constexpr RowStore kTotal{"total"};
  Builder builder;
  builder.stream(kIn)
      .reduce(kTotal, [](std::string& total, const std::string& value) { total += value; })
      .map([](const std::string& total) {
        return total.ends_with('!') ? throw BadRecord("no") : total;
      })
      .to(kOut);
  TestDriver driver(builder.build(), {.config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
  for (const char* value : {"a", "!", "b"}) driver.write(kIn, "k", value);
  EXPECT_EQ(values(driver), (Strings{"a", "ab"}));
  EXPECT_EQ(pairs(driver, kDeadLetters), Strings{"k=!"});
}

TEST(Table, ReportsStoresThatWouldGiveWrongTotals) {
  Builder builder;
  const auto groups = builder.table(kIn, {"rows", {-1s}}).group_by("groups", referent);
  groups.count({"expiring", {1h}});
  groups.count(VersionedStore<std::string, std::int64_t>{"versioned", 1h});
  EXPECT_TRUE(fails_with(builder.build(), {"3 mistakes", "tables_test.cc", "'rows' is negative",
                                           "'expiring' could lose", "'versioned' could lose"}));
}

// A query would otherwise ask only the partition that the whole key hashes to.
TEST(Table, OfWindowsDoesNotClaimToBePartitionedByItsWholeKey) {
  Builder builder;
  const auto counts = builder.stream(kIn).window(Tumbling{1s}).count({"counts"});
  counts.on_close().to_table({"in-place"});
  counts.on_close().repartition("spread").to_table({"moved"});
  counts.late().to_table({"late"});
  const Topology topology = *builder.build();
  EXPECT_FALSE(topology.store("in-place")->keyed_by_record);
  EXPECT_TRUE(topology.store("moved")->keyed_by_record);
  EXPECT_TRUE(topology.store("late")->keyed_by_record);
}

TEST(Sink, SendsEachRecordToTheTopicAndPartitionThatItsCallbacksChoose) {
  const auto by_length = [](const Text& record, std::int32_t partitions) {
    return Partition{static_cast<std::int32_t>(record.value->size()) % partitions};
  };
  Builder builder;
  const auto input = builder.stream(kIn);
  input.to(kOut, {.partition = by_length});
  input.route([](const std::string& value) { return "by." + value; }, {.partition = by_length});
  TestDriver driver(builder.build(), {.config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
  driver.create_topic("by.two-parts", 2);
  driver.write(kIn, "k", "two-parts");
  driver.write(kIn, "k", "no such topic");

  const auto routed = driver.read(Topic<std::string, std::string>{"by.two-parts"});
  ASSERT_EQ(routed.size(), 1);
  EXPECT_EQ(routed[0].partition, Partition{1});
  const auto sent = driver.read(kOut);
  ASSERT_EQ(sent.size(), 1);
  EXPECT_EQ(sent[0].partition, Partition{0});
  EXPECT_EQ(pairs(driver, kDeadLetters), Strings{"k=no such topic"});
}

}  // namespace
}  // namespace weir::test
