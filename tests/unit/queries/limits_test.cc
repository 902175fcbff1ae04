// The stated limits, and clients that stop reading.
#include <algorithm>
#include <atomic>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/assertions.h"
#include "tests/support/child.h"
#include "tests/unit/queries/words.h"

namespace weir::test {
namespace {

class GrpcLimits : public testing::TestWithParam<Way> {};

INSTANTIATE_TEST_SUITE_P(, GrpcLimits, testing::Values(Way::kInProcess, Way::kOverGrpc));

constexpr auto kIgnore = [](const auto& /*entry*/) {};

WordsOptions limited(const QueryLimits& limits) { return {.config = {.limits = limits}}; }

/// Keeps one place taken, with a call that waits for a record that never comes.
template <class Ask>
std::jthread occupy(Ask ask) {
  return std::jthread([ask](const std::stop_token& stop) {
    const ReadOptions options{.after = {.records = {{"words", {0}, {1'000'000}}}}, .stop = stop};
    while (!stop.stop_requested()) (void)ask(options);
  });
}

TEST_P(GrpcLimits, KeysInOneRequest) {
  const WordsCluster cluster(limited({.keys = 3}));
  const Queries queries = cluster.queries(0, GetParam());
  EXPECT_TRUE(succeeds(queries.get_many(kLatest, {"a", "b", "c"})));
  const auto refused = queries.get_many(kLatest, {"a", "b", "c", "d"});
  EXPECT_EQ(fault_of(refused), QueryFault::kOverLimit);
  EXPECT_TRUE(fails_with(refused, {"4 keys", "limit is 3"}));
}

TEST_P(GrpcLimits, TheSizeOfARequest) {
  const WordsCluster cluster(limited({.request_bytes = 2'000}));
  const Queries queries = cluster.queries(0, GetParam());
  EXPECT_TRUE(succeeds(queries.get(kLatest, std::string(1'900, 'k'))));
  EXPECT_TRUE(fails_with(queries.get(kLatest, std::string(2'000, 'k')), {"limit is 2000"}));
  for (const std::size_t length : {2'000, 1'000'000}) {
    const std::string key(length, 'k');
    const auto stop = [](const auto& /*event*/) { return false; };
    EXPECT_EQ(fault_of(queries.get(kLatest, key)), QueryFault::kOverLimit);
    EXPECT_EQ(fault_of(queries.scan(kLatest, {{key}}, kIgnore)), QueryFault::kOverLimit);
    EXPECT_EQ(fault_of(queries.watch(kLatest, {key}, stop)), QueryFault::kOverLimit);
  }
}

// Each key goes to every partition, so a peer is sent many times what the client was allowed.
TEST(GrpcPeers, TakeAnyRequestThatWasWithinTheLimit) {
  QueryCluster cluster(words_topology(false), {{"words", 12}}, 2,
                       {.limits = {.request_bytes = 100'000}});
  const std::vector<std::string> keys{std::string(45'000, 'a'), std::string(45'000, 'b')};
  const ReadOptions options{.after = {.records = {cluster.write("words", {keys[1], "found"})}}};
  for (const std::size_t instance : {0, 1}) {
    EXPECT_EQ(answer(cluster.queries(instance).get_many(kLatest, keys, options)),
              (std::vector<std::optional<std::string>>{std::nullopt, "found"}));
  }
}

TEST_P(GrpcLimits, TheSizeOfAResponseWhichAScanKeepsToByItself) {
  WordsCluster cluster(limited({.response_bytes = 2'000}));
  cluster.fill(20, 300);
  const Queries queries = cluster.queries(0, GetParam());
  std::vector<std::string> keys;
  const auto keep = [&](const auto& entry) { keys.push_back(entry.key); };
  ASSERT_TRUE(succeeds(queries.scan(kLatest, {}, keep, cluster.fresh())));
  EXPECT_EQ(keys.size(), 20U);

  const auto refused = queries.get_many(kLatest, keys);
  EXPECT_EQ(fault_of(refused), QueryFault::kOverLimit);
  EXPECT_TRUE(fails_with(refused, {"2000 bytes", "fewer keys"}));

  const Mirror mirror(queries);
  mirror.await(cluster.expected());
  cluster.fill(20, 301);
  mirror.await(cluster.expected());
}

TEST_P(GrpcLimits, TheLengthOfAScan) {
  WordsCluster cluster(limited({.scan_entries = 5}));
  cluster.fill(8);
  const Queries queries = cluster.queries(0, GetParam());
  int seen = 0;
  const auto count = [&](const auto& /*entry*/) { ++seen; };
  const ScanEnd first = answer(queries.scan(kLatest, {.limit = 100}, count, cluster.fresh()));
  EXPECT_EQ(seen, 5);
  EXPECT_EQ(answer(queries.scan(kLatest, {.resume = first.resume}, count)).resume, "");
  EXPECT_EQ(seen, 8);
}

TEST_P(GrpcLimits, WatchersAtOnce) {
  const WordsCluster cluster(limited({.watches = 1}));
  const Queries queries = cluster.queries(0, GetParam());
  const auto look_once = [&] {
    return queries.watch(kLatest, {}, [](const auto& /*event*/) { return false; });
  };
  {
    const Mirror mirror(queries);
    mirror.await({});
    EXPECT_EQ(fault_of(look_once()), QueryFault::kOverLimit);
    EXPECT_TRUE(succeeds(queries.get(kLatest, "a")));
  }
  live::await("the watcher's place to be free", [&] { return look_once().ok(); });
}

TEST_P(GrpcLimits, CallsAtOnceOfWhichScansGetHalf) {
  const WordsCluster cluster(limited({.calls = 2}));
  const Queries queries = cluster.queries(0, GetParam());
  const auto scan = [&](const ReadOptions& how) { return queries.scan(kLatest, {}, kIgnore, how); };
  const auto get = [&](const ReadOptions& how) { return queries.get(kLatest, "a", how); };
  {
    const std::jthread scanning = occupy(scan);
    live::await("a refusal", [&] { return fault_of(scan({})) == QueryFault::kOverLimit; });
    live::await("a read beside the scan", [&] { return get({}).ok(); });
    const std::jthread getting = occupy(get);
    live::await("a refusal", [&] { return bool{fails_with(get({}), {"takes 2 calls at once"})}; });
  }
  live::await("cancelled calls to give up their places", [&] { return scan({}).ok(); });
}

TEST_P(GrpcLimits, ClientsThatStopReadingHoldUpNeitherProcessingNorOtherClients) {
  WordsCluster cluster;
  const auto write_megabytes = [&](char filler) {
    for (int index = 0; index < 24; ++index) {
      cluster.put(std::to_string(index) + std::string(200'000, 'k'), std::string(1, filler));
    }
  };
  const Queries queries = cluster.queries(0, GetParam());
  write_megabytes('a');
  ASSERT_TRUE(succeeds(queries.get(kUses, "a", cluster.fresh())));

  std::atomic<int> stuck = 0;
  std::promise<void> release;
  const auto stall = [&, released = release.get_future().share()] {
    ++stuck;
    released.wait();
  };
  const Mirror mirror(queries, {}, stall);
  std::size_t scanned = 0;
  std::jthread scanner([&] {
    EXPECT_TRUE(succeeds(queries.scan(kLatest, {}, [&](const auto& /*entry*/) {
      stall();
      ++scanned;
    })));
  });
  live::await("both clients to stop reading", [&] { return stuck == 2; });

  // More than the journal of changed keys holds.
  for (const char filler : {'b', 'c'}) {
    write_megabytes(filler);
    const auto uses = queries.get(kUses, std::string(1, filler), cluster.fresh());
    EXPECT_TRUE(uses && *uses == 24);
  }
  release.set_value();
  scanner.join();
  EXPECT_EQ(scanned, 24U);
  mirror.await(cluster.expected());
}

}  // namespace
}  // namespace weir::test
