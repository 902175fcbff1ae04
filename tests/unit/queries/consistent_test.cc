// Consistent stores: reads at the cut, at earlier commits, and after a place in the database's log.
#include <atomic>
#include <chrono>
#include <map>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/assertions.h"
#include "tests/support/child.h"
#include "tests/unit/consistent/database.h"
#include "tests/unit/queries/cluster.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr NumberStore kBalances{.name = "balances", .history = 1min, .queryable = true};
/// The sums of the positive and of the negative balances, in a later stage.
constexpr NumberStore kTotals{.name = "totals", .history = 1min, .queryable = true};
constexpr KeyValueStore<Number, Number> kRelaxed{.name = "relaxed", .queryable = true};

void wire_accounts(const ConsistentTables& tables) {
  const NumberTable balances = numbers(tables, "a").materialize(kBalances);
  balances.group_by("by-sign", [](Number balance) { return Number{balance > 0 ? 1 : -1}; })
      .sum(kTotals, [](Number balance) { return balance; });
  balances.relax(kRelaxed);
}

class ConsistentQueries : public testing::Test {
 protected:
  static void wire(TestDatabase::Parts& parts) { wire_accounts(parts.tables); }

  ConsistentQueries() { database.snapshot({put("a", 1, 10), put("a", 2, -10)}); }

  TestDatabase database{wire};
  Queries queries = database->queries();
};

TEST_F(ConsistentQueries, WaitForTheirOwnWriteByItsLsn) {
  const CommitNumber commit = database.commit({put("a", 1, 30), put("a", 2, -30)});
  ASSERT_EQ(database.last_lsn(), 0x7DU);
  const std::string lsn = "0/7D";

  const auto both = queries.get_together({.after = {.lsn = lsn}}, weir::Lookup(kBalances, 1),
                                         weir::Lookup(kTotals, -1));

  EXPECT_EQ(answer(both).values, std::tuple(30, -30));
  EXPECT_EQ(both->cuts.at(0).mark.commit, commit);
  EXPECT_EQ(both->cuts.at(0).mark.position, lsn);
  EXPECT_EQ(answer(queries.stores()).at(0).timelines, std::vector<std::string>{"txns"});

  database.commit({put("a", 3, 5)});
  EXPECT_EQ(answer(queries.get(kRelaxed, 3, {.after = {.lsn = "0/8d"}})), 5);
}

TEST_F(ConsistentQueries, ReadTheStateAtAnyRecentPlaceInTheLog) {
  std::map<std::uint64_t, Number> totals;
  for (Number step = 1; step <= 12; ++step) {
    database.commit({put("a", 10 + step, step)});
    totals[database.last_lsn()] = 10 + step * (step + 1) / 2;
    if (step % 5 == 0) database.settle();
    if (step == 7) database->crash_and_restart();
  }
  database.heartbeat();
  const auto total_at = [&](std::uint64_t lsn) {
    return database->queries().get(kTotals, 1,
                                   {.after = {.lsn = fmt::format("0/{:X}", lsn)}, .exactly = true});
  };
  for (const auto& [lsn, total] : totals) {
    EXPECT_EQ(answer(total_at(lsn)), total);
    EXPECT_EQ(answer(total_at(lsn + 1)), total);
  }
  EXPECT_TRUE(fails_with(queries.get(kTotals, 1, {.exactly = true}), {"needs an LSN"}));
  EXPECT_TRUE(fails_with(queries.get(kRelaxed, 1, {.after = {.lsn = "0/1"}, .exactly = true}),
                         {"'relaxed' cannot be read at a place"}));

  for (int minutes = 0; minutes < 3; ++minutes) {
    database.wait(1min);
    database.heartbeat();
    database.settle();
  }
  EXPECT_EQ(total_at(totals.begin()->first).error().fault, QueryFault::kPruned);
  EXPECT_EQ(answer(total_at(database.last_lsn())), totals.rbegin()->second);
}

TEST_F(ConsistentQueries, AnLsnPastEveryCommitNeedsAHeartbeat) {
  database.commit({put("a", 1, 30)});
  const ReadOptions beyond{.after = {.lsn = "0/76"}};
  const auto quiet = queries.get(kBalances, 1, beyond);
  EXPECT_EQ(fault_of(quiet), QueryFault::kTimedOut);
  EXPECT_TRUE(fails_with(quiet, {"(0/75), short of LSN 0/76", "heartbeat.action.query"}));

  database.heartbeat();
  EXPECT_EQ(answer(queries.get(kBalances, 1, beyond)), 30);
  database.wait(20s);
  EXPECT_EQ(answer(queries.cuts()).at(0).staleness, 0s);
  database.wait(20s);
  EXPECT_GE(answer(queries.cuts()).at(0).staleness, 40s);
}

TEST_F(ConsistentQueries, ShowNothingOfATransactionThatLacksARow) {
  const std::vector<KafkaRecord> records = database.prepare({put("a", 1, 30), put("a", 2, -30)});
  database.write({records[0], records[1], records[3]});
  database.settle();
  EXPECT_EQ(answer(queries.get(kBalances, 1)), 10);
  const ReadOptions own{.after = {.commit = database.last_commit()}};
  EXPECT_TRUE(fails_with(queries.get(kBalances, 1, own), {"it waits for shop.transaction[0]"}));
  database.write({records[2]});
  EXPECT_EQ(answer(queries.get(kBalances, 1, own)), 30);
}

TEST_F(ConsistentQueries, AScanGoesOnAtItsFirstCommitUntilThatIsPruned) {
  Numbers found;
  const auto keep = [&](const auto& entry) { found[entry.key] = entry.value; };
  const ScanEnd half = answer(queries.scan(kBalances, {.limit = 1}, keep));
  const CommitNumber later = database.commit({put("a", 1, 30), erase("a", 2), put("a", 3, -30)});
  database.settle();
  EXPECT_EQ(answer(queries.scan(kBalances, {.resume = half.resume}, keep)).cuts.at(0).mark.commit,
            CommitNumber{0});
  EXPECT_EQ(found, (Numbers{{1, 10}, {2, -10}}));
  EXPECT_EQ(answer(queries.get(kBalances, 2, {.at = CommitNumber{0}})), -10);
  EXPECT_EQ(answer(queries.get(kBalances, 2, {.at = later})), std::nullopt);

  for (int beat = 0; beat < 4; ++beat) {
    database.heartbeat();
    database.wait(1min);
  }
  EXPECT_EQ(fault_of(queries.scan(kBalances, {.resume = half.resume}, keep)), QueryFault::kPruned);
}

TEST_F(ConsistentQueries, RefuseAWaitThatCouldNeverEnd) {
  const auto refuses = [&](const ReadOptions& options, std::string_view words) {
    const auto result = queries.get(kBalances, 1, options);
    EXPECT_EQ(fault_of(result), QueryFault::kInvalid) << words;
    EXPECT_TRUE(fails_with(result, {words}));
  };
  database.heartbeat();
  database.settle();
  for (const char* lsn : {"16B3748", "0/", "0/G", "-1/0", "0/100000000"}) {
    refuses({.after = {.lsn = lsn}}, "is not an LSN");
  }
  refuses({.after = {.gtid = "a:1,b:2"}}, "one server's GTID");
  refuses({.after = {.binlog = "binlog.000001"}}, "not a place in a binlog");
  refuses({.after = {.gtid = "a:1"}}, "the database is PostgreSQL");
  refuses({.after = {.records = {{"shop.public.a", {0}, {0}}}}}, "its whole transaction");
  refuses({.after = {.lsn = "0/1"}, .timeline = "other"}, "timeline 'other'");
  refuses({.at = CommitNumber{-1}}, "no commit -1");
}

TEST(MysqlQueries, WaitForAGtidOrAPlaceInTheBinlog) {
  const std::string server = "3E11FA47-71CA-11E1-9E33-C80AA9429562";
  const std::vector<std::tuple<Dialect, Applied, Applied>> cases{
      {Dialect::kMysqlGtid, {.gtid = server + ":1-2"}, {.gtid = server + ":3"}},
      {Dialect::kMysqlGtid, {.gtid = server + ":2"}, {.gtid = "4" + server.substr(1) + ":1"}},
      {Dialect::kMysqlFile, {.binlog = "binlog.000001:116"}, {.binlog = "binlog.000002:4"}}};
  for (const auto& [dialect, second, never] : cases) {
    TestDatabase database([](auto& parts) { wire_accounts(parts.tables); }, {.dialect = dialect});
    database.commit({put("a", 1, 1)});
    database.wait(5s);
    database.commit({put("a", 1, 2)});
    const Queries queries = database->queries();
    EXPECT_EQ(answer(queries.get(kBalances, 1, {.after = second})), 2);
    EXPECT_EQ(fault_of(queries.get(kBalances, 1, {.after = never})), QueryFault::kTimedOut);
  }
}

/// Two instances, fed with transfers. After the Nth, accounts 1 to 4 have N, -N, 2N and -2N.
class GrpcTransfers : public testing::Test {
 protected:
  static Result<Topology> topology() {
    Builder builder;
    const Debezium source(builder, {.prefix = "shop", .tables = {"public.a"}});
    wire_accounts(ConsistentTables(source.transactions("txns"), {.partitions = 4}));
    return builder.build();
  }

  static Numbers after(Number n) { return {{1, n}, {2, -n}, {3, 2 * n}, {4, -2 * n}}; }

  /// Returns options that wait for it.
  ReadOptions transfer(Number n) {
    const auto number = static_cast<std::uint64_t>(n);
    SourceTransaction transaction{number, (number - 1) * 0x100, number * 0x100, connector.clock};
    for (const auto& [id, balance] : after(n)) {
      transaction.rows.push_back(put("a", id, balance));
      transaction.rows.back().lsn = transaction.previous_commit + static_cast<std::uint64_t>(id);
    }
    for (const KafkaRecord& record : connector.whole(transaction)) {
      cluster.write(record.topic, {record.key, record.value, record.time},
                    Partition{record.partition});
    }
    return {.after = {.commit = CommitNumber{n * 2000}}};
  }

  Connector connector{.clock = engine::SystemClock().now() - 1min};
  QueryCluster cluster{topology(), {{"shop.transaction", 1}, {"shop.public.a", 3}}, 2};
};

TEST_F(GrpcTransfers, EveryReadIsOfOneCommitAcrossStoresAndInstances) {
  constexpr Number kLast = 12;
  const Queries queries = cluster.queries(0, Way::kOverGrpc);
  ASSERT_EQ(answer(queries.get(kBalances, 1, transfer(1))), 1);

  std::atomic<Number> watched = 0;
  const std::jthread watcher([&](const std::stop_token& stop) {
    Numbers copy;
    const auto follow = [&](const WatchEvent<Number, Number>& event) {
      if (event.reset) copy.clear();
      for (const auto& entry : event.entries) copy[entry.key] = entry.value;
      for (const auto& change : event.changes) copy[change.key] = change.entries.at(0).value;
      if (!event.synced) return true;
      EXPECT_EQ(copy, after(event.cuts.at(0).mark.commit.value / 2000));
      watched = copy[1];
      return true;
    };
    EXPECT_TRUE(succeeds(queries.watch(kBalances, {}, follow, {.stop = stop})));
  });
  live::await("the watch to start", [&] { return watched == 1; });

  for (Number n = 2; n <= kLast; ++n) {
    const ReadOptions own = transfer(n);
    const auto read =
        answer(queries.get_together(n % 3 == 0 ? own : ReadOptions(), Lookup(kBalances, 1),
                                    Lookup(kBalances, 4), Lookup(kTotals, 1), Lookup(kTotals, -1)));
    const Number seen = read.cuts.at(0).mark.commit.value / 2000;
    EXPECT_EQ(read.values, std::tuple(seen, -2 * seen, 3 * seen, -3 * seen));
    EXPECT_GE(seen, n / 3 * 3);

    Numbers all;
    const auto keep = [&](const auto& entry) { all[entry.key] = entry.value; };
    const ScanEnd end = answer(cluster.queries(1).scan(kBalances, {}, keep));
    EXPECT_EQ(all, after(end.cuts.at(0).mark.commit.value / 2000));
  }
  live::await("the watcher to see the last transfer", [&] { return watched == kLast; });
}

}  // namespace
}  // namespace weir::test
