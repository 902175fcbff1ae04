// Every kind of read, asked of one instance about the tasks of two.
#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/assertions.h"
#include "tests/unit/queries/words.h"

namespace weir::test {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;
using Spans = std::vector<std::string>;

class GrpcReads : public testing::TestWithParam<Way> {};

INSTANTIATE_TEST_SUITE_P(, GrpcReads, testing::Values(Way::kInProcess, Way::kOverGrpc));

Timestamp at_ms(std::int64_t ms) { return Timestamp(Duration(ms)); }

Spans spans_of(const std::vector<Stored<std::string, std::int64_t>>& entries) {
  Spans spans;
  spans.reserve(entries.size());
  for (const auto& entry : entries) {
    spans.push_back(entry.key + "@" +
                    std::to_string(entry.window->start.time_since_epoch().count()) + "-" +
                    std::to_string(entry.window->end.time_since_epoch().count()) + "=" +
                    std::to_string(entry.value));
  }
  return spans;
}

TEST_P(GrpcReads, ListOnlyTheStoresThatAreMarkedQueryable) {
  const WordsCluster cluster({.every_kind = true});
  const Queries queries = cluster.queries(0, GetParam());
  using Listed = std::tuple<std::string, StoreKind, std::string, std::string, std::int32_t>;
  std::vector<Listed> listed;
  for (const StoreInfo& store : answer(queries.stores())) {
    listed.emplace_back(store.name, store.kind, store.key_type, store.value_type, store.partitions);
  }
  EXPECT_EQ(listed, (std::vector<Listed>{{"latest", StoreKind::kKeyValue, "text", "text", 4},
                                         {"sessions", StoreKind::kSession, "text", "int64", 4},
                                         {"uses", StoreKind::kKeyValue, "text", "int64", 4},
                                         {"versions", StoreKind::kVersioned, "text", "text", 4},
                                         {"windows", StoreKind::kWindow, "text", "int64", 4}}));

  EXPECT_EQ(fault_of(queries.get(kPrivate, "a")), QueryFault::kNoSuchStore);
  EXPECT_TRUE(fails_with(queries.get(kPrivate, "a"), {"'private'", ".queryable = true"}));
  EXPECT_TRUE(fails_with(queries.get(decltype(kUses){"usse"}, "a"), {"no store 'usse'", "uses"}));
  EXPECT_TRUE(answer(queries.cuts()).empty());
}

TEST_P(GrpcReads, ThePlanNamesEachTaskOnce) {
  const WordsCluster cluster;
  std::set<std::string> addresses;
  std::multiset<std::pair<std::string, std::int32_t>> tasks;
  for (const InstanceInfo& instance : answer(cluster.queries(1, GetParam()).plan())) {
    addresses.insert(instance.address);
    EXPECT_FALSE(instance.tasks.empty());
    for (const auto& [stage, partitions] : instance.tasks) {
      for (const Partition partition : partitions) tasks.emplace(stage, partition.value);
    }
  }
  EXPECT_EQ(addresses, (std::set{cluster.address(0), cluster.address(1)}));
  EXPECT_TRUE(cluster.address(0).starts_with("127.0.0.1:"));
  EXPECT_EQ(tasks.size(), 8U);
  EXPECT_EQ(std::set(tasks.begin(), tasks.end()).size(), 8U);
}

TEST_P(GrpcReads, AnyInstanceFindsAnyKeyHoweverItsProducerPartitionedIt) {
  WordsCluster cluster;
  for (std::int32_t index = 0; index < 16; ++index) {
    cluster.put("k" + std::to_string(index), index < 10 ? "low" : "high", 0, Partition{index % 4});
  }
  cluster.put("gone", "soon");
  cluster.put("gone", std::nullopt);
  cluster.put("", "empty");
  cluster.put(std::string("\0\xff", 2), "binary");

  for (const std::size_t instance : {0, 1}) {
    const Queries queries = cluster.queries(instance, GetParam());
    std::vector<std::string> keys{"gone", "never"};
    std::vector<std::optional<std::string>> words(2);
    for (const auto& [key, word] : cluster.expected()) {
      EXPECT_EQ(answer(queries.get(kLatest, key, cluster.fresh())), word);
      keys.push_back(key);
      words.emplace_back(word);
    }
    EXPECT_EQ(answer(queries.get(kLatest, "gone")), std::nullopt);
    EXPECT_EQ(answer(queries.get_many(kLatest, keys)), words);
    const auto both = answer(queries.get_together(cluster.fresh(), Lookup(kUses, "low"),
                                                  Lookup(kLatest, "k15"), Lookup(kUses, "high")));
    EXPECT_EQ(both.values, std::tuple(10, "high", 6));
  }
}

TEST_P(GrpcReads, AWaitForAnOffsetFollowsItsRecordThroughARepartition) {
  WordsCluster cluster;
  const Queries queries = cluster.queries(0, GetParam());
  for (std::int64_t count = 1; count <= 6; ++count) {
    cluster.put("k" + std::to_string(count), "word");
    EXPECT_EQ(answer(queries.get(kUses, "word", cluster.fresh())), count);
  }
}

TEST_P(GrpcReads, ScansAgreeWithASortedMapAndGoOnAtAnyInstance) {
  WordsCluster cluster;
  cluster.fill(120, 300);  // Several pages of each partition.
  const std::vector instances{cluster.queries(0, GetParam()), cluster.queries(1, GetParam())};
  ASSERT_TRUE(succeeds(instances[0].get(kLatest, "k000", cluster.fresh())));

  std::mt19937 random(7);
  const auto some_key = [&] { return "k" + std::to_string(1000 + (random() % 130)).substr(1); };
  std::vector<KeyRange> ranges{{}, {}, KeyRange::with_prefix("k01"), KeyRange::only("k007")};
  while (ranges.size() < 12) ranges.push_back({some_key(), some_key()});
  for (std::size_t round = 0; round < ranges.size(); ++round) {
    ScanOptions range{ranges[round], static_cast<std::int64_t>(round % 3 * 20)};
    range.keys.descending = round % 2 == 1;
    Pairs expected(cluster.expected().begin(), cluster.expected().end());
    std::erase_if(expected, [&](const auto& pair) {
      return pair.first < range.keys.from || pair.first >= range.keys.until.value_or("z");
    });
    if (range.keys.descending) std::ranges::reverse(expected);

    Pairs found;
    const auto keep = [&](const auto& entry) { found.emplace_back(entry.key, entry.value); };
    for (std::size_t part = 1;; ++part) {
      range.resume = answer(instances[part % 2].scan(kLatest, range, keep)).resume;
      if (range.resume.empty()) break;
      ASSERT_EQ(found.size(), part * static_cast<std::size_t>(range.limit));
    }
    EXPECT_TRUE(found == expected) << "round " << round;
  }
}

TEST_P(GrpcReads, WindowsAreFoundByTheirStartAndSessionsByOverlap) {
  WordsCluster cluster({.every_kind = true});
  for (const std::int64_t time : {1, 4, 12, 15, 31}) cluster.put("a", "x", time);
  for (const char* key : {"b", "c", "d"}) cluster.put(key, "x", 11);
  const Queries queries = cluster.queries(0, GetParam());

  ReadOptions options = cluster.fresh();
  EXPECT_EQ(spans_of(answer(queries.fetch(kWindows, "a", options))),
            (Spans{"a@0-10=2", "a@10-20=2", "a@30-40=1"}));
  EXPECT_EQ(spans_of(answer(queries.fetch(kSessions, "a", options))),
            (Spans{"a@1-4=2", "a@12-15=2", "a@31-31=1"}));
  EXPECT_EQ(answer(queries.get(kWindows, "a")), 1);

  options.during = {at_ms(4), at_ms(30)};
  EXPECT_EQ(spans_of(answer(queries.fetch(kWindows, "a", options))),
            (Spans{"a@10-20=2", "a@30-40=1"}));
  EXPECT_EQ(spans_of(answer(queries.fetch(kSessions, "a", options))),
            (Spans{"a@1-4=2", "a@12-15=2"}));

  // One entry at a time, so that a scan goes on from the middle of a key.
  std::vector<Stored<std::string, std::int64_t>> all;
  ScanOptions range{.keys = {.descending = true}, .limit = 1};
  const auto keep = [&](const auto& entry) { all.push_back(entry); };
  do {
    range.resume = answer(queries.scan(kWindows, range, keep, options)).resume;
  } while (!range.resume.empty());
  EXPECT_EQ(spans_of(all),
            (Spans{"d@10-20=1", "c@10-20=1", "b@10-20=1", "a@30-40=1", "a@10-20=2"}));
}

TEST_P(GrpcReads, AVersionedStoreIsReadAsOfAnyTimeThatItKeeps) {
  WordsCluster cluster({.every_kind = true});
  cluster.put("a", "first", 5'000);
  cluster.put("a", std::nullopt, 5'100);
  cluster.put("a", "second", 5'200);
  const Queries queries = cluster.queries(1, GetParam());
  const auto as_of = [&](std::int64_t time) {
    ReadOptions options = cluster.fresh();
    options.as_of = at_ms(time);
    return queries.get(kVersions, "a", options);
  };
  EXPECT_EQ(answer(as_of(4'999)), std::nullopt);
  EXPECT_EQ(answer(as_of(5'099)), "first");
  EXPECT_EQ(answer(as_of(5'100)), std::nullopt);
  EXPECT_EQ(answer(as_of(5'200)), "second");
  EXPECT_EQ(answer(queries.get(kVersions, "a")), "second");
  EXPECT_EQ(fault_of(as_of(100)), QueryFault::kPruned);
}

TEST_P(GrpcReads, AWatchGivesItsRangeAndThenOnlyItsChanges) {
  WordsCluster cluster;
  cluster.fill(30);
  const Queries queries = cluster.queries(0, GetParam());
  const Mirror prefix(queries, KeyRange::with_prefix("k01"));
  const Mirror one(queries, KeyRange::only("k015"));
  const auto await_both = [&] {
    const Words& all = cluster.expected();
    prefix.await(Words(all.lower_bound("k01"), all.lower_bound("k02")));
    one.await(Words(all.lower_bound("k015"), all.upper_bound("k015")));
  };
  await_both();

  cluster.put("k020", "outside");
  cluster.put("k011", std::nullopt);
  cluster.put("k015", "changed");
  cluster.put("k01x", "new");
  await_both();
  cluster.put("k015", std::nullopt);
  await_both();
}

}  // namespace
}  // namespace weir::test
