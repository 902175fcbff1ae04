// Topics, plain writes and reads.
#include <algorithm>
#include <atomic>

#include "tests/contract/form.h"

namespace weir::log::contract {
namespace {

TEST_P(LogContract, ListsACreatedTopicAtOnceAndKeepsItsFirstShape) {
  create("b", 3, {{"cleanup.policy", "compact"}, {"delete.retention.ms", "1234"}});
  create("a", 1);
  create("b", 5);

  auto topics = must(admin().topics());
  EXPECT_TRUE(std::ranges::is_sorted(topics, {}, &TopicInfo::name));
  std::erase_if(topics,
                [&](const TopicInfo& topic) { return !topic.name.starts_with(unique("")); });
  EXPECT_EQ(topics, (std::vector<TopicInfo>{{unique("a"), 1}, {unique("b"), 3}}));

  const Properties given = must(admin().settings(unique("b")));
  EXPECT_EQ(given.at("cleanup.policy"), "compact");
  EXPECT_EQ(given.at("delete.retention.ms"), "1234");
  const Properties defaults = must(admin().settings(unique("a")));
  EXPECT_EQ(defaults.at("cleanup.policy"), "delete");
  EXPECT_EQ(defaults.at("delete.retention.ms"), "86400000");
}

TEST_P(LogContract, RefusesATopicThatCannotBe) {
  EXPECT_EQ(fault_of(admin().create({unique("no spaces")})), Fault::kPermanent);
  EXPECT_EQ(fault_of(admin().create({unique("empty"), 0})), Fault::kPermanent);
}

TEST_P(LogContract, NamesAMissingTopicAndNeverCreatesIt) {
  const TopicPartition missing{unique("missing"), {0}};
  const auto marks = admin().watermarks({&missing, 1});
  ASSERT_EQ(fault_of(marks), Fault::kPermanent);
  EXPECT_NE(marks.error().message.find(missing.topic), std::string::npos);
  EXPECT_EQ(fault_of(admin().settings(missing.topic)), Fault::kPermanent);
  EXPECT_TRUE(must(admin().committed({&missing, 1})).empty());

  Reader reader = open(missing);
  EXPECT_EQ(fault_of(log().producer()->send(missing, record_of("a"))), Fault::kPermanent);
  EXPECT_EQ(await_failure(reader), Fault::kPermanent);

  const auto topics = must(admin().topics());
  EXPECT_EQ(std::ranges::count(topics, missing.topic, &TopicInfo::name), 0);
}

TEST_P(LogContract, NamesAMissingPartition) {
  const TopicPartition missing{create("t").topic, {1}};
  EXPECT_EQ(fault_of(admin().watermarks({&missing, 1})), Fault::kPermanent);
  Reader reader = open(missing);
  const auto producer = begin("p");
  const std::vector<Header> headers{{"name", "value"}};
  EXPECT_EQ(fault_of(producer->send(producer->route(missing), {"k", "v", kSomeTime, headers})),
            Fault::kPermanent);
  EXPECT_EQ(await_failure(reader), Fault::kPermanent);
}

TEST_P(LogContract, GivesWatermarksInTheOrderAsked) {
  const TopicPartition first = create("t", 2);
  const TopicPartition second{first.topic, {1}};
  const TopicPartition empty = create("empty");
  append(first, {"a"});
  append(second, {"a", "b"});

  std::vector<std::int64_t> ends;
  for (const Watermarks& marks : must(admin().watermarks({{second, empty, first, second}}))) {
    EXPECT_EQ(marks.start.value, 0);
    ends.push_back(marks.end.value);
  }
  EXPECT_EQ(ends, (std::vector<std::int64_t>{2, 0, 1, 2}));
  EXPECT_TRUE(must(admin().watermarks({})).empty());
}

TEST_P(LogContract, TellsNullFromEmpty) {
  const TopicPartition topic = create("t");
  const std::vector<NullableBytes> kinds{std::nullopt, Bytes{}, Bytes{"\0\xff", 2}};
  const auto producer = log().producer();
  for (const NullableBytes key : kinds) {
    for (const NullableBytes value : kinds) must(producer->send(topic, {key, value, kSomeTime}));
  }
  Reader reader = open(topic);
  for (const NullableBytes key : kinds) {
    for (const NullableBytes value : kinds) {
      EXPECT_EQ(await_record(reader).record.key, key);
      EXPECT_EQ(await_record(reader).record.value, value);
      reader.feed->pop();
    }
  }
}

TEST_P(LogContract, KeepsHeadersInOrderWithTheirRepeatsAndNulls) {
  const TopicPartition topic = create("t");
  const std::vector<Header> sent{
      {"b", "1"}, {"a", std::nullopt}, {"b", Bytes{}}, {Bytes{}, Bytes{"\0x", 2}}};
  const auto producer = log().producer();
  must(producer->send(topic, {"k", "v", kSomeTime, sent}));
  must(producer->send(topic, record_of("bare")));

  Reader reader = open(topic);
  const Headers received = await_record(reader).record.headers;
  ASSERT_EQ(received.size(), sent.size());
  for (std::size_t i = 0; i < sent.size(); ++i) {
    EXPECT_EQ(received[i].name, sent[i].name);
    EXPECT_EQ(received[i].value, sent[i].value);
  }
  reader.feed->pop();
  EXPECT_TRUE(await_record(reader).record.headers.empty());
}

TEST_P(LogContract, KeepsTimesThatFallOrPrecedeTheEpoch) {
  const TopicPartition topic = create("t");
  const std::vector<std::int64_t> times{1'700'000'000'123, 1, -1, -86'400'000, 5};
  const auto producer = log().producer();
  for (const std::int64_t time : times) {
    must(producer->send(topic, {"k", "v", Timestamp{Duration{time}}}));
  }
  must(producer->send(topic, {"k", "v", Timestamp{}}));

  Reader reader = open(topic);
  for (const std::int64_t time : times) {
    EXPECT_EQ(await_record(reader).record.time.time_since_epoch().count(), time);
    reader.feed->pop();
  }
  const Duration zero = await_record(reader).record.time.time_since_epoch();
  EXPECT_TRUE(zero == 0ms || zero == 1ms)
      << "librdkafka cannot write 0, but it came back as " << zero.count();
}

TEST_P(LogContract, CarriesARecordOfTheStatedSizeAndNoMore) {
  const TopicPartition topic = create("t");
  const std::string largest(log().max_record_bytes(), 'x');
  const auto producer = log().producer();
  must(producer->send(topic, {std::nullopt, largest, kSomeTime}));
  Reader reader = open(topic);
  EXPECT_TRUE(await_record(reader).record.value == largest);
  EXPECT_EQ(fault_of(producer->send(topic, {"k", largest, kSomeTime})), Fault::kPermanent);
}

TEST_P(LogContract, AFeedStartsWhereAskedAndKnowsWhenItIsAtTheEnd) {
  const TopicPartition topic = create("t");
  append(topic, {"a", "b", "c"});
  Reader reader = open(topic, 1);
  EXPECT_EQ(await_record(reader).offset.value, 1);
  EXPECT_EQ(reader.feed->position().value, 1) << "a peek takes nothing";
  EXPECT_EQ(read_to(reader, 3), (Values{"1:b", "2:c"}));
  EXPECT_TRUE(reader.feed->at_end());
  EXPECT_EQ(reader.feed->known_end(), NextOffset{3});

  append(topic, {"d"});
  EXPECT_EQ(read_to(reader, 4), (Values{"3:d"}));
}

TEST_P(LogContract, EveryKindOfConsumerFindsTheEndAndIsWokenByARecord) {
  for (const auto pattern : {ReadPattern::kInput, ReadPattern::kRestore, ReadPattern::kControl}) {
    const TopicPartition topic = create("t" + std::to_string(static_cast<int>(pattern)));
    std::atomic<bool> woken = false;
    const auto consumer = log().consumer(pattern, [&] { woken = true; });
    const auto feed = must(consumer->open(topic, {0}));
    await([&] { return feed->peek() == nullptr && feed->at_end(); });
    EXPECT_EQ(feed->known_end(), NextOffset{0});

    woken = false;
    append(topic, {"a"});
    await([&] { return woken.load(); });
    EXPECT_EQ(read_to(*consumer, *feed, 1), (Values{"0:a"}));
  }
}

TEST_P(LogContract, FeedsComeAndGoWhileOthersGoOn) {
  const TopicPartition steady = create("t", 2);
  const TopicPartition fickle{steady.topic, {1}};
  append(steady, {"a", "b"});
  append(fickle, {"x", "y", "z"});
  Reader reader = open(steady);
  const Message& held = await_record(reader);

  const Values all{"0:x", "1:y", "2:z"};
  for (const std::int64_t from : {2, 0, 1, 0, 0}) {
    must(reader.consumer->open(fickle, {1}))->peek();  // Closed again with a fetch under way.
    const auto feed = must(reader.consumer->open(fickle, {from}));
    EXPECT_EQ(read_to(*reader.consumer, *feed, 3), Values(all.begin() + from, all.end()));
  }
  EXPECT_EQ(fault_of(reader.consumer->open(steady, {0})), Fault::kClientDead);
  EXPECT_EQ(held.record.value, "a");
  EXPECT_EQ(read_to(reader, 2), (Values{"0:a", "1:b"}));
}

TEST_P(LogContract, LosesAndRepeatsNothingAsBurstsAlternateWithQuiet) {
  constexpr int kBurst = 5000;
  const TopicPartition topic = create("t");
  Reader reader = open(topic);
  for (int first = 0; first < 2 * kBurst; first += kBurst) {
    for (int tick = 0; tick < 22; ++tick) {  // Long enough for the feed to be taken for idle.
      read_to(reader, first);
      form().let_pass(100ms);
    }
    std::vector<std::string> burst;
    Values expected;
    for (int offset = first; offset < first + kBurst; ++offset) {
      burst.push_back(std::to_string(std::hash<std::string>{}(std::to_string(offset))) +
                      std::string(200, 'x'));
      expected.push_back(std::to_string(offset) + ":" + burst.back());
    }
    for (auto part = burst.begin(); part != burst.end(); part += kBurst / 5) {
      append(topic, {part, part + (kBurst / 5)});
    }
    EXPECT_TRUE(read_to(reader, first + kBurst) == expected);
  }
}

TEST_P(LogContract, DeletingRecordsMovesTheStart) {
  const TopicPartition topic = create("t");
  append(topic, {"a", "b", "c"});
  must(admin().delete_before({{topic, {2}}}));
  must(admin().delete_before({{topic, {1}}}));
  EXPECT_EQ(watermarks(topic).start.value, 2);
  EXPECT_EQ(watermarks(topic).end.value, 3);
  EXPECT_EQ(fault_of(admin().delete_before({{topic, {4}}})), Fault::kOutOfRange);

  Reader kept = open(topic, 2);
  EXPECT_EQ(read_to(kept, 3), (Values{"2:c"}));
  for (const std::int64_t from : {1, 4}) {
    Reader reader = open(topic, from);
    EXPECT_EQ(await_failure(reader), Fault::kOutOfRange);
    EXPECT_EQ(reader.feed->position().value, from);
  }
}

TEST_P(LogContract, ACompactedTopicWantsKeysAndKeepsItsStart) {
  const TopicPartition topic = create("t", 1, {{"cleanup.policy", "compact"}});
  append(topic, {"a"});
  EXPECT_EQ(fault_of(admin().delete_before({{topic, {1}}})), Fault::kPermanent);

  const auto producer = begin("p");
  const auto sent = producer->send(producer->route(topic), {std::nullopt, "v", kSomeTime});
  EXPECT_EQ(fault_of(sent ? producer->commit() : sent), Fault::kPermanent);
}

}  // namespace
}  // namespace weir::log::contract
