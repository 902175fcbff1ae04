// The code of the pages on topologies, stores and time.

#include <chrono>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include <weir/weir.h>

#include "tests/unit/api/helpers.h"

namespace {

using namespace std::chrono_literals;

std::vector<std::string> split_words(const std::string& line) {
  std::istringstream words(line);
  return {std::istream_iterator<std::string>(words), {}};
}

constexpr weir::Topic<std::string, std::string> kLines{"lines"};
constexpr weir::Topic<std::string, std::int64_t> kTotals{"totals"};
constexpr weir::KeyValueStore<std::string, std::int64_t> kCounts{"counts"};

weir::Result<weir::Topology> word_count() {
  weir::Builder builder;
  builder.stream(kLines)
      .flat_map(split_words)
      .key_by("by-word", [](const std::string& word) { return word; })
      .count(kCounts)
      .to(kTotals);
  return builder.build();
}

TEST(TopologiesPage, CountsWordsThroughCrashes) {
  weir::TestDriver driver(word_count(), {.seed = 7, .steps_between_crashes = 20});
  driver.write(kLines, "1", "to be or not to be");
  driver.crash_and_restart();
  EXPECT_EQ(driver.get(kCounts, "be"), 2);
  EXPECT_EQ(driver.read(kTotals).size(), 6);
}

TEST(TestingPage, CountsWordsInASimulation) {
  std::size_t faults = 0;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    weir::TestDriver driver(word_count(), {.simulation = weir::Simulation{.seed = seed}});
    for (int line = 0; line < 20; ++line) driver.write(kLines, "1", "to be or not to be");
    EXPECT_EQ(driver.get(kCounts, "be"), 40);
    faults += driver.faults().size();
  }
  EXPECT_GT(faults, 0);
}

constexpr weir::KeyValueStore<std::string, std::int64_t> kSeen{
    .name = "seen", .ttl = {std::chrono::hours(24)}, .queryable = true};

class FirstOnly : public weir::Processor<std::string, std::string> {
 public:
  using Processor::Processor;

  void process(const weir::Record<std::string, std::string>& record) override {
    if (record.key == nullptr || seen_.get(*record.key)) return context().count_drop("not first");
    seen_.put(*record.key, 1);
    forward(record);
  }

 private:
  weir::KeyValueStore<std::string, std::int64_t>::Handle seen_ = store(kSeen);
};

TEST(StoresPage, PassesTheFirstRecordOfAKeyEachDay) {
  constexpr auto kFirsts = weir::test::kOut;
  weir::Builder builder;
  const auto stream = builder.stream(weir::test::kIn);
  stream.process<FirstOnly>({.stores = {kSeen}}).to(kFirsts);

  weir::TestDriver driver(builder.build());
  driver.write(weir::test::kIn, "k", "first", driver.now());
  driver.write(weir::test::kIn, "k", "second", driver.now() + 23h);
  driver.write(weir::test::kIn, "k", "next day", driver.now() + 24h);
  EXPECT_EQ(weir::test::values(driver), (weir::test::Strings{"first", "next day"}));
}

}  // namespace
