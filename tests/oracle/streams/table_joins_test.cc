#include <string>

#include <gtest/gtest.h>

#include "tests/oracle/streams/tables.h"

namespace weir::streams {
namespace {

using std::string;

string outer_pair(const string* left, const string* right) {
  return "(" + (left != nullptr ? *left : "null") + "," + (right != nullptr ? *right : "null") +
         ")";
}
string left_pair(const string& left, const string* right) { return outer_pair(&left, right); }
string inner_pair(const string& left, const string& right) { return outer_pair(&left, &right); }

void look_up(const TextStream& left, const TextTable& right) {
  show_tagged("inner", left.join("inner", right, inner_pair));
  show_tagged("left", left.left_join("left", right, left_pair));
  const TextTable derived =
      right.filter([](const string& value) { return !value.starts_with('c'); })
          .map([](const string& value) { return value + "!"; });
  show_tagged("derived", left.left_join("derived", derived, left_pair));
}

TEST(KafkaStreams, StreamJoinsTable) {
  const auto build = [](Builder& builder, const Numbers& /*numbers*/) {
    look_up(builder.stream(kLeft), builder.table(kRight, {"right"}));
  };
  expect_same_always({"TableJoins.streamTable", build, {kLeft, kRight}});
}

TEST(KafkaStreams, StreamJoinsVersionedTable) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    look_up(builder.stream(kLeft), builder.table(kRight, versioned("right", numbers[0])));
  };
  expect_same_with_versions({"TableJoins.streamVersionedTable", build, {kLeft, kRight}, {{0, 25}}});
}

// The numbers are the grace, and how much longer the history is. A record waits longer in a quieter
// partition, so three partitions agree with one only if the history outlasts any wait.
void expect_same_with_grace(Scenario scenario, int keys_in_crashes = 3) {
  scenario.topics = {kLeft, kRight};
  scenario.numbers = {{0, 15}, {0, 15}};
  expect_same_as_kafka_streams(scenario);
  scenario.numbers.back() = {1000, 1000};
  scenario.keys = keys_in_crashes;
  expect_same_despite_crashes(scenario);
}

TEST(KafkaStreams, StreamJoinsTableWithGrace) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    const TextTable right = builder.table(kRight, versioned("right", numbers[0] + numbers[1]));
    show_tagged("inner",
                builder.stream(kLeft).join("waiting", right, inner_pair, {Duration(numbers[0])}));
  };
  expect_same_with_grace({"TableJoins.innerWithGrace", build});
}

TEST(KafkaStreams, StreamLeftJoinsTableWithGrace) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    const TextTable right = builder.table(kRight, versioned("right", numbers[0] + numbers[1]));
    show_tagged("left", builder.stream(kLeft).left_join("waiting", right, left_pair,
                                                        {Duration(numbers[0])}));
  };
  expect_same_with_grace({"TableJoins.leftWithGrace", build});
}

class Copies : public Processor<string, string> {
 public:
  using Processor::Processor;

  void process(const Record<string, string>& record) override {
    if (record.key == nullptr || record.value == nullptr) return;
    for (const int later : {9, 0, 4}) {
      const string copy = *record.value + "+" + std::to_string(later);
      forward({record.key, &copy, record.time + Duration(later)});
    }
  }
};

// Records reach the join while others are due to leave it, and so wait in its inbox.
TEST(KafkaStreams, SeveralRecordsInOneCallJoinATableWithGrace) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    const TextTable right = builder.table(kRight, versioned("right", numbers[0] + numbers[1]));
    show_tagged("left", builder.stream(kLeft).process<Copies>().left_join(
                            "waiting", right, left_pair, {Duration(numbers[0])}));
  };
  // The copies are out of order, so which are late depends on the other keys of the task.
  expect_same_with_grace({"TableJoins.copiesWithGrace", build}, 1);
}

TEST(KafkaStreams, StreamJoinsGlobalTable) {
  const auto build = [](Builder& builder, const Numbers& /*numbers*/) {
    const auto left = builder.stream(kLeft);
    const auto right = builder.global_table(kRight);
    show_tagged("inner", left.join("inner", right, inner_pair));
    show_tagged("left", left.left_join("left", right, left_pair));
    show_tagged("inner-by", left.join_by("inner-by", right, foreign_key, inner_pair));
    show_tagged("left-by", left.left_join_by("left-by", right, foreign_key, left_pair));
  };
  expect_same_always({"TableJoins.streamGlobal", build, {kLeft, kRight}});
}

void join_in_every_way(const TextTable& left, const TextTable& right) {
  show_tagged("inner", left.join("inner", right, inner_pair));
  show_tagged("left", left.left_join("left-only", right, left_pair));
  show_tagged("outer", left.outer_join("outer", right, outer_pair));
}

TEST(KafkaStreams, TableJoinsTable) {
  const auto build = [](Builder& builder, const Numbers& /*numbers*/) {
    join_in_every_way(builder.table(kLeft, {"left"}), builder.table(kRight, {"right"}));
  };
  expect_same_always({"TableJoins.tableTable", build, {kLeft, kRight}});
}

TEST(KafkaStreams, TableJoinsTableWithVersions) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    join_in_every_way(numbers[0] == 0 ? builder.table(kLeft, {"left"})
                                      : builder.table(kLeft, versioned("left", numbers[1])),
                      numbers[0] == 1 ? builder.table(kRight, {"right"})
                                      : builder.table(kRight, versioned("right", numbers[2])));
  };
  expect_same_with_versions(
      {"TableJoins.versionedTables", build, {kLeft, kRight}, {{0, 3}, {0, 25}, {0, 25}}});
}

// Only this shows the rows that a join looks up in another, and those that it says it replaces.
TEST(KafkaStreams, JoinOfAJoinRegrouped) {
  const auto build = [](Builder& builder, const Numbers& /*numbers*/) {
    const TextTable all = builder.table(kLeft, {"left"})
                              .outer_join("two", builder.table(kRight, {"right"}), outer_pair)
                              .left_join("three", builder.table(kThird, {"third"}), left_pair);
    show_tagged("joined", all);
    show_tagged(
        "regrouped",
        all.group_by("doubled", [](const string& key, const string&) { return key + key; })
            .reduce(
                {"totals"}, [](string& total, const string& value) { total += "+" + value; },
                [](string& total, const string& value) { total += "-" + value; }));
  };
  expect_same_always({"TableJoins.joinsOfJoins", build, {kLeft, kRight, kThird}});
}

void refer(const TextTable& left, const TextTable& right) {
  show_tagged("inner", left.join_by("inner", right, foreign_key, inner_pair));
  show_tagged("left", left.left_join_by("left-only", right, foreign_key, left_pair));
}

TEST(KafkaStreams, ForeignKeyJoin) {
  const auto build = [](Builder& builder, const Numbers& /*numbers*/) {
    refer(builder.table(kLeft, {"left"}), builder.table(kRight, {"right"}));
  };
  expect_same_always({.java = "TableJoins.foreignKey",
                      .build = build,
                      .topics = {kLeft, kRight},
                      .keys = 6,
                      .final_table = true});
}

TEST(KafkaStreams, ForeignKeyJoinWithVersions) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    refer(builder.table(kLeft, versioned("left", numbers[0])),
          builder.table(kRight, versioned("right", numbers[1])));
  };
  expect_same_with_versions({.java = "TableJoins.versionedForeignKey",
                             .build = build,
                             .topics = {kLeft, kRight},
                             .numbers = {{0, 25}, {0, 25}},
                             .keys = 6,
                             .final_table = true});
}

}  // namespace
}  // namespace weir::streams
