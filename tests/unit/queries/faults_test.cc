// What queries see while commits hang, tasks move and the broker is out of reach.
#include <atomic>
#include <chrono>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/assertions.h"
#include "tests/support/child.h"
#include "tests/unit/queries/words.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

TEST(GrpcFaults, AWriteIsNotSeenUntilItsTransactionHasCommitted) {
  WordsCluster cluster;
  cluster.put("a", "old");
  const Queries queries = cluster.queries(0, Way::kOverGrpc);
  ASSERT_EQ(answer(queries.get(kUses, "old", cluster.fresh())), 1);

  cluster.hold_commits(true);
  cluster.put("a", "new");
  live::await("a commit to begin", [&] { return cluster.commit_is_held(); });
  EXPECT_EQ(answer(queries.get(kLatest, "a")), "old");
  ReadOptions hurried = cluster.fresh();
  hurried.timeout = 50ms;
  live::await("a wait to time out", [&] {
    const auto read = queries.get(kLatest, "a", hurried);
    EXPECT_FALSE(read.ok());
    return fault_of(read) == QueryFault::kTimedOut;
  });

  cluster.hold_commits(false);
  EXPECT_EQ(answer(queries.get(kLatest, "a", cluster.fresh())), "new");
}

TEST(GrpcFaults, AStandbyAnswersOnlyWhenAskedToAndSaysHowStaleItIs) {
  WordsCluster cluster({.standbys = 1});
  cluster.fill(24);
  const Queries queries = cluster.queries(0, Way::kOverGrpc);
  const auto scan = [&](const ReadOptions& options) {
    Words words;
    const ScanEnd end = answer(queries.scan(
        kLatest, {}, [&](const auto& entry) { words[entry.key] = entry.value; }, options));
    return std::pair(words, end.standby_staleness);
  };
  EXPECT_EQ(scan(cluster.fresh()), std::pair(cluster.expected(), std::optional<Duration>()));
  live::await("the standbys to answer with everything", [&] {
    const auto [words, staleness] = scan({.standby_within = 1h});
    return words == cluster.expected() && staleness;
  });

  // Cut off from the broker, they can no longer tell that they are current.
  cluster.refuse_questions(true);
  cluster.skip(1min);
  EXPECT_GE(scan({.allow_stale = true, .standby_within = 1h}).second, 1min);
  EXPECT_EQ(scan({.allow_stale = true, .standby_within = 30s}),
            std::pair(cluster.expected(), std::optional<Duration>()));

  ReadOptions both = cluster.fresh();
  both.standby_within = 1h;
  EXPECT_TRUE(fails_with(queries.get(kLatest, "a", both), {"only an owner can wait"}));
}

TEST(GrpcFaults, AKeyIsNeverMissingWhileItsTaskMoves) {
  WordsCluster cluster;
  cluster.fill(24);
  const Queries queries = cluster.queries(0, Way::kOverGrpc);
  ASSERT_TRUE(succeeds(queries.get(kUses, "w000", cluster.fresh())));
  const Words expected = cluster.expected();
  const Mirror mirror(queries);
  mirror.await(expected);

  // The reader gives up at once, so that it asks at as many moments as it can.
  std::atomic<int> passes = 0;
  std::atomic<int> refusals = 0;
  const auto judge = [&](const auto& result, const auto& is_right) {
    if (result) return is_right(*result);
    ++refusals;
    return result.error().fault == QueryFault::kUnavailable ||
           result.error().fault == QueryFault::kTimedOut;
  };
  std::jthread reader([&](const std::stop_token& stop) {
    const Queries local = cluster.queries(0);
    for (const ReadOptions hurried{.timeout = 2ms}; !stop.stop_requested(); ++passes) {
      const auto& [key, word] = *std::next(expected.begin(), passes % 24);
      EXPECT_TRUE(judge(local.get(kUses, word, hurried), [](auto uses) { return uses == 1; }));
      EXPECT_TRUE(judge(local.get(kLatest, key, hurried),
                        [&wanted = word](const auto& found) { return found == wanted; }));
      std::this_thread::sleep_for(1ms);
    }
  });
  live::await("the reader to start", [&] { return passes > 0; });
  const auto after_move = [&] {
    cluster.settle();
    Words found;
    EXPECT_TRUE(succeeds(
        queries.scan(kLatest, {}, [&](const auto& entry) { found[entry.key] = entry.value; })));
    EXPECT_EQ(found, expected);
  };

  const std::size_t newcomer = cluster.join();
  after_move();
  refusals = 0;
  cluster.kill(1);
  live::await("a refusal", [&] { return refusals > 0; });
  after_move();
  cluster.stop(newcomer);
  after_move();
  reader = {};

  cluster.put("k000", "moved");
  mirror.await(cluster.expected());
  EXPECT_GT(mirror.resets(), 1);
}

TEST(GrpcFaults, AnOwnerThatTheBrokerCannotConfirmAnswersOnlyThoseWhoAllowStaleReads) {
  WordsCluster cluster({.instances = 1});
  cluster.put("a", "known");
  const Queries queries = cluster.queries(0);
  ASSERT_EQ(answer(queries.get(kLatest, "a", cluster.fresh())), "known");

  cluster.refuse_questions(true);
  live::await("the lease to lapse", [&] {
    cluster.skip(1s);
    const auto read = queries.get(kLatest, "a", {.timeout = 20ms});
    return fault_of(read) == QueryFault::kUnavailable && fails_with(read, {"has not confirmed"});
  });
  EXPECT_EQ(answer(queries.get(kLatest, "a", {.allow_stale = true})), "known");

  cluster.refuse_questions(false);
  EXPECT_EQ(answer(queries.get(kLatest, "a")), "known");
}

TEST(GrpcFaults, ClientsOutliveTheInstanceAndAreToldToTryElsewhere) {
  WordsCluster cluster({.instances = 1});
  const std::vector clients{cluster.queries(0), cluster.queries(0, Way::kOverGrpc)};
  const Mirror local(clients[0]);
  const Mirror remote(clients[1]);
  local.await({});
  remote.await({});

  cluster.stop(0);
  EXPECT_EQ(fault_of(clients[0].get(kLatest, "a")), QueryFault::kUnavailable);
  live::await("the watches to end", [&] { return local.failure() && remote.failure(); });
  EXPECT_EQ(local.failure()->fault, QueryFault::kUnavailable);
  EXPECT_EQ(remote.failure()->fault, QueryFault::kUnavailable);
}

TEST(GrpcFaults, AnInstanceThatAdvertisesAnothersAddressIsNotAnsweredFor) {
  const WordsCluster other({.instances = 1});
  const WordsCluster cluster({.config = {.advertise = other.address(0)}});
  live::await("the mistake to be named", [&] {
    const auto read = cluster.queries(0).get(kLatest, "a", {.timeout = 50ms});
    EXPECT_FALSE(read.ok());
    return bool{fails_with(read, {"another instance answers", "--grpc-advertise"})};
  });
}

}  // namespace
}  // namespace weir::test
