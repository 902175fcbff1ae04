// Plain topologies on several instances, under faults that one seed picks. The driver itself checks
// the chain of offsets, the disks and the memory; these check the output against naive models.

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include <weir/stream_join.h>

#include "api/testing/disk_audit.h"
#include "api/testing/offset_audit.h"
#include "tests/simulation/seeds.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Number = std::int64_t;

constexpr Number kRecords = 90;
constexpr Topic<Number, Number> kNumbers{"numbers"};
constexpr Topic<Number, Number> kMore{"more"};
constexpr Topic<Number, Number> kCopies{"copies"};
constexpr Topic<Number, std::string> kResults{"results"};
constexpr KeyValueStore<Number, Number> kSums{"sums"};

bool is_poison(Number number) { return number % 17 == 0; }

/// Forwards "N SUM", where SUM is the key's total so far. A wrong state shows in the next record.
class Summer : public Processor<Number, Number, Number, std::string> {
 public:
  using Processor::Processor;

  void process(const Record<Number, Number>& record) override {
    const Number sum = sums_.get(*record.key).value_or(0) + *record.value;
    sums_.put(*record.key, sum);
    if (is_poison(*record.value)) throw std::runtime_error("poison");
    const std::string text = std::to_string(*record.value) + " " + std::to_string(sum);
    forward(record.with(record.key, &text));
  }

 private:
  KeyValueStore<Number, Number>::Handle sums_ = store(kSums);
};

/// With `merged`, both topics are in one stage, and so the stage of `numbers` has another name.
Result<Topology> sums_by_remainder(bool merged = false) {
  Builder builder;
  const auto numbers = builder.stream(kNumbers);
  const auto more = builder.stream(kMore);
  if (merged) {
    more.merge(numbers).to(kCopies);
  } else {
    numbers.to(kCopies);
    more.to(kCopies);
  }
  numbers.key_by("by-remainder", [](Number number) { return number % 7; })
      .process<Summer>({.stores = {kSums}})
      .to(kResults);
  return builder.build();
}

void write_numbers(Trial& trial, Number first, Number last) {
  for (Number number = first; number <= last; ++number) {
    trial.driver.write(kNumbers, number % 5, number);
    trial.pause();
  }
}

void expect_copied_once_in_order(TestDriver& driver) {
  std::map<Number, std::vector<Number>> expected;
  for (Number number = 1; number <= kRecords; ++number) expected[number % 5].push_back(number);
  std::map<Number, std::vector<Number>> copied;
  for (const auto& record : driver.read(kCopies)) copied[*record.key].push_back(*record.value);
  EXPECT_EQ(copied, expected);
}

/// Each number is summed or dead-lettered, and only one of those, once.
void expect_summed_or_dead_lettered(TestDriver& driver) {
  std::map<Number, Number> sums;
  std::multiset<Number> seen;
  for (const auto& record : driver.read(kResults)) {
    const Number number = std::stoll(*record.value);
    EXPECT_EQ(*record.value,
              std::to_string(number) + " " + std::to_string(sums[number % 7] += number));
    EXPECT_FALSE(is_poison(number));
    seen.insert(number);
  }
  for (const auto& letter : driver.read(Topic<Number, Number>{"weir.test.dead-letters"})) {
    EXPECT_TRUE(is_poison(*letter.value));
    seen.insert(*letter.value);
  }
  for (Number number = 1; number <= kRecords; ++number) EXPECT_EQ(seen.count(number), 1) << number;
  for (const auto& [key, sum] : sums) EXPECT_EQ(driver.get(kSums, key), sum);
}

Config dead_lettering() { return {.on_bad_record = BadRecordPolicy::kDeadLetter}; }

TEST(Simulation, EveryRecordIsProcessedOrDeadLetteredExactlyOnce) {
  for_each_seed([](std::uint64_t seed) {
    Trial trial({seed}, sums_by_remainder(), dead_lettering());
    write_numbers(trial, 1, kRecords);
    EXPECT_TRUE(succeeds(trial.driver.run()));
    expect_copied_once_in_order(trial.driver);
    expect_summed_or_dead_lettered(trial.driver);
    return trial.driver.faults();
  });
}

TEST(Simulation, ARollingUpgradeThatRegroupsStagesRepeatsNothing) {
  for_each_seed([](std::uint64_t seed) {
    const bool merges = seed % 2 == 0;
    Trial trial({seed}, sums_by_remainder(!merges), dead_lettering());
    write_numbers(trial, 1, 5);
    EXPECT_TRUE(succeeds(trial.driver.run()));
    trial.driver.upgrade(sums_by_remainder(merges));
    write_numbers(trial, 6, kRecords);
    EXPECT_TRUE(succeeds(trial.driver.run()));
    expect_copied_once_in_order(trial.driver);
    expect_summed_or_dead_lettered(trial.driver);
    EXPECT_GE(trial.driver.restarts(), 3);
    return trial.driver.faults();
  });
}

Result<Topology> windowed_join() {
  Builder builder;
  const auto by_remainder = [](Number number) { return number % 19; };
  builder.stream(kNumbers)
      .key_by("left", by_remainder)
      .left_join("near", builder.stream(kMore).key_by("right", by_remainder),
                 [](Number left, const Number* right) {
                   return std::to_string(left) + "+" + (right ? std::to_string(*right) : "none");
                 },
                 {.before = 2s, .after = 5s, .grace = 1h, .idle_timeout = 2h})
      .to(kResults);
  return builder.build();
}

TEST(Simulation, AWindowedJoinGivesEachPairAndEachLonerOnce) {
  for_each_seed([](std::uint64_t seed) {
    Trial trial({seed}, windowed_join());
    const Timestamp start = trial.driver.now();
    std::map<Number, Timestamp> lefts;
    std::map<Number, Timestamp> rights;
    for (Number number = 0; number < 50; ++number) {
      const bool left = trial.below(2) == 0;
      // No window has ended when its record comes, which would have it emitted alone at once.
      const Timestamp time = start + std::chrono::seconds(trial.below(6));
      (left ? lefts : rights)[number] = time;
      trial.driver.write(left ? kNumbers : kMore, number, number, time);
      trial.pause();
    }
    EXPECT_TRUE(succeeds(trial.driver.finish()));

    std::multiset<std::string> expected;
    for (const auto& [left, time] : lefts) {
      const std::size_t before = expected.size();
      for (const auto& [right, other] : rights) {
        if (left % 19 != right % 19 || other < time - 2s) continue;
        expected.insert(std::to_string(left) + "+" + std::to_string(right));
      }
      if (expected.size() == before) expected.insert(std::to_string(left) + "+none");
    }
    std::multiset<std::string> joined;
    for (const auto& record : trial.driver.read(kResults)) joined.insert(*record.value);
    EXPECT_EQ(joined, expected);
    return trial.driver.faults();
  });
}

TEST(Simulation, ASeedReplaysExactly) {
  const auto history = [](std::uint64_t seed) {
    Trial trial({seed}, sums_by_remainder(), dead_lettering());
    write_numbers(trial, 1, 40);
    std::vector<std::tuple<std::string, Offset>> records;
    for (const auto& record : trial.driver.read(kResults))
      records.emplace_back(*record.value, record.offset);
    return std::tuple(records, trial.driver.faults(), trial.driver.now());
  };
  EXPECT_TRUE(history(7) == history(7));
  EXPECT_FALSE(history(7) == history(8));
}

TEST(SimulationChecks, NoticeAnOperatorThatHoardsAndNameTheSeed) {
  class Hoarder : public Processor<Number, Number> {
   public:
    using Processor::Processor;
    void process(const Record<Number, Number>& /*record*/) override { before_commit(); }
    void before_commit() override { context().set_buffered_bytes(std::size_t{1} << 30U); }
  };
  Builder builder;
  builder.stream(kNumbers).process<Hoarder>().to(kCopies);
  TestDriver driver(builder.build(), {.simulation = Simulation{.seed = 5}});
  driver.write(kNumbers, 1, 1);
  EXPECT_TRUE(fails_with(driver.run(), {"seed 5", "over its budget"}));
}

TEST(SimulationChecks, NoticeWorkThatOverlapsOrLeavesAGap) {
  const TopicPartition input{"in", {0}};
  const auto second_starts_at = [&](std::int64_t offset) {
    harness::OffsetAudit audit;
    audit.on_read("first", input, {0});
    audit.on_read("second", input, {offset});
    audit.on_commit("first", {{input, {{10}}}});
    audit.on_commit("second", {{input, {{20}}}});
    return audit.verdict();
  };
  EXPECT_TRUE(succeeds(second_starts_at(10)));
  EXPECT_TRUE(fails_with(second_starts_at(9), {"processed twice", "topic in"}));
  EXPECT_TRUE(fails_with(second_starts_at(11), {"vanished", "topic in"}));
}

TEST(SimulationChecks, NoticeADiskThatHoldsUncommittedDataOrWasWiped) {
  harness::World world(*sums_by_remainder(), {.config = {.app_id = "app"}});
  world.cluster.ensure_topic("weir.app.changelog.sums", 1);
  world.cluster.append({"weir.app.changelog.sums", {0}}, {"key", "committed"});
  const auto disk = state::make_memory_disk();
  const auto local = *state::LocalState::open(*disk);
  const auto copy = local->try_lease({"sums", {0}});
  const auto write = [&](Bytes value) {
    const auto batch = disk->batch();
    copy->stage(*batch, {"key", value});
    copy->advance(*batch, {.next = {1}});
    batch->apply();
  };

  harness::DiskAudit audit(world);
  write("committed");
  EXPECT_TRUE(succeeds(audit.check("one", *disk)));
  write("aborted");
  EXPECT_TRUE(fails_with(audit.check("one", *disk), {"store sums", "not what had been committed"}));
  audit.on_crash("one", *disk);
  copy->wipe();
  EXPECT_TRUE(fails_with(audit.check("one", *disk), {"wiped after a crash"}));
}

}  // namespace
}  // namespace weir::test
