// Transactions, and the group that fences them.
#include <atomic>

#include "tests/contract/form.h"

namespace weir::log::contract {
namespace {

std::vector<std::int32_t> slots_of(const Joined& joined) {
  std::vector<std::int32_t> slots;
  slots.reserve(joined.assignment.slots.size());
  for (const Partition slot : joined.assignment.slots) slots.push_back(slot.value);
  return slots;
}

/// Whether the members, once polled, have all reached one generation after `past`.
bool agree(Generation past, std::initializer_list<Joined*> members) {
  bool agreed = true;
  for (Joined* joined : members) joined->poll();
  for (const Joined* joined : members) {
    const Generation generation = joined->assignment.generation;
    agreed = agreed && generation > past && generation == (*members.begin())->assignment.generation;
  }
  return agreed;
}

TEST_P(LogContract, ReadsOnlyCommittedRecordsAndPassesTheMarkers) {
  const TopicPartition topic = create("t");
  const auto producer = begin("p");
  send(*producer, topic, "a");
  send(*producer, topic, "b");
  must(producer->commit());
  EXPECT_EQ(producer->written_to(producer->route(topic)).value, 2);

  must(producer->begin());
  send(*producer, topic, "aborted");
  await_end(topic, 4);
  must(producer->abort());
  Reader reader = open(topic);
  EXPECT_EQ(read_to(reader, 5), (Values{"0:a", "1:b"}));
  EXPECT_TRUE(reader.feed->at_end());

  must(producer->begin());
  send(*producer, topic, "c");
  must(producer->commit());
  EXPECT_EQ(producer->written_to(producer->route(topic)).value, 6);
  EXPECT_FALSE(producer->may_have_stray_end());
  EXPECT_EQ(read_to(reader, 7), (Values{"5:c"}));

  Reader from_marker = open(topic, 6);
  EXPECT_EQ(read_to(from_marker, 7), Values{});
}

TEST_P(LogContract, AnOpenTransactionHoldsBackAllThatFollowsButNotTheWatermark) {
  const TopicPartition topic = create("t");
  append(topic, {"before"});
  const auto producer = begin("p");
  send(*producer, topic, "open");
  await_end(topic, 2);
  append(topic, {"after"});
  EXPECT_EQ(watermarks(topic).end.value, 3);

  Reader reader = open(topic);
  EXPECT_EQ(read_to(reader, 1), (Values{"0:before"}));
  await([&] { return reader.feed->peek() == nullptr && reader.feed->at_end(); });
  EXPECT_EQ(reader.feed->position().value, 1);
  EXPECT_EQ(reader.feed->known_end(), NextOffset{3});

  must(producer->commit());
  EXPECT_EQ(read_to(reader, 4), (Values{"1:open", "2:after"}));
}

TEST_P(LogContract, InterleavedTransactionsEndApart) {
  const TopicPartition topic = create("t");
  const auto kept = begin("kept");
  const auto dropped = begin("dropped");
  std::int64_t end = 0;
  for (auto* producer : {dropped.get(), kept.get(), dropped.get(), kept.get()}) {
    send(*producer, topic, "v");
    await_end(topic, ++end);
  }
  must(kept->commit());
  must(dropped->abort());
  Reader reader = open(topic);
  EXPECT_EQ(read_to(reader, 6), (Values{"1:v", "3:v"}));
}

TEST_P(LogContract, InitAbortsAndFencesTheEarlierHolderOfAnId) {
  const TopicPartition topic = create("t");
  const auto zombie = begin("p");
  send(*zombie, topic, "zombie");
  await_end(topic, 1);

  const auto heir = begin("p");
  send(*heir, topic, "heir");
  must(heir->commit());
  EXPECT_EQ(fault_of(zombie->commit()), Fault::kClientDead);
  EXPECT_EQ(fault_of(zombie->abort()), Fault::kClientDead);
  Reader reader = open(topic);
  EXPECT_EQ(read_to(reader, 4), (Values{"2:heir"}));
}

TEST_P(LogContract, AnEmptyTransactionAsksNobodySoEvenAZombieCommitsIt) {
  const auto zombie = begin("p");
  const auto heir = begin("p");
  EXPECT_TRUE(zombie->commit());
}

TEST_P(LogContract, DestroyingAProducerLeavesItsTransactionOpen) {
  const TopicPartition topic = create("t");
  auto producer = begin("p");
  send(*producer, topic, "open");
  await_end(topic, 1);
  producer.reset();

  Reader reader = open(topic);
  await([&] { return reader.feed->peek() == nullptr && reader.feed->at_end(); });
  EXPECT_EQ(reader.feed->position().value, 0);
  begin("p");
  EXPECT_EQ(read_to(reader, 2), Values{});
}

TEST_P(LogContract, TheBrokerAbortsATransactionThatOutlivesItsTimeout) {
  const TopicPartition topic = create("t");
  const auto hasty = form().connect(group(), 2s);
  const auto producer = hasty->transactional_producer(unique("p"));
  must(producer->init());
  must(producer->begin());
  send(*producer, topic, "late");

  Reader reader = open(topic);
  EXPECT_EQ(read_to(reader, 2), Values{});
  EXPECT_EQ(fault_of(producer->commit()), Fault::kClientDead);
}

TEST_P(LogContract, OffsetsCommitWithTheirTransactionAndAreUnstableUntilItEnds) {
  const TopicPartition input = create("input", 2);
  const TopicPartition untouched{input.topic, {1}};
  const Joined joined = join(create("slots").topic);
  const Checkpoints first{{input, {{7}, "time=\"é\""}}};
  const auto producer = begin("p");
  EXPECT_TRUE(await_committed(input).empty());

  must(producer->send_offsets(first, *joined.assignment.token));
  EXPECT_EQ(fault_of(admin().committed({{untouched, input}})), Fault::kRetriable);
  EXPECT_TRUE(must(admin().committed({&untouched, 1})).empty());
  must(producer->commit());
  EXPECT_TRUE(await_committed(input) == first);
  EXPECT_TRUE(must(admin().committed({{untouched, input}})) == first);

  must(producer->begin());
  must(producer->send_offsets({{input, {{9}}}}, *joined.assignment.token));
  must(producer->abort());
  EXPECT_TRUE(await_committed(input) == first);

  const Checkpoints rewound{{input, {{0}}}};
  must(producer->begin());
  must(producer->send_offsets(rewound, *joined.assignment.token));
  must(producer->commit());
  EXPECT_TRUE(await_committed(input) == rewound);
}

TEST_P(LogContract, OffsetMetadataHasALimit) {
  const TopicPartition input = create("input");
  const Joined joined = join(input.topic);
  const auto producer = begin("p");
  const auto send_with = [&](std::size_t size) {
    return producer->send_offsets({{input, {{1}, std::string(size, 'x')}}},
                                  *joined.assignment.token);
  };
  must(send_with(4096));
  EXPECT_EQ(fault_of(send_with(4097)), Fault::kPermanent);
}

TEST_P(LogContract, ATokenOfAnEarlierGenerationIsStale) {
  const TopicPartition input = create("input");
  const TopicPartition output = create("output");
  Joined first = join(input.topic);
  const Assignment old = first.assignment;
  const auto producer = begin("p");
  send(*producer, output, "fenced");
  await_end(output, 1);

  Joined second{log().member({})};
  must(second.member->subscribe(input.topic, {}));
  await([&] { return agree(old.generation, {&first, &second}); });

  const Checkpoints offsets{{input, {{1}}}};
  EXPECT_EQ(fault_of(producer->send_offsets(offsets, *old.token)), Fault::kStaleToken);
  EXPECT_EQ(fault_of(producer->commit()), Fault::kStaleToken);
  must(producer->abort());
  EXPECT_TRUE(await_committed(input).empty());

  // Either member's token will do: Kafka never looks at who was assigned the partition.
  for (const Joined* joined : {&first, &second}) {
    must(producer->begin());
    send(*producer, output, "granted");
    must(producer->send_offsets(offsets, *joined->assignment.token));
    must(producer->commit());
  }
  Reader reader = open(output);
  EXPECT_EQ(read_to(reader, 6), (Values{"2:granted", "4:granted"}));
  EXPECT_TRUE(await_committed(input) == offsets);
}

TEST_P(LogContract, AnAbortInTheMidstOfSendingDoesNotSpoilTheNextTransaction) {
  constexpr std::int32_t kPartitions = 4;
  constexpr std::int64_t kRecordsEach = 50;
  const TopicPartition topic = create("t", kPartitions);
  const auto stale = join(topic.topic).assignment.token;
  const auto producer = begin("p");
  const std::string value(20'000, 'x');
  std::int64_t end = 0;
  for (int round = 0; round < 6; ++round) {
    for (std::int32_t sent = 0; sent < kRecordsEach * kPartitions; ++sent) {
      send(*producer, {topic.topic, {sent % kPartitions}}, value);
    }
    if (round % 2 == 0) {
      EXPECT_EQ(fault_of(producer->send_offsets({{topic, {{0}}}}, *stale)), Fault::kStaleToken);
    }
    must(producer->abort());
    must(producer->begin());
    send(*producer, topic, "next");
    must(producer->commit());
    end += kRecordsEach + 3;  // With two markers and "next", if nothing was purged.
    ASSERT_EQ(producer->written_to(producer->route(topic)).value, end - 1);
    must(producer->begin());
  }
}

TEST_P(LogContract, TheTokenOfAMemberThatHasLeftIsStale) {
  const TopicPartition input = create("input");
  const auto token = join(input.topic).assignment.token;
  EXPECT_EQ(fault_of(begin("p")->send_offsets({{input, {{1}}}}, *token)), Fault::kStaleToken);
}

TEST_P(LogContract, SlotsAreDealtByRangeAsMembersComeAndGo) {
  using Slots = std::vector<std::int32_t>;
  const std::string slots = create("slots", 5).topic;
  const std::vector<std::string> inputs{create("input", 8).topic};
  std::atomic<bool> woken = false;
  Joined first{log().member([&] { woken = true; })};
  must(first.member->subscribe(slots, inputs));
  await([&] { return woken && agree({}, {&first}); });
  EXPECT_EQ(slots_of(first), (Slots{0, 1, 2, 3, 4}));
  EXPECT_FALSE(must(first.member->poll()).has_value());

  const Generation alone = first.assignment.generation;
  woken = false;
  Joined second{log().member({})};
  must(second.member->subscribe(slots, inputs));
  await([&] { return woken && agree(alone, {&first, &second}); });
  EXPECT_EQ(std::min(slots_of(first), slots_of(second)), (Slots{0, 1, 2}));
  EXPECT_EQ(std::max(slots_of(first), slots_of(second)), (Slots{3, 4}));

  const Generation together = first.assignment.generation;
  second.member.reset();
  await([&] { return agree(together, {&first}); });
  EXPECT_EQ(slots_of(first), (Slots{0, 1, 2, 3, 4}));
}

TEST_P(LogContract, AMemberWithNoSlotStillSeesEachGeneration) {
  const std::string slots = create("slots").topic;
  Joined first = join(slots);
  Joined second{log().member({})};
  Joined third{log().member({})};
  must(second.member->subscribe(slots, {}));
  await([&] { return agree({}, {&first, &second}); });
  must(third.member->subscribe(slots, {}));
  await([&] { return agree({}, {&first, &second, &third}); });
  EXPECT_EQ(slots_of(first).size() + slots_of(second).size() + slots_of(third).size(), 1);
}

TEST_P(LogContract, OnlyARealChangeOfSubscriptionStartsAGeneration) {
  const TopicPartition slots = create("slots");
  const std::vector<std::string> extra{create("extra").topic};
  Joined joined = join(slots.topic);
  const Generation first = joined.assignment.generation;
  must(joined.member->subscribe(slots.topic, {}));
  form().let_pass(500ms);
  EXPECT_FALSE(agree(first, {&joined}));

  must(joined.member->subscribe(slots.topic, extra));
  await([&] { return agree(first, {&joined}); });
  const Generation second = joined.assignment.generation;
  must(joined.member->subscribe(slots.topic, {}));
  await([&] { return agree(second, {&joined}); });
  EXPECT_TRUE(begin("p")->send_offsets({{slots, {{0}}}}, *joined.assignment.token));
}

}  // namespace
}  // namespace weir::log::contract
