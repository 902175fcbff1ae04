#include <map>
#include <set>
#include <stdexcept>

#include <weir/debezium.h>
#include <weir/effect.h>
#include <weir/headers.h>

#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr Topic<std::string, std::string> kFailedCalls{"weir.test.call-dead-letters"};

/// Copies the input to kOut, and has the effect "call" on it too.
template <class F>
Result<Topology> calling(F call, const EffectOptions& options = {}) {
  Builder builder;
  const auto input = builder.stream(kIn);
  input.to(kOut);
  effect(input, "call", std::move(call), options);
  return builder.build();
}

using ValueCall = std::function<Status(const std::string&, const Attempt&)>;

/// Notes each value that it is called for, and fails for those that start with '!'.
ValueCall noting(Strings& calls) {
  return [&calls](const std::string& value, const Attempt& /*attempt*/) -> Status {
    calls.push_back(value);
    if (value.starts_with('!')) return Error{"it will not take " + value};
    return {};
  };
}

std::string header_of(const Written<std::string, std::string>& record, std::string_view name) {
  std::string found = "no header";
  for (const auto& [each, value] : record.headers) {
    if (each == name) found = value.value_or("null");
  }
  return found;
}

std::string all_notes(const TestDriver& driver) {
  std::string notes;
  for (const TaskProgress& task : driver.progress().tasks) {
    for (const std::string& note : task.notes) notes += note + "\n";
  }
  return notes;
}

TEST(Effect, IsNotCalledForWhatIsNeverCommitted) {
  Strings calls;
  Builder builder;
  const auto input = builder.stream(kIn);
  effect(input, "call", noting(calls));
  input.map([](const std::string& value) { return value == "bad" ? throw BadRecord("no") : value; })
      .to(kOut);
  TestDriver driver(builder.build(), {.config = {.on_bad_record = BadRecordPolicy::kSkip}});
  for (const char* value : {"one", "bad", "two"}) driver.write(kIn, "k", value);
  ASSERT_TRUE(succeeds(driver.run()));
  EXPECT_EQ(calls, (Strings{"one", "two"}));
}

TEST(Effect, ARecordFormIsShownKeysHeadersAndTombstones) {
  Strings calls;
  TestDriver driver(
      calling([&](const Text& record, const Attempt& attempt) {
        const Header* header = find_header(record.headers, "h");
        calls.push_back(
            (record.key ? *record.key : "-") + "=" + (record.value ? *record.value : "-") +
            (header == nullptr ? "" : " " + std::string(header->value.value_or("null"))) + " " +
            std::to_string(record.time.time_since_epoch().count()) + " " +
            std::to_string(attempt.number));
      }),
      {.partitions = 1});
  const std::vector<Header> headers = {{"h", "v"}, {"h", std::nullopt}};
  driver.write_raw(
      "in", {.key = "", .value = "\xff", .time = at(5), .headers = Headers(headers).first(1)});
  driver.write_raw("in", {.key = "", .time = at(6), .headers = headers});
  ASSERT_TRUE(succeeds(driver.run()));
  driver.write_raw("in", {.value = "", .time = at(7)});
  ASSERT_TRUE(succeeds(driver.run()));
  EXPECT_EQ(calls, (Strings{"=\xff v 5 1", "=- null 6 1", "-= 7 1"}));
}

TEST(Effect, AValueFormDropsAndCountsTombstones) {
  Strings calls;
  TestDriver driver(calling(noting(calls)));
  driver.write(kIn, "k", std::nullopt);
  ASSERT_TRUE(succeeds(driver.run()));
  EXPECT_EQ(calls, Strings());
  EXPECT_EQ(driver.progress().counts.drops.at("null value"), 1);
}

TEST(Effect, BacksOffAndThenDeadLetters) {
  std::vector<Timestamp> times;
  std::set<std::string> keys;
  const TestDriver* clock = nullptr;
  TestDriver driver(calling(
      [&](const std::string& /*value*/, const Attempt& attempt) {
        times.push_back(clock->now());
        keys.emplace(attempt.idempotency_key);
        EXPECT_EQ(attempt.number, std::ssize(times));
        throw std::runtime_error("no luck");
      },
      {.max_failures = 5, .first_backoff = 1s, .longest_backoff = 4s}));
  clock = &driver;
  driver.write(kIn, "k", "v");
  for (int tick = 0; tick < 120; ++tick) ASSERT_TRUE(succeeds(driver.advance(100ms)));

  ASSERT_EQ(times.size(), 5U);
  const std::vector<Duration> longest = {1s, 2s, 4s, 4s};
  for (std::size_t i = 0; i < longest.size(); ++i) {
    EXPECT_GE(times[i + 1] - times[i], longest[i] * 3 / 4);
    EXPECT_LE(times[i + 1] - times[i], longest[i] + 100ms);
  }
  const auto letters = driver.read(kFailedCalls);
  ASSERT_EQ(letters.size(), 1U);
  EXPECT_EQ(letters[0].key, "k");
  EXPECT_EQ(letters[0].value, "v");
  EXPECT_EQ(header_of(letters[0], "weir.error.reason"), "no luck");
  EXPECT_EQ(header_of(letters[0], "weir.error.topic"), "weir.test.repartition.call");
  EXPECT_EQ(keys, std::set{header_of(letters[0], "weir.idempotency.key")});
}

TEST(Effect, FailuresAreStillCountedAfterARestart) {
  Strings calls;
  TestDriver driver(calling(noting(calls), {.max_failures = 3}));
  driver.write(kIn, "k", "!");
  for (int restart = 0; restart < 5; ++restart) {
    ASSERT_TRUE(succeeds(driver.run()));
    driver.lose_disk_and_restart();
  }
  EXPECT_EQ(calls.size(), 3U);
  EXPECT_EQ(pairs(driver, kFailedCalls), Strings{"k=!"});
}

TEST(Effect, AStuckKeyHoldsUpOnlyItself) {
  Strings calls;
  TestDriver driver(calling(noting(calls), {.max_in_flight = 1, .max_failures = 2}),
                    {.partitions = 1});
  driver.write(kIn, "a", "!a1");
  driver.write(kIn, "a", "a2");
  driver.write(kIn, "b", "b1");
  ASSERT_TRUE(succeeds(driver.run()));
  EXPECT_EQ(calls, (Strings{"!a1", "b1"}));
  EXPECT_TRUE(mentions(all_notes(driver), {"effect call is retrying 1 of 2", "will not take !a1"}));
  ASSERT_TRUE(succeeds(driver.finish()));
  EXPECT_EQ(calls, (Strings{"!a1", "b1", "!a1", "a2"}));
  EXPECT_EQ(all_notes(driver), "");
}

TEST(Effect, AnOutageFillsOnlyItsOwnStageAndLosesNothing) {
  for (const EffectOptions& limit :
       {EffectOptions{.max_waiting = 5, .max_failures = 1},
        EffectOptions{.max_waiting_bytes = 5'000, .max_failures = 1}}) {
    bool down = true;
    std::set<std::string> tried;
    std::set<std::string> taken;
    TestDriver driver(calling(ValueCall([&](const std::string& value, const Attempt&) -> Status {
                                tried.insert(value);
                                if (down) throw TryAgain("it is down");
                                taken.insert(value);
                                return {};
                              }),
                              limit),
                      {.partitions = 1});
    for (int i = 0; i < 40; ++i) {
      driver.write(kIn, std::to_string(i), std::to_string(i) + std::string(900, ' '));
    }
    ASSERT_TRUE(succeeds(driver.advance(1h)));
    EXPECT_EQ(driver.read(kOut).size(), 40U);
    EXPECT_EQ(tried.size(), 5U);
    EXPECT_GE(driver.progress().tasks.at(0).lag, 5);
    EXPECT_TRUE(fails_with(driver.finish(), {"effect call", "it is down"}));

    down = false;
    ASSERT_TRUE(succeeds(driver.finish()));
    EXPECT_EQ(taken.size(), 40U);
    EXPECT_EQ(pairs(driver, kFailedCalls), Strings());
  }
}

TEST(Effect, ABadRecordIsDeadLetteredAtOnceToTheChosenTopic) {
  Strings calls;
  TestDriver driver(calling(ValueCall([&](const std::string& value, const Attempt&) -> Status {
                              calls.push_back(value);
                              if (value == "bad") throw BadRecord("it never will do");
                              return {};
                            }),
                            {.dead_letter_topic = "other"}));
  driver.write(kIn, "k", "bad");
  driver.write(kIn, "k", "good");
  const auto letters = driver.read(kOther);
  ASSERT_EQ(letters.size(), 1U);
  EXPECT_EQ(header_of(letters[0], "weir.error.reason"), "it never will do");
  EXPECT_EQ(header_of(letters[0], "weir.error.kind"), "effect");
  EXPECT_EQ(calls, (Strings{"bad", "good"}));
}

TEST(Effect, FatalStopsTheProgramAndTheCallIsStillOwed) {
  int calls = 0;
  TestDriver driver(calling(ValueCall([&](const std::string&, const Attempt&) -> Status {
    if (++calls == 1) throw Fatal("the password is wrong");
    return {};
  })));
  driver.write(kIn, "k", "v");
  EXPECT_TRUE(fails_with(driver.run(), {"the password is wrong"}));
  driver.crash_and_restart();
  ASSERT_TRUE(succeeds(driver.run()));
  EXPECT_EQ(calls, 2);
}

/// The keys of three equal records for each of two equal inputs, in an application of their own.
std::set<std::string> keys_of_a_fresh_run(const DriverOptions& options, Headers headers = {}) {
  std::set<std::string> keys;
  Builder builder;
  effect(builder.stream(kIn).flat_map([](const std::string& value) { return Strings(3, value); }),
         "call", ValueCall([&](const std::string&, const Attempt& attempt) {
           keys.emplace(attempt.idempotency_key);
           return Status();
         }));
  TestDriver driver(builder.build(), options);
  driver.write_raw("in", {.key = "k", .value = "v", .headers = headers});
  if (headers.empty()) driver.write(kIn, "k", "v");
  EXPECT_TRUE(succeeds(driver.run()));
  return keys;
}

TEST(Effect, TheIdempotencyKeySurvivesReprocessingAndTellsEqualRecordsApart) {
  const std::set<std::string> keys = keys_of_a_fresh_run({});
  EXPECT_EQ(keys.size(), 6U);
  EXPECT_EQ(keys_of_a_fresh_run({.seed = 3, .steps_between_crashes = 5}), keys);
}

// The UUIDs are Python's: uuid5(NAMESPACE_URL, "weir:call:N:8:event e7:1:k:1:v").
TEST(Effect, AnEventIdFixesTheKeyWhereverTheRecordWasRead) {
  const Header event{kEventIdHeader, "e7"};
  const std::set<std::string> expected = {"3752f633-4723-5c8a-b370-73695cdbb94d",
                                          "273932a6-e5a9-5837-bee9-0fcd2e6b03bf",
                                          "e82854db-82f8-5201-9fef-ed34249e7248"};
  EXPECT_EQ(keys_of_a_fresh_run({.partitions = 1}, {&event, 1}), expected);
  EXPECT_EQ(keys_of_a_fresh_run({.partitions = 5}, {&event, 1}), expected);
}

// pg-edges has one row in its snapshot, and it is the only row of `readings` with the id 0.
TEST(Effect, SkipsSnapshotRowsUnlessAsked) {
  for (const bool assembled : {true, false}) {
    for (const bool asked : {false, true}) {
      Builder builder;
      const Debezium shop(builder, {.prefix = "shop", .tables = {"public.readings"}});
      const auto kind_of = [](const Change& change) { return std::string(to_string(change.kind)); };
      Strings calls;
      if (assembled) {
        const auto changes_of = [](const TransactionChunk& chunk) { return chunk.changes; };
        effect(shop.transactions("txns").flat_map(changes_of).map(kind_of), "call", noting(calls),
               {.snapshots = asked, .partitions = 1});
      } else {
        effect(shop.changes().map(kind_of), "call", noting(calls),
               {.snapshots = asked, .partitions = 1});
      }
      TestDriver driver(builder.build());
      driver.load_capture(WEIR_CAPTURES "/pg-edges.jsonl.zst");
      ASSERT_TRUE(succeeds(driver.finish()));
      EXPECT_EQ(std::ranges::count(calls, "read"), asked ? 1 : 0);
      EXPECT_GT(std::ranges::count(calls, "insert"), 200);
    }
  }
}

TEST(Effect, BadOptionsAreMistakesInTheTopology) {
  Strings calls;
  EXPECT_TRUE(fails_with(calling(noting(calls), {.max_in_flight = 0}), {"max_in_flight"}));
  EXPECT_TRUE(fails_with(calling(noting(calls), {.first_backoff = 1h}), {"longest_backoff"}));
}

}  // namespace
}  // namespace weir::test
