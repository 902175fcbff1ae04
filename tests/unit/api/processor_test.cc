#include <functional>
#include <map>
#include <memory>
#include <stdexcept>

#include <weir/table.h>

#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// An operator whose calls a test supplies.
struct Script {
  std::function<void(Context&, const Text&)> process{};
  std::function<void(Context&)> resume{};
  std::function<void(Context&)> before_commit{};
  std::function<void(Context&, const Timer&)> on_timer{};
  std::function<void(Context&, CommitNumber)> on_frontier{};
  std::string unfinished{};
};

class Scripted final : public Operator {
 public:
  Scripted(Context& context, Script script) : context_(context), script_(std::move(script)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    play(script_.process, assume_types<std::string, std::string>(record));
  }
  void resume() override { play(script_.resume); }
  void before_commit() override { play(script_.before_commit); }
  void on_timer(const Timer& timer) override { play(script_.on_timer, timer); }
  void on_frontier(CommitNumber frontier) override { play(script_.on_frontier, frontier); }
  std::string status() const override { return script_.unfinished; }
  Status check_drained() const override {
    return script_.unfinished.empty() ? Status{} : Error{script_.unfinished};
  }

 private:
  void play(const auto& part, const auto&... arguments) {
    if (part) part(context_, arguments...);
  }

  Context& context_;
  Script script_;
};

using TextStream = Stream<std::string, std::string>;

TextStream scripted(const TextStream& input, const Script& script, OperatorSpec spec = {}) {
  spec.label = "script";
  spec.make = [script](Context& context) { return std::make_unique<Scripted>(context, script); };
  spec.wants_frontier = script.on_frontier != nullptr;
  spec.encode_key = spec.encode_value = detail::encoder_of<std::string>();
  return input.then<std::string, std::string>(std::move(spec), Where::current());
}

Result<Topology> in_to_out(const Script& script, OperatorSpec spec = {}) {
  Builder builder;
  scripted(builder.stream(kIn), script, std::move(spec)).to(kOut);
  return builder.build();
}

void emit(Context& context, const std::string& value, const std::string& key = "k") {
  context.forward(erase_types(Text{&key, &value}), Port{});
}

std::int64_t number(NullableBytes text) { return std::stoll(std::string(text.value_or("0"))); }

/// Turns the value "N" into N, N-1, ... 1, one a call, with its cursor in a store.
Script countdown() {
  return {.process =
              [](Context& context, const Text& record) {
                context.store("cursor").put("left", *record.value);
                context.request_resume();
              },
          .resume =
              [](Context& context) {
                const std::int64_t left = number(context.store("cursor").get("left"));
                if (left == 0) return;
                context.store("cursor").put("left", std::to_string(left - 1));
                context.request_resume();
                emit(context, std::to_string(left));
              }};
}

TEST(Processor, LongWorkSurvivesCrashesAndHoldsBackInput) {
  TestDriver driver(in_to_out(countdown(), {.stores = {"cursor"}}),
                    {.partitions = 1, .seed = 3, .steps_between_crashes = 5});
  Strings expected;
  for (const int from : {400, 300}) {
    driver.write(kIn, "k", std::to_string(from));
    for (int left = from; left > 0; --left) expected.push_back(std::to_string(left));
  }
  EXPECT_EQ(values(driver), expected);
  EXPECT_GT(driver.restarts(), 2);
}

TEST(Processor, ResumesTheMostDownstreamOperatorFirst) {
  Strings calls;
  const auto noting = [&calls](const std::string& name) {
    return Script{.process =
                      [](Context& context, const Text& record) {
                        context.request_resume();
                        emit(context, *record.value);
                      },
                  .resume = [&calls, name](Context&) { calls.push_back(name); }};
  };
  Builder builder;
  scripted(scripted(builder.stream(kIn), noting("upper")), noting("lower"));
  TestDriver driver(builder.build(), {.partitions = 1});
  driver.write(kIn, "k", "v");
  ASSERT_TRUE(succeeds(driver.run()));
  EXPECT_EQ(calls, (Strings{"lower", "upper", "lower", "upper"}));
}

TEST(Processor, AFullBufferBringsTheCommitForward) {
  int held = 0;
  const Script batching{.process =
                            [&held](Context& context, const Text&) {
                              context.set_buffered_bytes(static_cast<std::size_t>(++held) << 23U);
                            },
                        .before_commit =
                            [&held](Context& context) {
                              if (held != 0) emit(context, std::to_string(std::exchange(held, 0)));
                              context.set_buffered_bytes(0);
                            }};
  TestDriver driver(in_to_out(batching), {.partitions = 1});
  for (int record = 0; record < 6; ++record) driver.write(kIn, "k", "v");
  // A sixteenth of the default budget is two such records.
  EXPECT_EQ(values(driver), (Strings{"2", "2", "2"}));
}

void emit_timer_id(Context& context, const Timer& timer) {
  emit(context, std::to_string(timer.id));
}

TEST(Processor, WallClockTimersFireInOrderRepeatAndCanBeCancelled) {
  const Script script{.process =
                          [](Context& context, const Text&) {
                            context.set_timer({.id = 1, .due = context.now() + 1h});
                            context.set_timer({.id = 1, .due = context.now() + 5s});
                            context.set_timer({.id = 2, .due = context.now() + 3s, .every = 3s});
                            context.set_timer({.id = 3, .due = context.now() + 4s});
                            context.set_timer({.id = 4, .due = context.now() + 2h});
                            context.cancel_timer(3);
                          },
                      .on_timer = emit_timer_id};
  TestDriver driver(in_to_out(script), {.partitions = 1});
  driver.write(kIn, "k", "v");
  ASSERT_TRUE(succeeds(driver.advance(2999ms)));
  EXPECT_EQ(values(driver), Strings{});
  ASSERT_TRUE(succeeds(driver.advance(2001ms)));
  EXPECT_EQ(values(driver), (Strings{"2", "1"}));
  ASSERT_TRUE(succeeds(driver.advance(1min)));
  EXPECT_EQ(values(driver), Strings{"2"});
  ASSERT_TRUE(succeeds(driver.finish()));
  EXPECT_EQ(values(driver), (Strings{"2", "4"}));
}

TEST(Processor, StreamTimeNeverFallsAndSurvivesARestart) {
  const Script script{
      .process =
          [](Context& context, const Text&) {
            emit(context,
                 std::to_string(context.stream_time().value_or(at(0)).time_since_epoch().count()));
          },
      .resume =
          [](Context& context) {
            context.set_timer({.id = 9, .domain = TimeDomain::kStreamTime, .due = at(100)});
          },
      .on_timer = emit_timer_id};
  TestDriver driver(in_to_out(script), {.partitions = 1});
  driver.write(kIn, "k", "v", at(50));
  ASSERT_TRUE(succeeds(driver.run()));
  driver.lose_disk_and_restart();
  for (const int ms : {20, 100, 101}) driver.write(kIn, "k", "v", at(ms));
  EXPECT_EQ(values(driver), (Strings{"50", "50", "100", "9", "101"}));
}

TEST(Processor, UnfinishedWorkShowsInTheStatusAndFailsAFiniteRun) {
  TestDriver driver(in_to_out({.unfinished = "waiting for Godot"}), {.partitions = 1});
  ASSERT_TRUE(succeeds(driver.run()));
  EXPECT_EQ(driver.progress().tasks.at(0).notes, Strings{"waiting for Godot"});
  EXPECT_TRUE(fails_with(driver.finish(), {"waiting for Godot"}));
}

/// Each value is a commit number, or "hold N" or "release".
Script timeline() {
  return {.process = [](Context& context, const Text& record) {
    if (record.value->starts_with("hold ")) {
      context.hold_frontier(CommitNumber{number(record.value->substr(5))});
    } else if (*record.value == "release") {
      context.hold_frontier(std::nullopt);
    } else {
      emit(context, *record.value);
      context.advance_frontier({number(*record.value)});
    }
  }};
}

Result<Topology> frontier_across_a_repartition() {
  Builder builder;
  const auto moved =
      scripted(builder.stream(kIn), timeline(), {.starts_timeline = true})
          .key_by("moved", [](const std::string&) { return std::string("k"); }, {.partitions = 2});
  scripted(moved,
           {.process = [](Context& context, const Text& record) { emit(context, *record.value); },
            .on_frontier =
                [](Context& context, CommitNumber frontier) {
                  emit(context, "<=" + std::to_string(frontier.value),
                       std::to_string(context.partition().value));
                }})
      .to(kOut);
  return builder.build();
}

TEST(Processor, AFrontierIsTheLowestOfAllSendersAndReachesIdleLanes) {
  TestDriver driver(frontier_across_a_repartition(), {.partitions = 2});
  const auto send = [&](std::int32_t partition, Bytes value) {
    driver.write_raw(kIn.name, {"k", value}, Partition{partition});
    Strings lines = pairs(driver);
    std::ranges::sort(lines);
    return lines;
  };
  EXPECT_EQ(send(0, "5"), Strings{"k=5"});
  EXPECT_EQ(send(1, "3"), (Strings{"0=<=3", "1=<=3", "k=3"}));
  EXPECT_EQ(send(1, "hold 5"), Strings{});
  EXPECT_EQ(send(1, "8"), (Strings{"0=<=4", "1=<=4", "k=8"}));
  EXPECT_EQ(send(1, "release"), (Strings{"0=<=5", "1=<=5"}));

  // The receivers still know the second sender's 8.
  driver.lose_disk_and_restart();
  EXPECT_EQ(pairs(driver).size(), 2);
  EXPECT_EQ(send(0, "9"), (Strings{"0=<=8", "1=<=8", "k=9"}));
}

Result<Topology> gathering(const Script& script) {
  Builder builder;
  const Edge source = builder.graph().add(
      SourceSpec{.gathers = true,
                 .also_reads = [](std::string_view topic) { return topic.starts_with("t."); }},
      Where::current());
  const auto text = Stream<Bytes, Bytes>(builder.graph(), source)
                        .with_key([](Bytes) { return std::string(); })
                        .map([](Bytes value) { return std::string(value); });
  scripted(text, script).to(kOut);
  return builder.build();
}

TEST(Processor, AGatheringTaskAdoptsNewTopicsAndPartitions) {
  TestDriver driver(gathering({.process =
                                   [](Context& context, const Text& record) {
                                     emit(context, *record.value + " of " +
                                                       std::to_string(context.inputs().size()));
                                   }}),
                    {.partitions = 1});
  driver.write_raw("t.a", {.value = "first"});
  driver.write_raw("elsewhere", {.value = "never"});
  EXPECT_EQ(values(driver), Strings{"first of 1"});

  driver.create_topic("t.a", 2);
  driver.write_raw("t.a", {.value = "second", .time = at(1)}, Partition{1});
  driver.write_raw("t.b", {.value = "third", .time = at(2)});
  ASSERT_TRUE(succeeds(driver.advance(10s)));
  EXPECT_EQ(values(driver), (Strings{"second of 3", "third of 3"}));
}

TEST(Processor, APreferredInputIsReadFirst) {
  TestDriver driver(gathering({.process = [](Context& context,
                                             const Text& record) { emit(context, *record.value); },
                               .resume = [](Context& context) { context.prefer_input(1, true); }}),
                    {.partitions = 1});
  driver.write_raw("t.a", {.value = "old", .time = at(1)});
  driver.write_raw("t.b", {.value = "preferred", .time = at(2)});
  EXPECT_EQ(values(driver), (Strings{"preferred", "old"}));
}

TEST(Processor, IsResumedOnceTheSampledEndsHaveBeenRead) {
  std::optional<EndSample> sample;
  const Script script{.process =
                          [&sample](Context& context, const Text&) {
                            if (!sample) sample = context.sample_input_ends();
                          },
                      .resume =
                          [&sample](Context& context) {
                            if (!sample || !context.has_read_to(*sample)) return;
                            emit(context,
                                 std::to_string(context.inputs()[0].next.value) + " of " +
                                     std::to_string(context.sampled_ends(*sample)[0].value));
                          }};
  TestDriver driver(in_to_out(script), {.partitions = 1});
  for (int record = 0; record < 100; ++record) driver.write(kIn, "k", "v");
  EXPECT_EQ(values(driver), Strings{"100 of 100"});
}

constexpr KeyValueStore<std::string, std::int64_t> kSeen{"seen"};
constexpr Topic<Bytes, Bytes> kDeadLetters{"weir.test.dead-letters"};

/// Counts and copies each record, and only then throws if it is the bad one.
Result<Topology> fails_late() {
  Builder builder;
  const auto in = builder.stream(kIn);
  in.count(kSeen);
  in.to(kOut);
  in.map([](const std::string& value) {
      if (value == "bad") throw std::domain_error("not today");
      return value;
    }).to(kOther);
  return builder.build();
}

void write_one_bad_record(TestDriver& driver) {
  const Header trace{"trace", "7"};
  driver.write(kIn, "k", "before");
  driver.write_raw(kIn.name, {"k", "bad", at(5), {&trace, 1}});
  driver.write(kIn, "k", "after");
}

TEST(BadRecords, StopCommitsWhatCameBeforeAndNamesThePlace) {
  TestDriver driver(fails_late(), {.partitions = 1});
  write_one_bad_record(driver);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(
        fails_with(driver.run(), {"topic in, partition 0, offset 1",
                                  "map (processor_test.cc:", "not today", "--on-bad-record"}));
    EXPECT_EQ(values(driver), attempt == 0 ? Strings{"before"} : Strings{});
    EXPECT_EQ(driver.get(kSeen, "k"), 1);
    driver.crash_and_restart();
  }
}

TEST(BadRecords, StopCommitsNothingThatAnOperatorMayRememberOfTheRecord) {
  Strings held;
  const Script batching{.process =
                            [&held](Context& context, const Text& record) {
                              held.push_back(*record.value);
                              emit(context, *record.value);
                            },
                        .before_commit =
                            [&held](Context& context) {
                              for (const std::string& value : std::exchange(held, {})) {
                                context.output(kOther.name).send({.value = value}, {});
                              }
                            }};
  for (const bool fails_downstream : {true, false}) {
    held.clear();
    Builder builder;
    const TextStream in = builder.stream(kIn);
    const TextStream batched = scripted(in, batching);
    (fails_downstream ? batched : in)
        .filter(
            [](const std::string& value) { return value == "bad" ? throw BadRecord("no") : true; })
        .to(kOut);
    TestDriver driver(builder.build(), {.partitions = 1});
    write_one_bad_record(driver);
    EXPECT_TRUE(fails_with(driver.run(), {"offset 1"}));
    EXPECT_EQ(pairs(driver, kOther), Strings{}) << fails_downstream;
  }
}

TEST(BadRecords, SkipUndoesAllThatTheRecordDid) {
  TestDriver driver(fails_late(),
                    {.partitions = 1, .config = {.on_bad_record = BadRecordPolicy::kSkip}});
  write_one_bad_record(driver);
  EXPECT_EQ(values(driver), (Strings{"before", "after"}));
  EXPECT_EQ(driver.get(kSeen, "k"), 2);
  EXPECT_EQ(driver.progress().counts.bad_records, 1);
}

DriverOptions dead_lettering() {
  return {.partitions = 1, .config = {.on_bad_record = BadRecordPolicy::kDeadLetter}};
}

std::map<std::string, std::string> headers_of(const Written<Bytes, Bytes>& record) {
  std::map<std::string, std::string> headers;
  for (const auto& [name, value] : record.headers) headers[name] = value.value_or("-");
  return headers;
}

TEST(BadRecords, ADeadLetterHasTheOriginalBytesAndTheReason) {
  TestDriver driver(fails_late(), dead_lettering());
  write_one_bad_record(driver);
  EXPECT_EQ(values(driver), (Strings{"before", "after"}));

  const auto letters = driver.read(kDeadLetters);
  ASSERT_EQ(letters.size(), 1);
  EXPECT_EQ(letters[0].key, "k");
  EXPECT_EQ(letters[0].value, "bad");
  EXPECT_EQ(letters[0].time, at(5));
  auto headers = headers_of(letters[0]);
  EXPECT_TRUE(mentions(headers.extract("weir.error.step").mapped(), {"map (processor_test.cc:"}));
  EXPECT_EQ(headers, (decltype(headers){{"trace", "7"},
                                        {"weir.error.version", "1"},
                                        {"weir.error.kind", "input"},
                                        {"weir.error.reason", "not today"},
                                        {"weir.error.app", "test"},
                                        {"weir.error.topic", "in"},
                                        {"weir.error.partition", "0"},
                                        {"weir.error.offset", "1"}}));
}

TEST(BadRecords, WhatCannotBeDecodedOrSentTakesTheSamePath) {
  Builder builder;
  constexpr Topic<std::string, std::int32_t> kSizes{"sizes"};
  builder.stream(kSizes)
      .map([](std::int32_t size) { return std::string(static_cast<std::size_t>(size), 'x'); })
      .to(kOut);
  TestDriver driver(builder.build(), dead_lettering());
  driver.write_raw(kSizes.name, {"k", "12"});
  driver.write(kSizes, "k", 5'000'000);
  driver.write(kSizes, "k", 2);
  EXPECT_EQ(values(driver), Strings{"xx"});

  const auto letters = driver.read(kDeadLetters);
  ASSERT_EQ(letters.size(), 2);
  EXPECT_TRUE(mentions(headers_of(letters[0])["weir.error.reason"], {"cannot decode the value"}));
  EXPECT_TRUE(
      mentions(headers_of(letters[1])["weir.error.reason"], {"topic out is over the limit"}));
}

TEST(BadRecords, InLongWorkOnlyTheForwardedRecordIsSetAside) {
  Builder builder;
  scripted(builder.stream(kIn), countdown(), {.stores = {"cursor"}})
      .filter(
          [](const std::string& value) { return value == "2" ? throw BadRecord("even") : true; })
      .to(kOut);
  TestDriver driver(builder.build(), dead_lettering());
  driver.write(kIn, "k", "3");
  EXPECT_EQ(values(driver), (Strings{"3", "1"}));
  const auto letters = driver.read(kDeadLetters);
  EXPECT_EQ(letters.at(0).value, "2");
  EXPECT_EQ(headers_of(letters[0])["weir.error.kind"], "derived");
}

TEST(BadRecords, AReplayReachesOnlyTheApplicationThatItIsFor) {
  Builder builder;
  builder.stream(kIn).to(kOut);
  TestDriver driver(builder.build());
  for (const char* app_id : {"test", "other"}) {
    const std::vector<Header> headers = {{"trace", "7"}, {"weir.replay.for", app_id}};
    driver.write_raw("in", {.value = app_id, .headers = headers});
  }
  const auto passed = driver.read(Topic<Bytes, Bytes>{"out"});
  ASSERT_EQ(passed.size(), 1);
  EXPECT_EQ(passed[0].value, "test");
  EXPECT_EQ(headers_of(passed[0]), (std::map<std::string, std::string>{{"trace", "7"}}));
  EXPECT_EQ(driver.progress().counts.drops.at("replay for another application"), 1);
}

TEST(BadRecords, AnObstacleIsWaitedOutAndNeverDeadLetters) {
  bool down = true;
  const Script script{.process = [&down](Context& context, const Text& record) {
    emit(context, *record.value);
    if (down && *record.value == "bad") throw TryAgain("the registry is down");
  }};
  TestDriver driver(in_to_out(script), dead_lettering());
  write_one_bad_record(driver);
  ASSERT_TRUE(succeeds(driver.advance(1min)));
  EXPECT_EQ(values(driver), Strings{"before"});
  EXPECT_TRUE(
      mentions(driver.progress().tasks.at(0).notes.at(0), {"offset 1: the registry is down"}));

  down = false;
  ASSERT_TRUE(succeeds(driver.advance(1min)));
  EXPECT_EQ(values(driver), (Strings{"bad", "after"}));
  EXPECT_TRUE(driver.read(kDeadLetters).empty());
}

TEST(BadRecords, AFatalErrorStopsWhateverThePolicy) {
  const Script script{
      .process = [](Context& context, const Text&) { context.store("undeclared"); }};
  TestDriver driver(in_to_out(script), dead_lettering());
  driver.write(kIn, "k", "v");
  EXPECT_TRUE(fails_with(driver.run(), {"'undeclared' without declaring it"}));
}

}  // namespace
}  // namespace weir::test
