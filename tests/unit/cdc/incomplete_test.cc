// Transactions that cannot be completed, and topics that assembly cannot work with.
#include "tests/unit/cdc/scenario.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr Topic<std::string, Row> kSetAside{"weir.test.txns-set-aside"};
constexpr Topic<std::string, std::string> kRetry{"weir.retry.shop.txns"};
constexpr const char* kLack = "transaction 2 lacks 1 of its 2 changes to public.items";

class Incomplete : public Scenario {
 protected:
  /// Writes three transactions. Returns the row that the second lacks.
  KafkaRecord write_with_a_gap() {
    write(records({insert(1)}));
    KafkaRecord late =
        write_without(2, records({insert(2), insert(3, "items"), insert(4, "items")}));
    write(records({insert(5)}));
    return late;
  }

  Ids events() {
    Ids events;
    for (const auto& record : weir()->read(kSetAside)) {
      events.push_back(record.value.value_or(Row()).get<std::string>("event"));
    }
    return events;
  }

  void ask(const std::string& action) {
    weir()->write(kRetry, "2", action);
    ASSERT_EQ(wait(1min), "");
  }
};

TEST_F(Incomplete, HoldsUpTheRestUntilItsRowArrives) {
  const KafkaRecord late = write_with_a_gap();
  ASSERT_EQ(wait(1h), "");
  EXPECT_EQ(weir().ids(), Ids{"1"});
  EXPECT_TRUE(mentions(weir().status(), kLack));

  write({late});
  EXPECT_EQ(weir().ids(), (Ids{"2", "3"}));
  EXPECT_EQ(finish(), "");
}

TEST_F(Incomplete, FailsARunWhoseInputEnds) {
  write_with_a_gap();
  EXPECT_TRUE(mentions(finish(), kLack));
  EXPECT_EQ(weir().ids(), Ids{"1"});
}

TEST_F(Incomplete, IsOvertakenInAnyOrder) {
  assembly_.options = {.order = CommitOrder::kAny, .partitions = 1};
  write_with_a_gap();
  EXPECT_TRUE(mentions(finish(), kLack));
  EXPECT_EQ(weir().ids(), (Ids{"1", "3"}));
}

TEST_F(Incomplete, IsNotMadeUpForByARepeat) {
  const std::vector<KafkaRecord> sent = records({insert(1), insert(2)});
  write({sent[0], sent[1], sent[1], sent[3]});
  EXPECT_TRUE(mentions(finish(), "transaction 1 lacks 1 of its 2 changes to public.orders"));
  EXPECT_EQ(weir().ids(), Ids{});
}

TEST_F(Incomplete, IsNotMadeUpForByAnEarlierRunWhenEndCountsOnlyTheLast) {
  const SourceTransaction both = commit({insert(1), insert(2)});
  write({connector_.begin(both), connector_.row(both, both.rows[0])});
  connector_.clock += 5s;
  const KafkaRecord late = write_without(
      1, {connector_.begin(both), connector_.row(both, both.rows[1]), connector_.end(both)});
  EXPECT_TRUE(mentions(finish(), "transaction 1 lacks 1 of its 1 changes"));

  write({late});
  EXPECT_EQ(finish(), "");
  EXPECT_EQ(outline(weir().transactions().at(0)), "insert:1 insert:2");
}

TEST_F(Incomplete, StopsTheProgramOnlyOnceItsPatienceIsSpent) {
  assembly_.options.on_incomplete = IncompletePolicy::kStop;
  write_with_a_gap();
  EXPECT_EQ(wait(4min), "");
  EXPECT_TRUE(mentions(wait(2min), kLack));
}

TEST_F(Incomplete, IsSetAsideAndRetried) {
  assembly_.options.on_incomplete = IncompletePolicy::kSetAside;
  const KafkaRecord late = write_with_a_gap();
  ASSERT_EQ(wait(6min), "");
  const std::vector<TransactionChunk> others = weir().transactions();
  ASSERT_EQ(others.size(), 2U);
  EXPECT_EQ(others[1].state, TableState::kDegraded);
  EXPECT_TRUE(mentions(weir().status(), "public.items is degraded"));

  const auto written = weir()->read(kSetAside);
  ASSERT_EQ(written.size(), 3U);
  EXPECT_EQ(written[0].value.value_or(Row())["missing"].to_json(), R"({"public.items":1})");
  EXPECT_TRUE(mentions(written[2].value.value_or(Row()).to_json(), R"("after":{"id":4})"));

  ask("retry");
  EXPECT_EQ(events(), Ids{"refused"});
  write({late});
  EXPECT_EQ(weir().ids(), Ids{});

  weir()->lose_disk_and_restart();
  ask("retry");
  const std::vector<TransactionChunk> retried = weir().transactions();
  ASSERT_EQ(retried.size(), 1U);
  EXPECT_TRUE(retried[0].retried);
  EXPECT_EQ(outline(retried[0]), "insert:2 insert:3 insert:4");
  EXPECT_EQ(events(), Ids{"delivered"});

  ask("retry");
  EXPECT_EQ(finish(), "");
  EXPECT_EQ(weir().ids(), Ids{});
}

TEST_F(Incomplete, IsForcedThroughInAnyOrder) {
  assembly_.options = {.order = CommitOrder::kAny, .on_incomplete = IncompletePolicy::kSetAside};
  write_with_a_gap();
  ASSERT_EQ(wait(6min), "");
  EXPECT_EQ(weir().ids().size(), 2U);
  ask("force");
  EXPECT_EQ(outline(weir().transactions().at(0)), "insert:2 insert:4");
  EXPECT_EQ(finish(), "");
}

TEST_F(Incomplete, StaysDiscardedWhenItsRowArrives) {
  assembly_.options.on_incomplete = IncompletePolicy::kSetAside;
  const KafkaRecord late = write_with_a_gap();
  EXPECT_TRUE(mentions(finish(), kLack));
  ask("discard");
  write({late});
  EXPECT_EQ(finish(), "");
  EXPECT_EQ(weir().ids(), (Ids{"1", "3"}));
  EXPECT_EQ(events().back(), "discarded");
}

TEST_F(Incomplete, FollowsFromASkippedRow) {
  assembly_.driver.config.on_bad_record = BadRecordPolicy::kSkip;
  KafkaRecord cut = write_with_a_gap();
  cut.value.resize(cut.value.size() / 2);
  write({cut});
  EXPECT_TRUE(mentions(finish(), kLack));
  EXPECT_EQ(weir()->progress().counts.bad_records, 1);
}

TEST_F(Incomplete, FollowsFromASkippedEndUntilTheConnectorRepeatsIt) {
  assembly_.driver.config.on_bad_record = BadRecordPolicy::kSkip;
  std::vector<KafkaRecord> sent = records({insert(1)});
  const KafkaRecord end = sent.back();
  sent.back().value = "not JSON";
  write(sent);
  write(records({insert(2)}));
  EXPECT_TRUE(mentions(finish(), "transaction 1 lacks its END marker"));
  EXPECT_EQ(weir().ids(), Ids{});

  write({end});
  EXPECT_EQ(weir().ids(), (Ids{"1", "2"}));
}

TEST_F(Incomplete, IsNotWhatABeginWithNoRowsAndNoEndIs) {
  write({connector_.begin(commit({}))});
  write(records({insert(1)}));
  EXPECT_EQ(finish(), "");
  EXPECT_EQ(weir().ids(), Ids{"2"});
}

TEST_F(Incomplete, IsReportedWhenNoMarkerSpeaksOfItsRows) {
  write(records({insert(1)}));
  write({records({insert(2)}).at(1)});
  write(records({insert(3)}));
  EXPECT_TRUE(mentions(finish(), "transaction 2 lacks its END marker"));
}

using Limits = Scenario;

TEST_F(Limits, AFullQuotaStopsTheProgramUntilThereIsRoom) {
  assembly_.options.spill_quota = 4000;
  std::vector<SourceRow> rows;
  rows.reserve(100);
  for (std::int64_t key = 0; key < 100; ++key) rows.push_back(insert(key));
  const KafkaRecord end = write_without(101, records(rows));
  EXPECT_TRUE(mentions(finish(), "spill_quota"));

  assembly_.options.spill_quota = 400'000;
  weir().restart_as(assembly_);
  ASSERT_EQ(wait(1s), "");
  write({end});
  ASSERT_EQ(finish(), "");
  const std::vector<TransactionChunk> delivered = weir().transactions();
  ASSERT_EQ(delivered.size(), 1U);
  EXPECT_EQ(delivered[0].changes.size(), rows.size());
}

TEST_F(Limits, TheQuotaIsGivenBackAsTransactionsLeave) {
  assembly_.options.spill_quota = 4000;
  assembly_.options.chunk_rows = 2;
  for (int round = 0; round < 30; ++round) {
    const KafkaRecord end = write_without(4, records({insert(1), insert(2), insert(3)}));
    ASSERT_EQ(wait(1s), "");
    write({end});
    ASSERT_EQ(weir().ids().size(), 1U);
  }
}

TEST_F(Limits, ABacklogLargerThanTheCacheKeepsItsOrder) {
  const KafkaRecord late = write_without(1, records({insert(0)}));
  Ids expected = {"1"};
  for (std::int64_t key = 1; key < 2200; ++key) {
    write(records({insert(key)}));
    expected.push_back(std::to_string(number_));
  }
  ASSERT_EQ(wait(1s), "");
  EXPECT_TRUE(mentions(weir().status(), "2200 transactions are open"));
  write({late});
  EXPECT_EQ(weir().ids(), expected);
}

TEST_F(Limits, ChunksEndAtTheirSizeInBytes) {
  assembly_.options.chunk_bytes = 1;
  write(records({insert(1), insert(2), insert(3)}));
  EXPECT_EQ(weir().ids(), Ids{"1"});
  EXPECT_EQ(weir().chunks(), 3);
}

using Topics = Scenario;

TEST_F(Topics, SeveralMarkerPartitionsAreRefusedInCommitOrder) {
  weir()->create_topic("shop.transaction", 3);
  const std::string error = finish();
  EXPECT_TRUE(mentions(error, "shop.transaction has 3 partitions"));
  EXPECT_TRUE(mentions(error, "--order any"));
}

TEST_F(Topics, ARowWithNoTransactionBlockNamesTheSetting) {
  write(loose({insert(1)}));
  EXPECT_TRUE(mentions(finish(), "provide.transaction.metadata=true"));
}

TEST_F(Topics, ATableThatAppearsLaterIsAdopted) {
  assembly_.source.tables = {"public.orders", "public.items"};
  write(records({insert(1), insert(2, "unread")}));
  EXPECT_EQ(outline(weir().transactions().at(0)), "insert:1");
  write(records({insert(3), insert(4, "items")}));
  ASSERT_EQ(wait(1min), "");
  EXPECT_EQ(outline(weir().transactions().at(0)), "insert:3 insert:4");
}

class RestoredDatabase : public Scenario {
 protected:
  void write_two_and_restore() {
    write(records({insert(1)}));
    write(records({insert(2)}));
    ASSERT_EQ(weir().ids(), (Ids{"1", "2"}));
    number_ = 1;
    lsn_ = 110;
  }
};

TEST_F(RestoredDatabase, StopsTheProgramUntilTheEpochIsRaised) {
  write_two_and_restore();
  write(records({insert(3)}));
  EXPECT_TRUE(mentions(finish(), "transaction 2 lies before others"));
  EXPECT_EQ(weir().ids(), Ids{});

  ++assembly_.source.decode.epoch;
  weir().restart_as(assembly_);
  ASSERT_EQ(finish(), "");
  EXPECT_EQ(outline(weir().transactions().at(0)), "insert:3");
}

TEST_F(RestoredDatabase, IsNoticedEvenIfItsClockWentBackToo) {
  write_two_and_restore();
  number_ = 7;
  connector_.clock -= 3s;
  write(records({insert(3)}));
  EXPECT_TRUE(mentions(finish(), "raise DecodeOptions::epoch"));
}

}  // namespace
}  // namespace weir::test
