#include <array>
#include <map>
#include <sstream>

#include <google/protobuf/duration.pb.h>

#include <weir/table.h>

#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::string_literals;

constexpr KeyValueStore<std::string, std::int64_t> kCounts{"counts"};

Strings split_words(const std::string& line) {
  Strings words;
  std::istringstream in(line);
  for (std::string word; in >> word;) words.push_back(word);
  return words;
}

std::string itself(const std::string& text) { return text; }

Result<Topology> word_count() {
  Builder builder;
  builder.stream(kIn)
      .flat_map(split_words)
      .key_by("by-word", itself)
      .count(kCounts)
      .map([](std::int64_t count) { return std::to_string(count); })
      .to(kOut);
  return builder.build();
}

TEST(Dsl, FiltersAndMapsWithEachShapeOfCallback) {
  Builder builder;
  builder.stream(kIn)
      .filter([](const std::string& value) { return value != "drop"; })
      .map([](const std::string& key, const std::string& value) { return key + value; })
      .map([](const Text& record) {
        return *record.value + std::to_string(record.time.time_since_epoch().count());
      })
      .to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1});
  driver.write(kIn, "a", "x", at(7));
  driver.write(kIn, "b", "drop", at(8));
  driver.write(kIn, "c", "y", at(9));
  EXPECT_EQ(pairs(driver), (Strings{"a=ax7", "c=cy9"}));
}

TEST(Dsl, PassesTombstonesAndCountsWhatACallbackCannotBeShown) {
  Builder builder;
  const auto in = builder.stream(kIn);
  in.filter([](const std::string&) { return false; }).map(itself).to(kOut);
  in.flat_map([](const std::string& key, const std::string&) { return Strings{key}; }).to(kOther);
  TestDriver driver(builder.build(), {.partitions = 1});
  driver.write(kIn, "gone", std::nullopt);
  driver.write(kIn, std::nullopt, "keyless");
  driver.write(kIn, "", "");

  EXPECT_EQ(pairs(driver), Strings{"gone=-"});
  EXPECT_EQ(pairs(driver, kOther), Strings{"="});
  EXPECT_EQ(driver.progress().counts.drops.at("null value"), 1);
  EXPECT_EQ(driver.progress().counts.drops.at("null key"), 1);
}

TEST(Dsl, BranchesAndMerges) {
  Builder builder;
  const auto [long_ones, rest] =
      builder.stream(kIn).branch([](const std::string& value) { return value.size() > 2; });
  long_ones.map([](const std::string& value) { return value + "!"; }).merge(rest).to(kOut);
  rest.to(kOther);
  TestDriver driver(builder.build(), {.partitions = 1});
  for (const char* value : {"a", "long", "b"}) driver.write(kIn, "k", value);
  EXPECT_EQ(values(driver), (Strings{"a", "long!", "b"}));
  EXPECT_EQ(pairs(driver, kOther), (Strings{"k=a", "k=b"}));
}

TEST(Dsl, TakesTheOldestRecordOfItsInputsFirst) {
  Builder builder;
  builder.stream(kIn).merge(builder.stream(kOther)).to(kOut);
  TestDriver driver(builder.build(), {.partitions = 1});
  for (const int ms : {1, 4, 5}) driver.write(kIn, "k", std::to_string(ms), at(ms));
  for (const int ms : {2, 3, 6}) driver.write(kOther, "k", std::to_string(ms), at(ms));
  EXPECT_EQ(values(driver), (Strings{"1", "2", "3", "4", "5", "6"}));
}

TEST(Dsl, ASeedPicksOneOrderThatKeepsEachPartitionInOrder) {
  const auto order = [](std::uint64_t seed) {
    Builder builder;
    builder.stream(kIn).merge(builder.stream(kOther)).to(kOut);
    TestDriver driver(builder.build(), {.partitions = 1, .seed = seed});
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      driver.write(kIn, "k", std::string(1, letter));
      driver.write(kOther, "k", std::string(1, static_cast<char>(letter - 'a' + 'A')));
    }
    std::string letters;
    for (const std::string& letter : values(driver)) letters += letter;
    return letters;
  };
  std::string lower = order(1);
  EXPECT_EQ(lower, order(1));
  EXPECT_NE(lower, order(2));
  std::erase_if(lower, [](char letter) { return letter < 'a'; });
  EXPECT_EQ(lower, "abcdefghijklmnopqrstuvwxyz");
}

TEST(Dsl, KeepsTimeAndHeadersThroughARepartition) {
  Builder builder;
  builder.stream(kIn).key_by("by-value", itself).to(kOut);
  TestDriver driver(builder.build());
  const std::array headers{Header{"trace", "7"}, Header{"empty", ""}, Header{"null", std::nullopt}};
  driver.write_raw(kIn.name, {"old", "new", at(42), headers});

  const auto records = driver.read(kOut);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].key, "new");
  EXPECT_EQ(records[0].time, at(42));
  EXPECT_EQ(records[0].headers,
            (decltype(records[0].headers){{"trace", "7"}, {"empty", ""}, {"null", std::nullopt}}));
}

TEST(Dsl, CountsOnceThroughCrashesAndALostDisk) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    TestDriver driver(word_count(), {.seed = seed, .steps_between_crashes = 6});
    std::map<std::string, std::int64_t> expected;
    for (int line = 0; line < 150; ++line) {
      const Strings words{"w" + std::to_string(line % 7), "w" + std::to_string(line % 3)};
      driver.write(kIn, std::to_string(line), words[0] + " " + words[1]);
      for (const std::string& word : words) ++expected[word];
      if (line % 50 != 0) continue;
      ASSERT_TRUE(succeeds(driver.run()));
      driver.lose_disk_and_restart();
    }

    std::map<std::string, std::int64_t> seen;
    for (const auto& record : driver.read(kOut)) {
      ASSERT_EQ(record.value, std::to_string(++seen[record.key.value_or("-")])) << "seed " << seed;
    }
    EXPECT_EQ(seen, expected) << "seed " << seed;
    EXPECT_EQ(driver.get(kCounts, "w0"), expected["w0"]);
    EXPECT_GT(driver.restarts(), 3);
  }
}

TEST(Dsl, AnIdleApplicationCommitsNothing) {
  TestDriver driver(word_count());
  driver.write(kIn, "k", "a b");
  ASSERT_TRUE(succeeds(driver.run()));
  const Counts before = driver.progress().counts;
  EXPECT_EQ(before.records_read, 3);
  EXPECT_EQ(before.records_written, 4);
  ASSERT_TRUE(succeeds(driver.advance(std::chrono::hours{1})));
  EXPECT_EQ(driver.progress().counts.commits, before.commits);
  EXPECT_EQ(driver.progress().phase, Phase::kRunning);
}

template <class T>
std::string encoded(const T& value) {
  std::string buffer;
  return std::string(Codec<T>::encode(value, buffer));
}

// The bytes are those of Java's DataOutput, which Kafka's serializers follow.
TEST(Codec, WritesNumbersAsJavaDoes) {
  EXPECT_EQ(encoded<std::int16_t>(-2), "\xff\xfe");
  EXPECT_EQ(encoded<std::int32_t>(258), "\0\0\x01\x02"s);
  EXPECT_EQ(encoded<std::int64_t>(-256), "\xff\xff\xff\xff\xff\xff\xff\0"s);
  EXPECT_EQ(encoded(1.5), "\x3f\xf8\0\0\0\0\0\0"s);
  EXPECT_EQ(Codec<std::int32_t>::decode("\x80\0\0\0"s), INT32_MIN);
  EXPECT_THROW(Codec<std::int64_t>::decode("42"), BadRecord);
}

TEST(Codec, KnowsProtobufMessagesByTheirShape) {
  using Message = google::protobuf::Duration;
  Message message;
  message.set_seconds(150);
  EXPECT_EQ(encoded(message), "\x08\x96\x01");
  EXPECT_EQ(Codec<Message>::decode("\x08\x96\x01").seconds(), 150);
  EXPECT_THROW(Codec<Message>::decode("\x08"), BadRecord);
}

class Keeper : public Processor<std::string, std::string> {
 public:
  using Processor::Processor;
  void process(const Text& /*record*/) override {}
};

class Follower : public Keeper {
 public:
  using Keeper::Keeper;

 private:
  void on_frontier(CommitNumber /*frontier*/) override {}
};

TEST(Wiring, ReportsEveryMistakeWithItsLine) {
  Builder builder;
  Builder stranger;
  const int first = __LINE__;
  const auto in = builder.stream(kIn);
  builder.stream(kIn).to({"no spaces"});
  in.filter([](const std::string&) { return true; });
  in.with_key(itself).count(kCounts);
  in.count(kCounts);
  in.process<Keeper>({.shared_stores = {"nobody's"}});
  in.process<Follower>();
  in.merge(stranger.stream(kIn));
  const auto two = in.key_by("twice", itself, {.partitions = 2});
  two.merge(in.key_by("twice", itself, {.partitions = 3})).to(kOut);

  const auto line = [&](int offset) { return "dsl_test.cc:" + std::to_string(first + offset); };
  EXPECT_TRUE(fails_with(
      builder.build(),
      {"10 mistakes", line(2) + ": the topic 'in' is already used at", line(1) + "; read it once",
       line(2) + ": 'no spaces' cannot name a topic", line(3) + ": nothing uses this stream",
       line(4) + ": 'count counts' needs all records of a key in one task",
       line(5) + ": the store 'counts' is already used",
       line(6) + ": no step creates the shared store", line(7) + ": 'process' follows a frontier",
       line(8) + ": merge() was given a stream of another Builder",
       line(10) + ": the repartition 'twice' is already used",
       line(10) + ": 'twice' has 3 partitions but meets"}));
}

TEST(Wiring, RefusesAnEmptyTopology) { EXPECT_TRUE(fails_with(Builder().build(), {"empty"})); }

TEST(Wiring, CutsStagesAtRepartitionsAndJoinsThemAtSharedStores) {
  Builder builder;
  builder.stream(kOther).process<Keeper>({.shared_stores = {"s"}});
  builder.stream(kIn).process<Keeper>({.stores = {"s"}}).key_by("moved", itself).count(kCounts);
  const Result<Topology> topology = builder.build();
  ASSERT_TRUE(succeeds(topology));
  ASSERT_EQ(topology->stages().size(), 2);
  EXPECT_EQ(topology->stages()[0].name, "in");
  EXPECT_EQ(topology->stages()[0].stores, Strings{"s"});
  EXPECT_EQ(topology->stages()[1].name, "by:moved");
}

}  // namespace
}  // namespace weir::test
