// Snapshots of each kind, what else lies outside transactions, and values that PostgreSQL left out.
#include "tests/unit/cdc/scenario.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

class Snapshots : public Scenario, public testing::WithParamInterface<std::uint64_t> {
 protected:
  Snapshots() { assembly_.driver = {.seed = GetParam(), .steps_between_crashes = 10}; }

  void write_initial() {
    write(loose({snapshot_row(3, "first"), snapshot_row(6, "true"), snapshot_row(9, "last")}));
  }

  Ids outlines() {
    EXPECT_EQ(finish(), "");
    delivered_ = weir().transactions();
    Ids outlines;
    for (const TransactionChunk& whole : delivered_) outlines.push_back(outline(whole));
    return outlines;
  }

  std::vector<TransactionChunk> delivered_;
};

INSTANTIATE_TEST_SUITE_P(Seed, Snapshots, testing::Values(1, 2, 3, 4));

TEST_P(Snapshots, TheInitialOneIsCommitZero) {
  write_initial();
  write(records({insert(1)}));
  ASSERT_EQ(outlines(), (Ids{"read:3 read:6 read:9", "insert:1"}));
  EXPECT_EQ(delivered_[0].snapshot, SnapshotKind::kInitial);
  EXPECT_EQ(delivered_[0].commit, CommitNumber{0});
  EXPECT_EQ(delivered_[1].state, TableState::kConsistent);
  EXPECT_EQ(weir().status(), "");
}

TEST_P(Snapshots, ItSettlesForARowThatTrailsTheLast) {
  connector_.clock = weir()->now();
  const KafkaRecord trailing =
      write_without(0, loose({snapshot_row(1, "first"), snapshot_row(2, "last")}));
  ASSERT_EQ(wait(1s), "");
  EXPECT_TRUE(mentions(weir().status(), "public.orders is backfilling"));
  write({trailing});
  EXPECT_EQ(outlines(), Ids{"read:2 read:1"});
}

TEST_P(Snapshots, OneThatNeverEndsIsIncomplete) {
  write(loose({snapshot_row(1, "first"), snapshot_row(2, "true")}));
  EXPECT_TRUE(mentions(finish(), "a snapshot lacks its last row"));
  EXPECT_EQ(weir().ids(), Ids{});
}

TEST_P(Snapshots, OneWhoseLastRowIsInATableThatIsNotReadStillCloses) {
  write(loose({snapshot_row(3, "first"), snapshot_row(6, "last_in_data_collection")}));
  EXPECT_EQ(outlines(), Ids{"read:3 read:6"});
}

TEST_P(Snapshots, AnInterruptedAttemptIsDropped) {
  write(loose({snapshot_row(1, "first"), snapshot_row(3, "true")}));
  write_initial();
  write(records({insert(2)}));
  EXPECT_EQ(outlines(), (Ids{"read:3 read:6 read:9", "insert:2"}));
}

TEST_P(Snapshots, AnInterruptedAttemptIsDroppedInAnyOrder) {
  assembly_.options.order = CommitOrder::kAny;
  write(loose({snapshot_row(1, "first"), snapshot_row(3, "true")}));
  write_initial();
  EXPECT_EQ(outlines(), Ids{"read:3 read:6 read:9"});
}

TEST_P(Snapshots, WithoutOneTablesArePartial) {
  write(records({insert(1)}));
  ASSERT_EQ(outlines(), Ids{"insert:1"});
  EXPECT_EQ(delivered_[0].state, TableState::kPartial);
  EXPECT_TRUE(mentions(weir().status(), "all tables are partial"));
}

TEST_P(Snapshots, ARepeatedOneReplacesItsTablesBetweenTwoCommits) {
  assembly_.source.tables = {"public.orders"};
  write(records({insert(1)}));
  write(records({insert(3)}));
  write(loose({snapshot_row(3, "first"), snapshot_row(6, "last")}));
  write(records({insert(9)}));
  ASSERT_EQ(outlines(), (Ids{"insert:1", "insert:3", "truncate read:3 read:6", "insert:9"}));
  EXPECT_EQ(delivered_[1].state, TableState::kPartial);
  EXPECT_EQ(delivered_[2].snapshot, SnapshotKind::kRepeated);
  EXPECT_EQ(delivered_[2].state, TableState::kConsistent);
}

TEST_P(Snapshots, ARepeatedOneThatIsNotFullRemovesNothing) {
  assembly_.options.repeated_snapshots_are_full = false;
  write(records({insert(3)}));
  write(loose({snapshot_row(3, "first"), snapshot_row(6, "last")}));
  EXPECT_EQ(outlines(), (Ids{"insert:3", "read:3 read:6"}));
}

TEST_P(Snapshots, ARepeatedOneThatIsReadTooLateRemovesNothing) {
  write(records({insert(1)}));
  const std::vector<KafkaRecord> snapshot =
      loose({snapshot_row(3, "first"), snapshot_row(6, "last")});
  write(records({insert(2)}));
  ASSERT_EQ(outlines().size(), 2U);
  write(snapshot);
  ASSERT_EQ(outlines(), Ids{"read:3 read:6"});
  EXPECT_EQ(delivered_[0].state, TableState::kDegraded);
}

TEST_P(Snapshots, IncrementalRowsKeepTheirPlaceInTheirPartition) {
  write_initial();
  const KafkaRecord late = write_without(2, records({insert(3), insert(1)}));
  write(loose({snapshot_row(3, "incremental"), snapshot_row(6, "incremental")}));
  write(records({insert(6)}));
  ASSERT_EQ(wait(1min), "");
  EXPECT_EQ(weir().ids(), Ids{"snapshot"});

  write({late});
  ASSERT_EQ(outlines(), (Ids{"insert:3 insert:1", "read:3 read:6", "insert:6"}));
  EXPECT_EQ(delivered_[1].snapshot, SnapshotKind::kIncremental);
  EXPECT_EQ(delivered_[2].state, TableState::kBackfilling);

  connector_.clock += 1min;
  write(records({insert(7)}));
  ASSERT_EQ(outlines(), Ids{"insert:7"});
  EXPECT_EQ(delivered_[0].state, TableState::kConsistent);
}

TEST_P(Snapshots, IncrementalRowsOfAnIdleDatabaseAreDelivered) {
  write(loose({snapshot_row(3, "incremental")}));
  EXPECT_EQ(outlines(), Ids{"read:3"});
}

TEST_P(Snapshots, AMysqlTruncateComesOnceBetweenItsNeighbours) {
  connector_.dialect = Dialect::kMysqlGtid;
  write(records({insert(1)}));
  const std::vector<KafkaRecord> truncate = loose({{.op = 't'}});
  write(truncate);
  write(records({insert(3)}));
  EXPECT_EQ(outlines(), (Ids{"insert:1", "truncate", "insert:3"}));
  write(truncate);
  EXPECT_EQ(outlines(), Ids{});
}

class Toast : public Scenario {
 protected:
  static SourceRow document(char op, std::int64_t key, const std::string& body) {
    return {.op = op, .key = key, .after = Row().set("id", key).set("body", body)};
  }

  /// Commits the rows, and returns the body in the last, or "unchanged".
  std::string body_after(std::vector<SourceRow> rows) {
    write(records(std::move(rows)));
    const Row after = weir().transactions().at(0).changes.back().after;
    return after["body"].is_unchanged() ? "unchanged" : after.get<std::string>("body");
  }

  const std::string left_out_ = "__debezium_unavailable_value";
  const std::string large_ = std::string(3000, 'a');
};

TEST_F(Toast, IsRefilledFromASnapshotAndAfterARestart) {
  SourceRow read = document('r', 1, large_);
  read.snapshot = "last";
  write(loose({read}));
  ASSERT_EQ(weir().ids(), Ids{"snapshot"});
  weir()->lose_disk_and_restart();
  EXPECT_EQ(body_after({document('u', 1, left_out_)}), large_);
  EXPECT_EQ(body_after({document('u', 1, left_out_)}), large_);
}

TEST_F(Toast, FollowsTheLatestValueWithinATransaction) {
  const std::string newer(3000, 'b');
  EXPECT_EQ(
      body_after({document('c', 1, large_), document('u', 1, newer), document('u', 1, left_out_)}),
      newer);
}

TEST_F(Toast, MovesWithAKeyUpdateAcrossPartitionsAndChunks) {
  assembly_.options.chunk_rows = 1;
  body_after({document('c', 1, large_)});
  SourceRow moved = document('c', 2, left_out_);
  moved.other_key = 1;
  EXPECT_EQ(body_after({{.op = 'd', .key = 1, .other_key = 2}, moved}), large_);
  EXPECT_EQ(body_after({document('u', 2, left_out_)}), large_);
  EXPECT_EQ(body_after({document('u', 1, left_out_)}), "unchanged");
}

TEST_F(Toast, IsForgottenWhenItsRowShrinksOrGoes) {
  body_after({document('c', 1, large_), document('c', 2, large_), document('c', 3, large_)});
  EXPECT_EQ(body_after({document('u', 1, "small"), document('u', 1, left_out_)}), "unchanged");
  EXPECT_EQ(body_after({{.op = 'd', .key = 2}, document('u', 2, left_out_)}), "unchanged");
  EXPECT_EQ(body_after({{.op = 't'}, document('c', 4, large_), document('u', 3, left_out_)}),
            "unchanged");
  EXPECT_EQ(body_after({document('u', 4, left_out_)}), large_);
}

TEST_F(Toast, StaysUnchangedIfRefillIsOff) {
  assembly_.options.refill_unchanged = false;
  EXPECT_EQ(body_after({document('c', 1, large_), document('u', 1, left_out_)}), "unchanged");
}

}  // namespace
}  // namespace weir::test
