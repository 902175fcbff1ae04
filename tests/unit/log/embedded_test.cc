// The contract on the embedded log, and what that log can do beyond it.
#include "engine/log/embedded.h"

#include <thread>

#include "tests/contract/form.h"

namespace weir::log::contract {

INSTANTIATE_TEST_SUITE_P(Unit, LogContract, testing::Values(embedded_form));

namespace {

class Embedded : public testing::Test {
 protected:
  using Values = std::vector<std::string>;

  Embedded() { cluster.ensure_topic(topic.topic, 1); }

  std::unique_ptr<EmbeddedLog> connect() {
    return cluster.connect({.group = "group", .mishap = [this](Call call) {
                              return call == fated_call_ ? std::exchange(fate_, Mishap::kNone)
                                                         : Mishap::kNone;
                            }});
  }

  void befall(Call call, Mishap mishap) {
    fated_call_ = call;
    fate_ = mishap;
  }

  std::unique_ptr<TransactionalProducer> begin_with(Bytes value) {
    auto producer = log->transactional_producer("id");
    must(producer->init());
    must(producer->begin());
    must(producer->send(producer->route(topic), record_of(value)));
    return producer;
  }

  Joined join(Log& through) {
    Joined joined{through.member({})};
    must(joined.member->subscribe(topic.topic, {}));
    joined.poll();
    return joined;
  }

  Outcome<> commit_with(const Assignment& assignment) {
    const auto producer = begin_with("v");
    const auto sent = producer->send_offsets({{topic, {{1}}}}, *assignment.token);
    return sent ? producer->commit() : sent;
  }

  Values read_all() {
    const auto other = cluster.connect({});
    const auto consumer = other->consumer(ReadPattern::kInput, {});
    const auto feed =
        must(consumer->open(topic, must(other->admin()->watermarks({&topic, 1})).at(0).start));
    Values values;
    for (; const Message* message = feed->peek(); feed->pop()) {
      values.push_back(std::to_string(message->offset.value) + ":" +
                       std::string{message->record.value.value_or("null")});
    }
    return values;
  }

  engine::VirtualClock clock;
  EmbeddedCluster cluster{clock};
  std::unique_ptr<EmbeddedLog> log = connect();
  TopicPartition topic{"t", {0}};

 private:
  Call fated_call_{};
  Mishap fate_ = Mishap::kNone;
};

TEST_F(Embedded, EachMishapOfACommitHasItsStatedEffect) {
  struct Case {
    Mishap mishap;
    Fault fault;
    bool takes_effect;
    bool severs;
  };
  for (const Case& expected : {Case{Mishap::kRefused, Fault::kAbortable, false, false},
                               Case{Mishap::kRequestLost, Fault::kClientDead, false, false},
                               Case{Mishap::kReplyLost, Fault::kClientDead, true, false},
                               Case{Mishap::kCrashBefore, Fault::kClientDead, false, true},
                               Case{Mishap::kCrashAfter, Fault::kClientDead, true, true}}) {
    SCOPED_TRACE(static_cast<int>(expected.mishap));
    log = connect();
    const auto producer = begin_with("v");
    const std::size_t before = read_all().size();
    befall(Call::kCommit, expected.mishap);
    EXPECT_EQ(fault_of(producer->commit()), expected.fault);
    EXPECT_EQ(read_all().size() - before, expected.takes_effect ? 1 : 0);
    EXPECT_EQ(fault_of(producer->commit()), expected.fault) << "a failure is remembered";
    EXPECT_EQ(producer->abort().ok(), expected.fault == Fault::kAbortable);
    EXPECT_EQ(log->severed(), expected.severs);
    EXPECT_EQ(log->admin()->topics().ok(), !expected.severs);
  }
}

TEST_F(Embedded, ARefusedAdminCallCanBeMadeAgain) {
  const auto admin = log->admin();
  befall(Call::kAdmin, Mishap::kRefused);
  EXPECT_EQ(fault_of(admin->create({"new"})), Fault::kRetriable);
  EXPECT_EQ(must(admin->topics()).size(), 1);
}

TEST_F(Embedded, ASpareEndTxnEndsTheNextTransactionOfTheSameEpochOnly) {
  for (const bool replaced : {true, false}) {
    auto producer = begin_with("committed");
    befall(Call::kCommit, Mishap::kEndSentTwice);
    must(producer->commit());
    EXPECT_TRUE(producer->may_have_stray_end());
    if (replaced) {
      producer = begin_with("aborted");
    } else {
      must(producer->begin());
      must(producer->send(producer->route(topic), record_of("torn")));
    }
    must(producer->abort());
  }
  EXPECT_EQ(read_all(), (Values{"0:committed", "4:committed", "6:torn"}));
}

TEST_F(Embedded, ASeveredFeedGivesNothingMoreThoughItHadFetchedIt) {
  cluster.append(topic, record_of("a"));
  const auto consumer = log->consumer(ReadPattern::kInput, {});
  const auto feed = must(consumer->open(topic, {0}));
  ASSERT_NE(feed->peek(), nullptr);
  log->sever();
  EXPECT_EQ(feed->peek(), nullptr);
  EXPECT_EQ(feed->failure()->fault, Fault::kClientDead);
  EXPECT_EQ(fault_of(consumer->serve()), Fault::kClientDead);
}

TEST_F(Embedded, AJumpOfTheClockEvictsNoLiveMember) {
  Joined joined = join(*log);
  clock.advance(24h);
  EXPECT_FALSE(must(joined.member->poll()).has_value());
  EXPECT_TRUE(commit_with(joined.assignment));
}

TEST_F(Embedded, ARebalanceWaitsForTheSessionOfADeadMember) {
  auto doomed = connect();
  Joined dead = join(*doomed);
  doomed->sever();
  dead.member.reset();
  doomed.reset();

  Joined heir = join(*log);
  clock.advance(9999ms);
  heir.poll();
  EXPECT_EQ(heir.assignment.token, nullptr);
  EXPECT_TRUE(commit_with(dead.assignment)) << "the old generation holds until the new one begins";
  clock.advance(1ms);
  heir.poll();
  EXPECT_EQ(heir.assignment.slots, std::vector<Partition>{{0}});
  EXPECT_EQ(fault_of(commit_with(dead.assignment)), Fault::kStaleToken);
}

TEST_F(Embedded, AFrozenMemberIsEvictedOnlyAfterItsSessionAndRejoinsWhenItPolls) {
  Joined joined = join(*log);
  const Assignment before = joined.assignment;
  for (int pause = 0; pause < 2; ++pause) {
    log->set_frozen(true);
    clock.advance(9s);
    log->set_frozen(false);
  }
  EXPECT_TRUE(commit_with(before));

  log->set_frozen(true);
  clock.advance(10s);
  log->set_frozen(false);
  EXPECT_EQ(fault_of(commit_with(before)), Fault::kStaleToken);
  joined.poll();
  EXPECT_GT(joined.assignment.generation, before.generation);
  EXPECT_TRUE(commit_with(joined.assignment));
}

TEST_F(Embedded, ASubscribedTopicThatGrowsStartsAGeneration) {
  Joined joined = join(*log);
  cluster.ensure_topic(topic.topic, 1);
  cluster.ensure_topic("other", 1);
  EXPECT_FALSE(must(joined.member->poll()).has_value());
  cluster.ensure_topic(topic.topic, 3);
  joined.poll();
  EXPECT_EQ(joined.assignment.slots.size(), 3);
}

TEST_F(Embedded, OffsetsExpireAndGoWithTheirTopic) {
  const Joined joined = join(*log);
  const auto committed = [&] { return must(log->admin()->committed({&topic, 1})).size(); };
  must(commit_with(joined.assignment));
  EXPECT_EQ(committed(), 1);
  cluster.expire_offsets("group");
  EXPECT_EQ(committed(), 0);

  must(commit_with(joined.assignment));
  cluster.delete_topic(topic.topic);
  cluster.ensure_topic(topic.topic, 1);
  EXPECT_EQ(committed(), 0);
  EXPECT_EQ(read_all(), Values{});
}

TEST_F(Embedded, AppendingAheadLeavesAGapAndOnlyAtFirstMovesTheStart) {
  cluster.append(topic, record_of("a"), Offset{5});
  cluster.append(topic, record_of("b"), Offset{9});
  cluster.append(topic, record_of("c"));
  EXPECT_EQ(must(log->admin()->watermarks({&topic, 1})).at(0).start.value, 5);
  EXPECT_EQ(read_all(), (Values{"5:a", "9:b", "10:c"}));
}

TEST_F(Embedded, CompactionKeepsTombstonesAndIgnoresOpenTransactions) {
  cluster.append(topic, {"key", "old"});
  cluster.append(topic, {"gone", "old"});
  cluster.append(topic, {"gone", std::nullopt});
  cluster.append(topic, {"key", "last"});
  const auto producer = begin_with("uncommitted");
  cluster.compact(topic.topic);
  must(producer->abort());
  EXPECT_EQ(read_all(), (Values{"2:null", "3:last"}));
}

TEST_F(Embedded, APeekedRecordOutlivesItsDeletion) {
  cluster.append(topic, record_of("a value too long to be stored inside a string"));
  const auto consumer = log->consumer(ReadPattern::kInput, {});
  const auto feed = must(consumer->open(topic, {0}));
  const Message* message = feed->peek();
  cluster.delete_topic(topic.topic);
  EXPECT_EQ(message->record.value, "a value too long to be stored inside a string");
  feed->pop();
  EXPECT_EQ(feed->peek(), nullptr);
  EXPECT_EQ(feed->failure()->fault, Fault::kPermanent);
}

TEST_F(Embedded, ThreadsShareACluster) {
  constexpr int kRounds = 200;
  const auto write = [&](const std::string& id) {
    const auto producer = log->transactional_producer(id);
    must(producer->init());
    for (int round = 0; round < kRounds; ++round) {
      must(producer->begin());
      must(producer->send(producer->route(topic), record_of(id)));
      must(round % 2 == 0 ? producer->commit() : producer->abort());
    }
  };
  std::thread first{write, "first"};
  std::thread second{write, "second"};
  const Values meanwhile = read_all();
  first.join();
  second.join();
  Values all = read_all();
  EXPECT_EQ(all.size(), kRounds);
  all.resize(meanwhile.size());
  EXPECT_EQ(meanwhile, all);
}

}  // namespace
}  // namespace weir::log::contract
