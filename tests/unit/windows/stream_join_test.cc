// What Kafka Streams cannot be asked about. The rest is in tests/oracle/streams.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <weir/stream_join.h>

#include "tests/unit/windows/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr Topic<std::string, std::string> kLateRecords{"late"};

std::string joined(const std::string* left, const std::string* right) {
  if (right != nullptr && *right == "bad") throw BadRecord("no");
  return (left != nullptr ? *left : "-") + "/" + (right != nullptr ? *right : "-");
}

Result<Topology> outer(const JoinWindow& window) {
  Builder builder;
  const auto pairs =
      builder.stream(kIn).outer_join("join", builder.stream(kOther), &joined, window);
  pairs.to(kOut);
  pairs.late_left().merge(pairs.late_right()).to(kLateRecords);
  return builder.build();
}

TEST(StreamJoin, GoesThroughAFanOutInPiecesThatSurviveCrashes) {
  constexpr int kPartners = 1200;
  Builder builder;
  builder.stream(kIn)
      .flat_map([](const std::string& value) { return std::vector{value + "1", value + "2"}; })
      .outer_join("join", builder.stream(kOther), &joined, {.before = 700ms, .grace = 1s})
      .to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1, .seed = 1, .steps_between_crashes = 8});
  Strings expected(2 * kPartners);
  for (int partner = 0; partner < kPartners; ++partner) {
    driver.write(kOther, "k", std::to_string(partner), at(400 + (partner / 2)));
    expected[partner] = "x1/" + std::to_string(partner);
    expected[kPartners + partner] = "x2/" + std::to_string(partner);
  }
  ASSERT_TRUE(succeeds(driver.run()));
  driver.write(kIn, "k", "x", at(1000));
  EXPECT_EQ(values(driver), expected);
  EXPECT_GT(driver.restarts(), 0);
}

TEST(StreamJoin, BlamesOnlyTheResultThatFailsInLongWork) {
  TestDriver driver(outer({.before = 1ms, .after = 1ms}),
                    {.partitions = 1, .config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
  driver.write(kOther, "a", "bad", at(0));
  driver.write(kOther, "b", "good", at(0));
  driver.write(kOther, "c", "innocent", at(10));
  driver.write(kIn, "c", "partner", at(11));
  EXPECT_EQ(values(driver), (Strings{"-/good", "partner/innocent"}));
  EXPECT_EQ(pairs(driver, {"weir.test.dead-letters"}), Strings{"a=bad"});
}

TEST(StreamJoin, GivesLateRecordsStreamsOfTheirOwn) {
  TestDriver driver(outer({.before = 2ms, .after = 5ms, .grace = 10ms}), {.partitions = 1});
  driver.write(kIn, "a", "now", at(100));
  ASSERT_TRUE(succeeds(driver.run()));
  driver.lose_disk_and_restart();
  driver.write(kIn, "b", "left, late", at(84));
  driver.write(kIn, "b", "left, in time", at(85));
  driver.write(kOther, "c", "right, late", at(87));
  driver.write(kOther, "c", "right, in time", at(88));
  EXPECT_EQ(pairs(driver, kLateRecords), (Strings{"b=left, late", "c=right, late"}));
}

TEST(StreamJoin, ReleasesUnmatchedRecordsWhenIdle) {
  TestDriver driver(outer({.before = 1min, .after = 5min, .idle_timeout = 10s}), {.partitions = 1});
  const std::vector<Header> headers{{"trace", "7"}};
  driver.write_raw(kIn.name, {"a", "left", at(0), headers});
  driver.write(kOther, "b", "right", at(1));
  ASSERT_TRUE(succeeds(driver.advance(9s)));
  EXPECT_EQ(values(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(1s)));
  const auto released = driver.read(kOut);
  ASSERT_EQ(released.size(), 2);
  EXPECT_EQ(released[0].value, "left/-");
  EXPECT_EQ(released[0].headers.at(0).second, "7");
  EXPECT_EQ(released[1].value, "-/right");
}

TEST(StreamJoin, ForgetsOldRecordsInTheChangelogToo) {
  TestDriver driver(outer({.before = 5ms, .after = 5ms}), {.partitions = 1});
  for (int number = 0; number < 600; ++number) {
    driver.write(kIn, "hot", std::string(100, 'x'), at(number / 100));
    driver.write(kOther, std::to_string(number), "", at(number / 100));
  }
  Changelog changelog("join");
  EXPECT_GT(changelog.live_keys(driver), 1200);
  driver.write(kIn, "a", "", at(100));
  driver.write(kOther, "a", "", at(100));
  // Those two records, and the join's notes.
  EXPECT_EQ(changelog.live_keys(driver), 3);
}

TEST(StreamJoin, RefusesARecordTooLargeToKeepWithoutStopping) {
  TestDriver driver(outer({.before = 1ms, .after = 1ms}),
                    {.partitions = 1, .config = {.on_bad_record = BadRecordPolicy::kSkip}});
  driver.write(kIn, "a", "first", at(0));
  driver.write(kIn, std::string(600'000, 'k'), "would start a sweep", at(10));
  driver.write(kIn, "b", "does", at(10));
  EXPECT_EQ(values(driver), Strings{"first/-"});
}

TEST(StreamJoin, ReportsMistakes) {
  EXPECT_TRUE(fails_with(outer({.before = -1ms}), {"stream_join_test.cc", "before is -1 ms"}));

  Builder builder;
  const auto rekeyed = builder.stream(kOther).with_key([](const std::string& v) { return v; });
  builder.stream(kIn).outer_join("join", rekeyed, &joined).to(kOut);
  EXPECT_TRUE(fails_with(builder.build(), {"put key_by()"}));
}

/// Every record is kept and searched. Records must be within the grace.
class NaiveOuterJoin {
 public:
  explicit NaiveOuterJoin(const JoinWindow& window) : window_(window) {}

  Strings add(bool left, const std::string& key, const std::string& value, Timestamp time) {
    Strings results;
    latest_ = std::max(latest_, time);
    Seen added{left, key, value, time};
    for (Seen& seen : seen_) {
      if (seen.left == left || seen.key != key) continue;
      const Seen& l = left ? added : seen;
      const Seen& r = left ? seen : added;
      if (r.time < l.time - window_.before || r.time > l.time + window_.after) continue;
      results.push_back(l.value + "/" + r.value);
      seen.done = added.done = true;
    }
    // As in Kafka Streams, grace does not help a record whose reach has passed when it arrives.
    if (!added.done && time + reach(added) < latest_) results.push_back(alone(added));
    seen_.push_back(added);
    for (Seen& seen : seen_) {
      if (!seen.done && seen.time + reach(seen) + window_.grace < latest_) {
        results.push_back(alone(seen));
      }
    }
    std::ranges::sort(results);
    return results;
  }

 private:
  struct Seen {
    bool left;
    std::string key;
    std::string value;
    Timestamp time;
    bool done = false;
  };

  Duration reach(const Seen& seen) const { return seen.left ? window_.after : window_.before; }
  static std::string alone(Seen& seen) {
    seen.done = true;
    return seen.left ? seen.value + "/-" : "-/" + seen.value;
  }

  JoinWindow window_;
  Timestamp latest_{};
  std::vector<Seen> seen_;
};

// Long values make a key's records outgrow their shared entry.
TEST(StreamJoin, WhenPromptEmitsEachResultAsSoonAsANaiveJoinDoes) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    const auto up_to = [&](Duration most) { return Duration(random() % (most.count() + 1)); };
    const JoinWindow window{up_to(9ms), up_to(9ms), up_to(6ms), true};
    NaiveOuterJoin model(window);
    TestDriver driver(outer(window), {.partitions = 1});
    Timestamp clock = at(100);
    for (int number = 0; number < 80; ++number) {
      clock += up_to(2ms);
      const bool left = random() % 2 == 0;
      const std::string key(random() % 3, '\0');
      const std::string value = std::to_string(number) + std::string(random() % 700, '.');
      const Timestamp time = clock - up_to(window.grace);
      driver.write(left ? kIn : kOther, key, value, time);
      Strings results = values(driver);
      std::ranges::sort(results);
      ASSERT_EQ(results, model.add(left, key, value, time)) << seed << " " << number;
    }
  }
}

}  // namespace
}  // namespace weir::test
