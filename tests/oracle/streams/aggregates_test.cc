#include <cstddef>
#include <cstdint>
#include <string>

#include <gtest/gtest.h>

#include <weir/cogroup.h>

#include "tests/oracle/streams/tables.h"

namespace weir::streams {
namespace {

using std::string;

constexpr KeyValueStore<string, string> kTextTotals{"totals"};

void plus(string& total, const string& value) { total += "+" + value; }
void minus(string& total, const string& value) { total += "-" + value; }

void show_counts(const Table<string, std::int64_t>& counts) {
  show_tagged("count", counts.map([](std::int64_t count) { return std::to_string(count); }));
}

TEST(KafkaStreams, CountReduceAndAggregate) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    const auto left = builder.stream(kLeft);
    const auto add = [](string& total, const string& key, const string& value) {
      total += key + value;
    };
    const auto too_long = [most = numbers[0]](const string& total) {
      return std::ssize(total) > most;
    };
    show_counts(left.count({"counts"}));
    show_tagged("reduce", left.reduce({"reduced"}, plus));
    show_tagged("aggregate",
                left.aggregate(kTextTotals, add, {.initial = "0", .erase_when = too_long}));
  };
  expect_same_always({"Aggregates.ofStreams", build, {kLeft}, {{2, 30}}});
}

TEST(KafkaStreams, ReduceIntoAVersionedStore) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    show_tagged("reduce", builder.stream(kLeft).reduce(versioned("reduced", numbers[0]), plus));
  };
  expect_same_with_versions({"Aggregates.intoVersions", build, {kLeft}, {{0, 20}}});
}

TEST(KafkaStreams, Cogroup) {
  const auto build = [](Builder& builder, const Numbers& /*numbers*/) {
    const auto lengths =
        builder.stream(kThird).map([](const string& value) { return value.size(); });
    const auto all =
        builder.stream(kLeft)
            .cogroup<string>([](string& total, const string& value) { total += "<" + value; })
            .with(builder.stream(kRight), [](string& total, const string& key,
                                             const string& value) { total += ">" + key + value; })
            .with(lengths,
                  [](string& total, std::size_t size) { total += "#" + std::to_string(size); });
    show_tagged("cogroup", all.aggregate(kTextTotals, {.initial = "0"}));
  };
  expect_same_always({"Aggregates.cogroup", build, {kLeft, kRight, kThird}});
}

void regroup(const TextTable& rows) {
  const auto groups = rows.group_by("groups", foreign_key);
  const auto add = [](string& total, const string& key, const string& value) {
    plus(total, key + value);
  };
  show_counts(groups.count({"counts"}));
  show_tagged("reduce", groups.reduce({"reduced"}, plus, minus));
  show_tagged("aggregate", groups.aggregate(kTextTotals, add, minus, {.initial = "0"}));
}

TEST(KafkaStreams, AggregatesOfARegroupedTable) {
  const auto build = [](Builder& builder, const Numbers& /*numbers*/) {
    regroup(builder.table(kLeft, {"rows"}));
  };
  expect_same_always({"Aggregates.ofTable", build});
}

TEST(KafkaStreams, AggregatesOfARegroupedVersionedTable) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    regroup(builder.table(kLeft, versioned("rows", numbers[0])));
  };
  expect_same_with_versions({"Aggregates.ofVersionedTable", build, {kLeft}, {{0, 20}}});
}

void show_row_steps(const string& tag, const TextTable& rows) {
  show_tagged(tag, rows);
  show_tagged(tag + "-derived",
              rows.filter([](const string& value) { return !value.starts_with('c'); })
                  .map([](const string& key, const string& value) { return key + value; }));
}

TEST(KafkaStreams, TablesAndTheirFiltersAndMaps) {
  const auto build = [](Builder& builder, const Numbers& numbers) {
    show_row_steps("plain", builder.stream(kLeft).to_table({"rows"}));
    show_row_steps("versioned", builder.table(kRight, versioned("versions", numbers[0])));
  };
  expect_same_with_versions({"Aggregates.rowSteps", build, {kLeft, kRight}, {{0, 20}}});
}

}  // namespace
}  // namespace weir::streams
