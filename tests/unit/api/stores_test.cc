// Key-value stores with a time to live, and timers that belong to keys.

#include <chrono>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>

#include <weir/key_value_store.h>
#include <weir/timer_store.h>

#include "tests/unit/api/changelog.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

using Texts = KeyValueStore<std::string, std::string>;

/// Stores each value, and says what the key had before. A value "a..c" lists those keys instead.
class Rememberer : public Processor<std::string, std::string> {
 public:
  Rememberer(Context& context, const Texts& declared)
      : Processor(context), texts_(store(declared)) {}

  void process(const Text& record) override {
    std::string said;
    if (record.value == nullptr) {
      texts_.erase(*record.key);
    } else if (record.value->find("..") == 1) {
      texts_.scan_between(record.value->substr(0, 1), record.value->substr(3),
                          [&](const std::string& key, const std::string& /*value*/) {
                            said += key;
                            return true;
                          });
    } else {
      said = texts_.get(*record.key).value_or("nothing");
      texts_.put(*record.key, *record.value);
    }
    forward(record.with(record.key, &said));
  }

 private:
  Texts::Handle texts_;
};

Result<Topology> remembering(Texts texts) {
  Builder builder;
  builder.stream(kIn)
      .process<Rememberer>({.stores = {texts}},
                           [texts](Context& context) { return Rememberer(context, texts); })
      .to(kOut);
  return builder.build();
}

TEST(KeyValueStore, ScansRangesAndPrefixesInKeyOrder) {
  constexpr Texts kTexts{"texts"};
  TestDriver driver(remembering(kTexts), {.partitions = 1});
  for (const char* key : {"c", "ab", "b", "a", "d"}) driver.write(kIn, key, "v");
  driver.write(kIn, "b", std::nullopt);
  driver.write(kIn, "k", "a..d");
  EXPECT_EQ(values(driver).back(), "aabc");

  KeyRange prefix = KeyRange::with_prefix("a");
  prefix.descending = true;
  const auto found = driver.scan(kTexts, {.keys = prefix});
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].key + found[1].key, "aba");
}

TEST(TimeToLive, AgreesWithAModelDespiteCrashes) {
  constexpr Texts kTexts{.name = "texts", .ttl = {10ms}};
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    TestDriver driver(remembering(kTexts),
                      {.partitions = 1, .seed = seed, .steps_between_crashes = 15});
    std::mt19937_64 random(seed);
    std::map<std::string, std::pair<std::string, std::int64_t>> model;
    Strings expected;
    std::int64_t now = 0;
    for (int number = 0; number < 200; ++number) {
      now += static_cast<std::int64_t>(random() % 4);
      std::erase_if(model, [&](const auto& entry) { return entry.second.second + 10 <= now; });
      const std::string key = std::to_string(random() % 6);
      expected.push_back(model.contains(key) ? model[key].first : "nothing");
      model[key] = {std::to_string(number), now};
      driver.write(kIn, key, std::to_string(number), at(now));
    }
    EXPECT_EQ(values(driver), expected);
    EXPECT_EQ(driver.scan(kTexts).size(), model.size());
    EXPECT_EQ(Changelog("texts").live_keys(driver), 2 * model.size());  // Each has its index.
  }
}

TEST(TimeToLive, ByTheWallClockEmptiesAQuietStoreAndItsChangelog) {
  constexpr Texts kTexts{.name = "texts", .ttl = {1h, TimeDomain::kWallClock}};
  TestDriver driver(remembering(kTexts));
  for (int key = 0; key < 2000; ++key) driver.write(kIn, std::to_string(key), "v");
  ASSERT_TRUE(succeeds(driver.advance(59min)));
  EXPECT_EQ(driver.scan(kTexts).size(), 2000);
  driver.lose_disk_and_restart();
  ASSERT_TRUE(succeeds(driver.advance(1min)));
  EXPECT_EQ(driver.scan(kTexts).size(), 0);
  EXPECT_EQ(Changelog("texts").live_keys(driver), 0);
}

constexpr weir::TimerStore<std::string> kDeadlines{"deadlines", weir::TimeDomain::kWallClock};

class Unanswered : public weir::Processor<std::string, std::string> {
 public:
  using Processor::Processor;

  void process(const weir::Record<std::string, std::string>& record) override {
    if (record.key == nullptr) return context().count_drop("null key");
    if (record.value == nullptr) return deadlines_.cancel(*record.key);
    deadlines_.set(*record.key, record.time + std::chrono::minutes(10));
  }

 private:
  void on_due(const std::string& key, weir::Timestamp due) { forward(key, "unanswered", due); }

  weir::TimerStore<std::string>::Handle deadlines_ =
      store(kDeadlines, std::bind_front(&Unanswered::on_due, this));
};

Result<Topology> unanswered() {
  Builder builder;
  const auto questions = builder.stream(kIn);
  questions.process<Unanswered>({.stores = {kDeadlines}}).to(kOut);
  return builder.build();
}

TEST(TimerStore, FiresTheLastTimerOfEachKeyInTimeOrder) {
  TestDriver driver(unanswered(), {.partitions = 1});
  const Timestamp start = driver.now();
  for (const char* key : {"moved", "cancelled", "kept"}) driver.write(kIn, key, "?");
  driver.write(kIn, "moved", "?", start + 5min);
  driver.write(kIn, "cancelled", std::nullopt);
  driver.write(kIn, "early", "?", start - 1min);
  EXPECT_EQ(driver.get(kDeadlines, "moved"), (start + 15min).time_since_epoch().count());

  ASSERT_TRUE(succeeds(driver.advance(start + 9min - 1ms - driver.now())));
  EXPECT_EQ(pairs(driver), Strings{});
  driver.lose_disk_and_restart();
  ASSERT_TRUE(succeeds(driver.advance(1h)));
  EXPECT_EQ(pairs(driver), (Strings{"early=unanswered", "kept=unanswered", "moved=unanswered"}));
  EXPECT_EQ(Changelog("deadlines").live_keys(driver), 0);
}

TEST(TimerStore, ManyDueAtOnceEachFireOnceDespiteCrashes) {
  TestDriver driver(unanswered(), {.seed = 3, .steps_between_crashes = 12});
  std::multiset<std::string> expected;
  for (int key = 0; key < 3000; ++key) {
    driver.write(kIn, std::to_string(key), "?");
    expected.insert(std::to_string(key) + "=unanswered");
  }
  ASSERT_TRUE(succeeds(driver.advance(1h)));
  const Strings fired = pairs(driver);
  EXPECT_EQ(std::multiset(fired.begin(), fired.end()), expected);
  EXPECT_GT(driver.restarts(), 2);
}

}  // namespace
}  // namespace weir::test
