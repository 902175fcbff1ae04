// Effects and sinks under seeded crashes, against targets that fail at random too.
#include <map>
#include <random>
#include <set>

#include <weir/debezium.h>
#include <weir/effect.h>

#include "tests/unit/api/helpers.h"
#include "tests/unit/exits/model_target.h"

namespace weir::test {
namespace {

/// Takes numbers by key, drops repeats by idempotency key, and always refuses multiples of seven.
struct Receiver {
  std::mt19937_64 random;
  std::map<std::string, std::vector<std::int64_t>> taken{};
  std::map<std::string, std::int64_t> by_idempotency_key{};
  std::int64_t repeats = 0;

  void receive(const Record<std::string, std::int64_t>& record, const Attempt& attempt) {
    if (random() % 5 == 0) throw TryAgain("busy");
    if (*record.value % 7 == 0) throw std::runtime_error("a multiple of seven");
    const auto [known, fresh] = by_idempotency_key.emplace(attempt.idempotency_key, *record.value);
    EXPECT_EQ(known->second, *record.value);
    if (fresh) taken[*record.key].push_back(*record.value);
    repeats += fresh ? 0 : 1;
  }
};

TEST(ExitsSimulation, EachRecordTakesEffectInOrderOrIsDeadLetteredOnce) {
  constexpr Topic<std::string, std::int64_t> kNumbers{"numbers"};
  std::int64_t repeats = 0;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    SCOPED_TRACE(seed);
    Receiver receiver{std::mt19937_64(seed)};
    const auto call = [&](const Record<std::string, std::int64_t>& record, const Attempt& attempt) {
      receiver.receive(record, attempt);
    };
    const EffectOptions options{.max_in_flight = 3, .max_waiting = seed * 2, .max_failures = 2};
    Builder builder;
    effect(builder.stream(kNumbers), "call", call, options);
    TestDriver driver(builder.build(), {.seed = seed, .steps_between_crashes = 12});

    std::map<std::string, std::vector<std::int64_t>> expected;
    std::multiset<std::int64_t> refused;
    for (std::int64_t number = 1; number <= 60; ++number) {
      const std::string key = std::to_string(receiver.random() % 8);
      driver.write(kNumbers, key, number);
      if (number % 7 == 0) {
        refused.insert(number);
      } else {
        expected[key].push_back(number);
      }
      if (number % 25 == 0) {
        ASSERT_TRUE(succeeds(driver.run()));
        driver.lose_disk_and_restart();
      }
    }
    ASSERT_TRUE(succeeds(driver.finish()));
    EXPECT_EQ(receiver.taken, expected);
    std::multiset<std::int64_t> letters;
    for (const auto& letter :
         driver.read(Topic<std::string, std::int64_t>{"weir.test.call-dead-letters"})) {
      letters.insert(*letter.value);
    }
    EXPECT_EQ(letters, refused);
    repeats += receiver.repeats;
  }
  EXPECT_GT(repeats, 0) << "no crash fell between a call and its commit";
}

TEST(ExitsSimulation, ATargetGetsEachTransactionWholeOnceAndInOrder) {
  constexpr Topic<std::string, TransactionChunk> kChunks{"chunks"};
  std::int64_t wasted_writes = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    ModelTarget target;
    target.at = [&](std::string_view moment) {
      if (random() % (moment == "write" ? 25 : 6) == 0) throw TryAgain("the line went dead");
    };
    Builder builder;
    const auto chunks =
        Debezium(builder, {.prefix = "shop"}).transactions("txns", {.chunk_rows = 4 + seed * 3});
    chunks.to(kChunks);
    to_sink(chunks, "model", target.factory(), {.batch_bytes = seed % 2 == 0 ? 1U : 20'000U});
    TestDriver driver(builder.build(),
                      {.partitions = 1, .seed = seed, .steps_between_crashes = 25});
    driver.load_capture(WEIR_CAPTURES "/pg-edges.jsonl.zst");
    ASSERT_TRUE(succeeds(driver.finish()));

    std::vector<TransactionChunk> assembled;
    for (const auto& record : driver.read(kChunks)) assembled.push_back(*record.value);
    EXPECT_EQ(std::ranges::count_if(assembled, &TransactionChunk::last), 13);
    EXPECT_TRUE(target.log == assembled);
    EXPECT_FALSE(target.was_torn);
    wasted_writes += target.writes - std::ssize(target.log);
  }
  EXPECT_GT(wasted_writes, 0);
}

}  // namespace
}  // namespace weir::test
