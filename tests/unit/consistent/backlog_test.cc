#include "operators/consistent/backlog.h"

#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include <gtest/gtest.h>

namespace weir::test {
namespace {

using consistent::Backlog;

class MapStore final : public Store {
 public:
  NullableBytes get(Bytes key) override {
    const auto found = entries.find(key);
    return found == entries.end() ? NullableBytes() : found->second;
  }
  void put(Bytes key, Bytes value) override {
    entries[std::string(key)] = value;
    written += value.size();
  }
  void erase(Bytes key) override { entries.erase(std::string(key)); }
  void scan(const KeyRange& range, Visitor visit) override {
    for (auto at = entries.lower_bound(range.from); at != entries.lower_bound(range.until.value());
         ++at) {
      if (!visit(at->first, at->second)) return;
    }
  }

  std::map<std::string, std::string, std::less<>> entries;
  std::size_t written = 0;
};

constexpr Backlog::Limits kTight{.block_bytes = 400, .heap_bytes = 16'000};

TEST(Backlog, GivesItemsInOrderAcrossFlushesAndRebuilds) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    std::mt19937_64 random(seed);
    MapStore store;
    std::optional<Backlog> backlog(std::in_place, store, kTight);
    std::multimap<std::pair<std::int64_t, std::string>, std::string> model;
    for (int step = 0; step < 1500 || !model.empty(); ++step) {
      if (step < 1500 && random() % 3 != 0) {
        const auto place = model.emplace(
            std::pair(random() % 5, std::to_string(100 + (random() % 40))), std::to_string(step));
        backlog->push({place->first.first}, place->first.second, place->second);
      } else if (!model.empty()) {
        const auto expected = model.extract(model.begin());
        ASSERT_EQ(backlog->first_commit(), CommitNumber{expected.key().first});
        const Backlog::Item item = backlog->pop();
        ASSERT_EQ(item.order(), expected.key().second);
        ASSERT_EQ(item.payload(), expected.mapped());
      }
      if (random() % 200 == 0) {
        backlog->flush();
        backlog.emplace(store, kTight);
      }
    }
    EXPECT_EQ(backlog->first_commit(), std::nullopt);
    EXPECT_EQ(store.entries.size(), 1U) << "only the serial number is left";
  }
}

TEST(Backlog, SortsRunsThatAllOverlapInBoundedMemoryAndAFewPasses) {
  constexpr int kItems = 6000;
  std::mt19937_64 random(1);
  MapStore store;
  Backlog backlog(store, kTight);
  for (int item = 0; item < kItems; ++item) {
    backlog.push({1}, std::to_string(100'000 + (random() % 900'000)), "payload");
    if (item % 20 == 19) backlog.flush();
  }
  const std::size_t one_pass = store.written;

  std::string last;
  std::size_t most_held = 0;
  for (int item = 0; item < kItems; ++item) {
    const std::string order(backlog.pop().order());
    ASSERT_LE(std::exchange(last, order), order);
    most_held = std::max(most_held, backlog.buffered_bytes());
  }
  EXPECT_LT(most_held, kTight.heap_bytes + (8 * kTight.block_bytes));
  EXPECT_LT(store.written, 6 * one_pass);
}

}  // namespace
}  // namespace weir::test
