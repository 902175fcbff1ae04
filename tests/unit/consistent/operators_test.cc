// Aggregates, joins, conditions and timers, and the ways out to plain streams and tables.
#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/assertions.h"
#include "tests/unit/consistent/chains.h"
#include "tests/unit/consistent/database.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Parts = TestDatabase::Parts;
using Events = std::vector<std::string>;

constexpr NumberStore kResult{"result"};
constexpr Topic<Number, std::string> kEvents{"events"};

Number same(Number value) { return value; }
std::string as_text(Number value) { return std::to_string(value); }

Events events(TestDatabase& database) {
  database.settle();
  Events lines;
  for (const auto& record : database->read(kEvents)) {
    lines.push_back(std::to_string(record.key.value()) + " " + record.value.value_or("-"));
  }
  std::ranges::sort(lines);
  return lines;
}

TEST(ConsistentChains, MatchRecomputationAtEveryCommit) {
  for (std::uint64_t seed = 1; seed <= 4 && !HasFailure(); ++seed) {
    expect_chain_matches_recomputation(seed);
  }
}

TEST(ConsistentAggregate, RowsLeaveAGroupBeforeAnyEnters) {
  TestDatabase database([](Parts& parts) {
    numbers(parts.tables, "a")
        .group_by("all", [](Number /*value*/) { return Number{0}; })
        .aggregate(
            kResult, [](Number& set, Number bit) { set |= bit; },
            [](Number& set, Number bit) { set &= ~bit; });
  });
  database.snapshot({put("a", 1, 1), put("a", 2, 2), put("a", 3, 4), put("a", 4, 64)});
  database.commit({put("a", 1, 2), put("a", 2, 4), put("a", 3, 8)});
  EXPECT_EQ(database.read(kResult), (Numbers{{0, 2 | 4 | 8 | 64}}));
}

TEST(ConsistentAggregate, AReductionStartsAgainOnceItsGroupIsEmpty) {
  TestDatabase database([](Parts& parts) {
    numbers(parts.tables, "a")
        .group_by("parity", [](Number value) { return value % 2; })
        .reduce(
            kResult, [](Number& product, Number value) { product *= value; },
            [](Number& product, Number value) { product /= value; });
  });
  database.snapshot({put("a", 1, 3), put("a", 2, 5), put("a", 3, 4)});
  EXPECT_EQ(database.read(kResult), (Numbers{{0, 4}, {1, 15}}));
  database.commit({put("a", 3, 7)});
  EXPECT_EQ(database.read(kResult), (Numbers{{1, 105}}));
  database.commit({put("a", 3, 6)});
  EXPECT_EQ(database.read(kResult), (Numbers{{0, 6}, {1, 15}}));
}

TEST(ConsistentJoin, ACallbackNeverSeesHalfATransaction) {
  TestDatabase database([](Parts& parts) {
    const NumberTable counts = numbers(parts.tables, "b").group_by("counts", same).count();
    numbers(parts.tables, "a")
        .left_join("checked", counts,
                   [](Number expected, const Number* count) {
                     if (count == nullptr || *count != expected) throw std::logic_error("torn");
                     return expected;
                   })
        .materialize(kResult);
  });
  database.snapshot({put("a", 1, 1), put("b", 1, 1)});
  database.commit({put("a", 2, 3), put("b", 2, 2), put("b", 3, 2), put("b", 4, 2)});
  database.commit({put("b", 2, 1), put("a", 1, 2), put("a", 2, 2)});
  EXPECT_EQ(database.read(kResult), (Numbers{{1, 2}, {2, 2}}));
}

TEST(ConsistentCondition, TellsOfEachTurnAndNothingElse) {
  TestDatabase database([](Parts& parts) {
    numbers(parts.tables, "a")
        .when("large", [](Number value) { return value > 100; })
        .map([](const Transition<Number>& turn) {
          return (turn.holds ? "up " : "down ") + as_text(turn.row) + " in " + turn.transaction;
        })
        .to(kEvents);
  });
  database.snapshot({put("a", 1, 1), put("a", 2, 1)});
  database.commit({put("a", 1, 101), put("a", 2, 500), put("a", 2, 2), put("a", 3, 300)});
  database.commit({put("a", 1, 102), erase("a", 2), erase("a", 3)});
  database.commit({put("a", 1, 5)});
  EXPECT_EQ(events(database),
            (Events{"1 down 5 in 3", "1 up 101 in 1", "3 down 300 in 2", "3 up 300 in 1"}));
}

void report_unpaid(Parts& parts) {
  const auto orders = numbers(parts.tables, "a");
  const auto payments = numbers(parts.tables, "b");
  const auto owed = [](Number total, const Number* paid) { return total - (paid ? *paid : 0); };

  const auto unpaid =
      orders.left_join("owed", payments, owed).filter([](Number left) { return left > 0; });
  unpaid.after("reminders", 10min).map(as_text).to(kEvents);
}

TEST(ConsistentTimers, FireOnceByTheDatabasesClockWithTheRowAsItThenWas) {
  TestDatabase database(report_unpaid, {.driver = {.seed = 1, .steps_between_crashes = 30}});
  database.snapshot({put("a", 9, 0), put("b", 9, 0)});
  database.commit({put("a", 1, 50), put("a", 2, 60), put("a", 3, 70)});
  database.wait(9min);
  database.commit({put("b", 1, 50), put("b", 2, 10)});
  database.wait(2min);
  EXPECT_EQ(events(database), Events{}) << "the database has not said that the time has come";

  database.commit({put("b", 2, 20), put("b", 3, 70)});
  EXPECT_EQ(events(database), (Events{"2 50", "3 70"}));
  database.wait(1h);
  database.heartbeat();
  EXPECT_EQ(events(database), Events{});
}

TEST(ConsistentTimers, DoNotFireBecauseTheConnectorWasDown) {
  TestDatabase database(report_unpaid);
  database.snapshot({put("a", 9, 0), put("b", 9, 0)});
  database.commit({put("a", 1, 50), put("a", 2, 60)});
  database.wait(1min);
  const std::vector<KafkaRecord> payment = database.prepare({put("b", 1, 50)});
  database.wait(3h);
  EXPECT_EQ(events(database), Events{});

  database.write(payment);
  database.heartbeat();
  EXPECT_EQ(events(database), Events{"2 60"});
}

TEST(ConsistentTimers, ARowWhoseTimeChangesIsDueAgain) {
  const Instant start = std::chrono::sys_days{2020y / 1 / 1};
  TestDatabase database([&](Parts& parts) {
    numbers(parts.tables, "a")
        .when_due("expiry",
                  [=](Number minutes) {
                    return minutes == 0 ? std::nullopt : std::optional(start + (minutes * 1min));
                  })
        .map(as_text)
        .to(kEvents);
  });
  database.snapshot({put("a", 1, 5), put("a", 2, 5), put("a", 3, 5)});
  database.commit({put("a", 2, 20), put("a", 3, 0)});
  database.wait(10min);
  database.commit({put("a", 1, 15)});
  EXPECT_EQ(events(database), Events{"1 5"});
  database.wait(20min);
  database.heartbeat();
  EXPECT_EQ(events(database), (Events{"1 15", "2 20"}));
}

TEST(ConsistentTable, AStreamReadsItAtItsLastWholeCommit) {
  constexpr Topic<Number, Number> kVisits{"visits"};
  TestDatabase database([&](Parts& parts) {
    parts.builder.stream(kVisits)
        .left_join("lookup", numbers(parts.tables, "a"),
                   [](Number /*visit*/, const Number* row) { return row ? as_text(*row) : "none"; })
        .to(kEvents);
  });
  database.snapshot({put("a", 1, 10)});
  std::vector<KafkaRecord> half = database.prepare({put("a", 1, 11), put("a", 2, 20)});
  const KafkaRecord rest = half[2];
  half.erase(half.begin() + 2);
  database.write(half);
  database.settle();
  database->write(kVisits, 1, 0);
  database->write(kVisits, 2, 0);
  EXPECT_EQ(events(database), (Events{"1 10", "2 none"}));

  database.write({rest});
  database.settle();
  database->write(kVisits, 1, 0);
  database->write(kVisits, 2, 0);
  EXPECT_EQ(events(database), (Events{"1 11", "2 20"}));
}

TEST(ConsistentTable, RelaxesToAPlainOne) {
  constexpr KeyValueStore<Number, Number> kPlain{"plain"};
  TestDatabase database(
      [&](Parts& parts) { numbers(parts.tables, "a").relax(kPlain).map(as_text).to(kEvents); });
  database.snapshot({put("a", 1, 10), put("a", 2, 20)});
  database.commit({erase("a", 1)});
  EXPECT_EQ(events(database), (Events{"1 -", "1 10", "2 20"}));
  EXPECT_EQ(database->get(kPlain, 2), 20);
}

Number refuse_thirteen(Number value) {
  if (value == 13) throw std::runtime_error("unlucky");
  return value;
}

DatabaseOptions skipping() {
  return {.driver = {.config = {.on_bad_record = BadRecordPolicy::kSkip}}};
}

TEST(ConsistentTable, StopsWhateverThePolicyIfItsCallbackThrows) {
  TestDatabase database(
      [](Parts& parts) { numbers(parts.tables, "a").map(refuse_thirteen).materialize(kResult); },
      skipping());
  database.snapshot({put("a", 1, 10)});
  database.commit({put("a", 1, 13)});
  const Status ran = database->run();
  ASSERT_FALSE(ran);
  EXPECT_TRUE(mentions(ran.error().message, "map (operators_test.cc"));
  EXPECT_TRUE(mentions(ran.error().message, "unlucky"));
  EXPECT_TRUE(mentions(ran.error().message, "transaction 1 at 0/"));
}

TEST(ConsistentTable, MissesNothingThatAPlainStepBesideItSkips) {
  TestDatabase database(
      [](Parts& parts) {
        parts.transactions
            .map([](const TransactionChunk& chunk) {
              return refuse_thirteen(chunk.changes.front().after.get<Number>("v"));
            })
            .to({"firsts"});
        const NumberTable table = numbers(parts.tables, "a");
        table.to_stream().map(refuse_thirteen).map(as_text).to(kEvents);
        table.materialize(kResult);
      },
      skipping());
  database.snapshot({put("a", 1, 10)});
  database.commit({put("a", 2, 13), put("a", 3, 30)});
  EXPECT_EQ(events(database), (Events{"1 10", "3 30"}));
  EXPECT_EQ(database.read(kResult), (Numbers{{1, 10}, {2, 13}, {3, 30}}));
  EXPECT_EQ(database->progress().counts.bad_records, 2);
}

}  // namespace
}  // namespace weir::test
