// Consistent tables against what the databases held after every commit, under seeded crashes.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/oracle/fraud_truth.h"
#include "tests/unit/cdc/truth.h"
#include "tests/unit/consistent/chains.h"

namespace weir::test {
namespace {

using Transactions = Stream<std::string, TransactionChunk>;

void for_each_seed(std::uint64_t usual, const std::function<void(std::uint64_t)>& run) {
  const char* given = std::getenv("WEIR_CASES");  // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t seeds = given != nullptr ? std::stoull(given) : usual;
  for (std::uint64_t seed = 1; seed <= seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    run(seed);
  }
}

/// A capture that has been run to its end, with sizes and crashes that the seed picks.
class Replayed {
 public:
  using Wiring = std::function<void(const Transactions&, const ConsistentOptions&)>;

  Replayed(const std::string& capture, const DebeziumOptions& source, const Wiring& wire,
           std::uint64_t seed)
      : driver_(topology_of(source, wire, seed),
                {.partitions = 2, .seed = seed, .steps_between_crashes = 40}) {
    driver_.load_capture(capture_path(capture));
    EXPECT_TRUE(succeeds(driver_.finish()));
    for (const auto& record : driver_.read(kCommits)) {
      commits_[{record.value.value()}] = record.key.value_or("");
    }
  }

  TestDriver* operator->() { return &driver_; }
  TestDriver& operator*() { return driver_; }
  /// The id of each commit that changed a table.
  const std::map<CommitNumber, std::string>& commits() const { return commits_; }

 private:
  static constexpr Topic<std::string, std::int64_t> kCommits{"commits"};

  static Result<Topology> topology_of(const DebeziumOptions& source, const Wiring& wire,
                                      std::uint64_t seed) {
    Builder builder;
    const bool small_steps = seed % 5 == 0;
    const auto transactions =
        Debezium(builder, source).transactions("txns", {.chunk_rows = small_steps ? 7U : 1000U});
    transactions.map([](const TransactionChunk& chunk) { return chunk.commit.value; }).to(kCommits);
    wire(transactions, {.partitions = static_cast<std::int32_t>(1 + (seed % 3)),
                        .rows_per_call = small_steps ? 5U : 256U});
    return builder.build();
  }

  TestDriver driver_;
  std::map<CommitNumber, std::string> commits_;
};

Alerts alerts_of(TestDriver& driver, const fraud::Settings& settings) {
  std::vector<Row> lines;
  for (const auto& record : driver.read(settings.alerts())) lines.push_back(record.value.value());
  return by_order(lines);
}

fraud::Settings settings_for(const std::string& capture) {
  return {.schema = capture.starts_with("pg") ? "public" : "shop"};
}

void expect_stores(Replayed& run, CommitNumber commit, const ShopState& state) {
  std::set<std::int64_t> mismatched;
  for (const auto& entry : run->scan(fraud::kMismatched, {.at = commit})) {
    mismatched.insert(entry.key);
  }
  EXPECT_EQ(mismatched, state.mismatched) << "after transaction " << state.transaction;
  std::map<std::string, Decimal> revenue;
  for (const auto& entry : run->scan(fraud::kRevenue, {.at = commit})) {
    revenue[entry.key] = entry.value;
  }
  EXPECT_EQ(revenue, state.revenue) << "after transaction " << state.transaction;
}

void expect_fraud_truth(const std::string& capture) {
  const fraud::Settings settings = settings_for(capture);
  std::vector<ShopState> states = shop_states(capture, settings);
  ASSERT_FALSE(alerts_owed(states).empty());
  const auto wire = [&](const Transactions& transactions, const ConsistentOptions& options) {
    // Every crash costs a session timeout of virtual time, and every commit is read at the end.
    fraud::on_consistent_tables(
        transactions,
        {.schema = settings.schema, .tables = options, .history = std::chrono::days(30)});
  };

  std::int64_t crashes = 0;
  for_each_seed(100, [&](std::uint64_t seed) {
    Replayed run(capture, settings.source(), wire, seed);
    crashes += run->restarts();
    ASSERT_EQ(run.commits().size(), states.size());
    auto state = states.begin();
    for (const auto& [commit, id] : run.commits()) {
      if (id.starts_with("file=")) state->transaction = id;  // The database gave it no name.
      ASSERT_EQ(id, state->transaction);
      expect_stores(run, commit, *state++);
      if (testing::Test::HasFailure()) return;
    }
    EXPECT_EQ(alerts_of(*run, settings), alerts_owed(states));
    const Cut cut = run->progress().cuts.at(0);
    EXPECT_GE(cut.mark.commit, run.commits().rbegin()->first);
    EXPECT_EQ(cut.mark.state, TableState::kConsistent);
  });
  EXPECT_GT(crashes, 0);
}

TEST(Fraud, MatchesPostgresAfterEveryCommit) { expect_fraud_truth("pg-shop"); }
TEST(Fraud, MatchesMysqlAfterEveryCommit) { expect_fraud_truth("mysql-shop"); }
TEST(Fraud, MatchesPostgresThroughConnectorCrashes) { expect_fraud_truth("pg-crash"); }
TEST(Fraud, MatchesMysqlThroughConnectorCrashes) { expect_fraud_truth("mysql-crash"); }
TEST(Fraud, MatchesPostgresThroughShortCounts) { expect_fraud_truth("pg-crash-3.4"); }
TEST(Fraud, MatchesMysqlThroughShortCounts) { expect_fraud_truth("mysql-crash-3.4"); }

// It ends right, so it is the same rule. On the way it flags orders that were never wrong.
TEST(Fraud, TheNaiveRuleFailsTheSameCheck) {
  for (const std::string capture : {"pg-shop", "mysql-shop", "pg-crash", "mysql-crash"}) {
    SCOPED_TRACE(capture);
    const fraud::Settings settings = settings_for(capture);
    const std::vector<ShopState> states = shop_states(capture, settings);
    const Alerts owed = alerts_owed(states);
    Builder builder;
    fraud::on_ordinary_tables(Debezium(builder, settings.source()).changes(), settings);
    TestDriver driver(builder.build(), {.seed = 1});
    driver.load_capture(capture_path(capture));
    ASSERT_TRUE(succeeds(driver.finish()));

    std::set<std::int64_t> still_flagged;
    int falsely_flagged = 0;
    for (const auto& [order, alerts] : alerts_of(driver, settings)) {
      if (alerts.size() % 2 == 1) still_flagged.insert(order);
      falsely_flagged += owed.contains(order) ? 0 : 1;
    }
    EXPECT_EQ(still_flagged, states.back().mismatched);
    EXPECT_GT(falsely_flagged, 20);
  }
}

TEST(Fraud, TheProgramPrintsEachChangeOfMind) {
  for (const std::string capture : {"pg-shop", "mysql-shop"}) {
    const Alerts owed = alerts_owed(shop_states(capture, settings_for(capture)));
    live::Command command{WEIR_FRAUD, "--capture", capture_path(capture), "--seed", "1"};
    EXPECT_EQ(by_order(json_lines(output_of(command))), owed) << capture;
    command.emplace_back("--naive");
    EXPECT_GT(by_order(json_lines(output_of(command))).size(), owed.size()) << capture;
  }
}

TEST(Fraud, RefusesMarkersThatAreInNoOrder) {
  live::Child program({WEIR_FRAUD, "--capture", capture_path("pg-markers3")});
  EXPECT_EQ(program.wait(), 1);
  EXPECT_TRUE(mentions(program.errors(), "shop.transaction"));
  EXPECT_EQ(program.output(), "");
}

TEST(ConsistentTables, MatchPostgresAtItsEdgesAfterEveryCommit) {
  using Store = ConsistentStore<weir::RowKey, Row>;
  const Strings names{"clicks", "docs", "kinds", "readings"};
  const auto wire = [&](const Transactions& transactions, const ConsistentOptions& options) {
    const ConsistentTables tables(transactions, options);
    for (const std::string& name : names) {
      const std::string table = "public." + name;
      (name == "clicks" ? tables.keyless_table(name, table) : tables.table(name, table))
          .materialize(Store{name});
    }
  };
  for_each_seed(100, [&](std::uint64_t seed) {
    Replayed run("pg-edges", {.prefix = "shop"}, wire, seed);
    std::vector<TableRows> history;
    for (const auto& [commit, id] : run.commits()) {
      TableRows& tables = history.emplace_back();
      for (const std::string& name : names) {
        for (const auto& entry : run->scan(Store{name}, {.at = commit})) {
          tables["public." + name].push_back(entry.value);
        }
      }
    }
    expect_true_tables("pg-edges", history);
  });
}

// Its table has no primary key, and a column of the key that the connector is given may be null.
TEST(ConsistentTables, MatchARetailersRevenueAfterEveryCommit) {
  constexpr ConsistentStore<std::string, Decimal> kByDay{"by-day"};
  std::vector<Row> truth;
  for (const Row& line : recorded("mysql-retailer.truth")) {
    if (truth.empty() || line["events"].cells().size() > 0) {
      truth.push_back(line.get<Row>("revenue_by_day"));
    }
  }
  const auto wire = [&](const Transactions& transactions, const ConsistentOptions& options) {
    ConsistentTables(transactions, options)
        .table("lines", "shop.orders")
        .group_by("days", [](const Row& line) { return line["day"].to_string(); })
        .sum(kByDay, [](const Row& line) { return line.get<Decimal>("amount"); });
  };
  for_each_seed(10, [&](std::uint64_t seed) {
    Replayed run("mysql-retailer", {.prefix = "shop"}, wire, seed);
    ASSERT_EQ(run.commits().size(), truth.size());
    auto expected = truth.begin();
    for (const auto& [commit, id] : run.commits()) {
      const auto days = run->scan(kByDay, {.at = commit});
      ASSERT_EQ(days.size(), expected->size()) << id;
      for (const auto& day : days) ASSERT_EQ(day.value, Decimal((*expected)[day.key].to_string()));
      ++expected;
    }
  });
}

TEST(ConsistentTables, RandomChainsMatchRecomputationAtEveryCommit) {
  for_each_seed(300, expect_chain_matches_recomputation);
}

}  // namespace
}  // namespace weir::test
