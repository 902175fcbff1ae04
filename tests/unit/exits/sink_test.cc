#include <weir/debezium.h>
#include <weir/postgres.h>
#include <weir/sink.h>

#include "tests/unit/api/helpers.h"
#include "tests/unit/cdc/connector.h"
#include "tests/unit/exits/model_target.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr Topic<std::string, TransactionChunk> kAssembledChunks{"chunks"};

/// An application that feeds `target`, in chunks of two rows, from a connector of its own.
class Sinking {
 public:
  using Transform = std::function<Stream<std::string, TransactionChunk>(
      const Stream<std::string, TransactionChunk>&)>;

  explicit Sinking(
      ModelTarget& target, const TransactionalSinkOptions& options = {},
      const Transform& transform = [](const auto& chunks) { return chunks; })
      : driver(topology(target, options, transform),
               {.config = {.on_bad_record = BadRecordPolicy::kSkip}}) {
    driver.create_topic("shop.transaction", 1);
    driver.create_topic("shop.public.orders", 3);
  }

  /// Writes a transaction of so many inserts. Its number gives its place in the database's log.
  void commit(std::uint64_t number, std::uint64_t rows = 1) {
    SourceTransaction transaction{number, number * 1000, number * 1000 + 999,
                                  driver.now() + Duration(number)};
    for (std::uint64_t row = 1; row <= rows; ++row) {
      const auto key = static_cast<std::int64_t>(number * 1000 + row);
      transaction.rows.push_back(
          {.key = key, .after = Row().set("id", key), .lsn = number * 1000 + row});
    }
    for (const KafkaRecord& record : connector_.whole(transaction)) record.write_to(driver);
  }

  TestDriver driver;

 private:
  static Result<Topology> topology(ModelTarget& target, const TransactionalSinkOptions& options,
                                   const Transform& transform) {
    Builder builder;
    const auto chunks =
        Debezium(builder, {.prefix = "shop"}).transactions("txns", {.chunk_rows = 2});
    chunks.to(kAssembledChunks);
    to_sink(transform(chunks), "model", target.factory(), options);
    return builder.build();
  }

  Connector connector_{.clock = driver.now()};
};

/// The id of each chunk that the target has.
Strings ids_in(const ModelTarget& target) {
  EXPECT_FALSE(target.was_torn);
  Strings ids;
  for (const TransactionChunk& chunk : target.log) ids.push_back(chunk.id);
  return ids;
}

/// Makes the target throw at the nth such moment from now.
void fail_once(ModelTarget& target, std::string_view moment, int nth = 1) {
  target.at = [moment, nth](std::string_view now) mutable {
    if (now == moment && --nth == 0) throw TryAgain("the line went dead");
  };
}

TEST(Sink, SmallTransactionsShareACommit) {
  ModelTarget target;
  Sinking app(target);
  Strings expected;
  for (std::uint64_t number = 1; number <= 30; ++number) {
    app.commit(number);
    expected.push_back(std::to_string(number));
  }
  ASSERT_TRUE(succeeds(app.driver.finish()));
  EXPECT_EQ(ids_in(target), expected);
  EXPECT_LT(target.commits, 15);
  EXPECT_EQ(target.sessions, 1);
  EXPECT_EQ(target.position->source, target.log.back().position);
}

TEST(Sink, AFailureInsideALargeTransactionReplaysItFromItsFirstChunk) {
  ModelTarget target;
  Sinking app(target, {.batch_bytes = 1});
  app.commit(1);
  app.commit(2, 10);
  app.commit(3);
  fail_once(target, "write", 5);
  ASSERT_TRUE(succeeds(app.driver.finish()));
  EXPECT_EQ(ids_in(target), (Strings{"1", "2", "2", "2", "2", "2", "3"}));
  EXPECT_EQ(target.writes, 7 + 3);
}

TEST(Sink, ACrashInsideALargeTransactionDoesToo) {
  ModelTarget target;
  Sinking app(target, {.batch_bytes = 1});
  app.commit(1);
  ASSERT_TRUE(succeeds(app.driver.finish()));
  app.commit(2, 400);
  while (target.writes < 100) ASSERT_TRUE(succeeds(app.driver.step()));
  ASSERT_EQ(ids_in(target), Strings{"1"});
  const std::int64_t writes = target.writes;
  app.driver.lose_disk_and_restart();
  ASSERT_TRUE(succeeds(app.driver.finish()));
  EXPECT_EQ(target.log.size(), 201U);
  EXPECT_EQ(target.writes, writes + 200);
}

TEST(Sink, ACommitWhoseAnswerIsLostIsNotRepeated) {
  ModelTarget target;
  Sinking app(target);
  app.commit(1, 3);
  app.commit(2);
  fail_once(target, "committed");
  ASSERT_TRUE(succeeds(app.driver.finish()));
  EXPECT_EQ(ids_in(target), (Strings{"1", "1", "2"}));
}

TEST(Sink, TwoOwnersAtOnceApplyEachTransactionOnce) {
  ModelTarget target;
  Sinking one(target);
  Sinking other(target);
  for (std::uint64_t number = 1; number <= 4; ++number) {
    for (Sinking* app : number % 2 == 0 ? std::array{&one, &other} : std::array{&other, &one}) {
      app->commit(number);
      ASSERT_TRUE(succeeds(app->driver.finish()));
    }
  }
  EXPECT_EQ(ids_in(target), (Strings{"1", "2", "3", "4"}));
  EXPECT_GT(target.sessions, 2);
}

TEST(Sink, WaitsOutAnOutageWhileTheRestGoesOn) {
  ModelTarget target;
  target.at = [](std::string_view /*moment*/) { throw TryAgain("no route to it"); };
  Sinking app(target);
  app.commit(1);
  app.commit(2);
  EXPECT_TRUE(fails_with(app.driver.finish(), {"sink model is waiting", "no route to it"}));
  EXPECT_EQ(app.driver.read(kAssembledChunks).size(), 2U);

  const std::int64_t sessions = target.sessions;
  for (int second = 0; second < 30; ++second) ASSERT_TRUE(succeeds(app.driver.advance(1s)));
  EXPECT_LE(target.sessions - sessions, 4);
  target.at = [](std::string_view /*moment*/) {};
  ASSERT_TRUE(succeeds(app.driver.finish()));
  EXPECT_EQ(ids_in(target), (Strings{"1", "2"}));
}

TEST(Sink, AnyOtherFailureStopsTheProgramWhateverThePolicy) {
  ModelTarget target;
  target.at = [](std::string_view moment) {
    if (moment == "write") throw BadRecord("it does not fit");
  };
  Sinking app(target);
  app.commit(1);
  EXPECT_TRUE(fails_with(app.driver.finish(), {"sink model", "it does not fit"}));
  target.at = [](std::string_view /*moment*/) {};
  app.driver.crash_and_restart();
  ASSERT_TRUE(succeeds(app.driver.finish()));
  EXPECT_EQ(ids_in(target), Strings{"1"});
}

TEST(Sink, ARestoredTargetIsRefusedUnlessGapsAreAllowed) {
  for (const bool allowed : {false, true}) {
    ModelTarget target;
    Sinking app(target, {.allow_gaps = allowed});
    app.commit(1);
    ASSERT_TRUE(succeeds(app.driver.finish()));
    const ModelTarget backup = target;
    app.commit(2);
    ASSERT_TRUE(succeeds(app.driver.finish()));
    target = backup;
    app.commit(3);
    const Status ended = app.driver.finish();
    EXPECT_TRUE(allowed ? succeeds(ended)
                        : fails_with(ended, {"holds commit 2000", "follows commit 4000", "reset"}));
    EXPECT_EQ(ids_in(target), (allowed ? Strings{"1", "3"} : Strings{"1"}));
  }
}

TEST(Sink, AFreshApplicationResumesFromTheTarget) {
  ModelTarget target;
  for (const std::uint64_t commits : {2, 3}) {
    Sinking app(target);
    for (std::uint64_t number = 1; number <= commits; ++number) app.commit(number);
    ASSERT_TRUE(succeeds(app.driver.finish()));
  }
  EXPECT_EQ(ids_in(target), (Strings{"1", "2", "3"}));
  EXPECT_EQ(target.writes, 3);

  // In new topics, commit numbers start again. To skip those would lose them.
  Sinking recreated(target);
  recreated.commit(4);
  EXPECT_TRUE(fails_with(recreated.driver.finish(), {"filled from other topics"}));
}

TEST(Sink, TakesAChunkLargerThanAKafkaRecord) {
  ModelTarget target;
  const std::string large(2'500'000, 'x');
  Sinking app(target, {}, [&](const auto& chunks) {
    return chunks.map([&](TransactionChunk chunk) {
      chunk.changes.at(0).after.set("large", large);
      return chunk;
    });
  });
  app.commit(1);
  fail_once(target, "commit");
  ASSERT_TRUE(succeeds(app.driver.finish()));
  ASSERT_EQ(ids_in(target), Strings{"1"});
  EXPECT_TRUE(target.log[0].changes[0].after.get<std::string_view>("large") == large);
}

TEST(Sink, RefusesPartOfATransaction) {
  for (const auto dropped : {&TransactionChunk::first, &TransactionChunk::last}) {
    ModelTarget target;
    Sinking app(target, {}, [&](const auto& chunks) {
      return chunks.filter(
          [&](const TransactionChunk& chunk) { return chunk.id != "1" || !(chunk.*dropped); });
    });
    app.commit(1, 5);
    app.commit(2);
    EXPECT_TRUE(fails_with(app.driver.finish(), {"only part of commit", "must not drop"}));
    EXPECT_EQ(ids_in(target), Strings());
  }
}

TEST(Sink, NeedsCommitOrder) {
  ModelTarget target;
  Builder builder;
  to_sink(Debezium(builder, {.prefix = "shop"}).transactions("txns", {.order = CommitOrder::kAny}),
          "model", target.factory());
  EXPECT_TRUE(fails_with(builder.build(), {"sink model", "exactly one database"}));
}

TEST(PostgresOptions, AreCheckedWithoutShowingThePassword) {
  for (const char* connection :
       {"host=h password=hunter hunter2", "password='hunter2", "hunter2",
        "postgresql://u:x@hunter2@h/db", "postgresql://u:hunter2/x@h/db",
        "postgresql://u:12/hunter2@h/db", "postgresql://u:hunter2%zz@h/db"}) {
    const Result<SinkFactory> made = postgres_sink({.connection = connection});
    ASSERT_TRUE(fails_with(made, {"connection string", "PGPASSWORD"})) << connection;
    EXPECT_FALSE(mentions(made.error().message, {"hunter"}));
  }
  EXPECT_TRUE(succeeds(postgres_sink({.connection = "postgresql://u:x%40y@h:1,g:2/db"})));
  EXPECT_TRUE(fails_with(postgres_sink({.position_table = "bare"}), {"schema.table"}));
  EXPECT_TRUE(fails_with(postgres_sink({.schema = std::string(64, 's')}), {"63 bytes"}));
}

}  // namespace
}  // namespace weir::test
