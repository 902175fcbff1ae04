// Topics of which every instance keeps a whole copy.

#include <chrono>
#include <memory>
#include <string>

#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

constexpr Topic<std::string, std::string> kRates{"rates"};

/// Replaces each value by what the global topic has for it.
class RateLookup final : public Operator {
 public:
  explicit RateLookup(Context& context) : context_(context), rates_(context.global(kRates.name)) {}

  void process(const AnyRecord& any, Port /*input*/) override {
    const auto record = assume_types<std::string, std::string>(any);
    const std::string rate(rates_.get(*record.value).value_or("none"));
    context_.forward(erase_types(record.with(record.key, &rate)), Port{});
  }

 private:
  Context& context_;
  StoreReader& rates_;
};

Result<Topology> looking_up_rates() {
  Builder builder;
  builder.stream(kIn)
      .then<std::string, std::string>(
          {.label = "look up",
           .make = [](Context& context) { return std::make_unique<RateLookup>(context); },
           .global_topics = {"rates"}},
          Where::current())
      .to(kOut);
  return builder.build();
}

std::string rate_of(TestDriver& driver, const std::string& currency) {
  driver.write(kIn, "k", currency);
  return values(driver).at(0);
}

TEST(GlobalTopic, IsWholeBeforeAnyTaskRuns) {
  TestDriver driver(looking_up_rates());
  const std::string large(100'000, '.');  // So that the copy takes several batches.
  for (int filler = 0; filler < 100; ++filler)
    driver.write_raw(kRates.name, {"filler", large}, Partition{0});
  driver.write_raw(kRates.name, {"eur", "2"}, Partition{0});
  EXPECT_EQ(rate_of(driver, "eur"), "2");
  driver.lose_disk_and_restart();
  EXPECT_EQ(rate_of(driver, "eur"), "2");
}

TEST(GlobalTopic, FollowsUpdatesDeletionsAndNewPartitions) {
  TestDriver driver(looking_up_rates());
  EXPECT_EQ(rate_of(driver, "eur"), "none");
  driver.write(kRates, "eur", "2");
  driver.write(kRates, std::nullopt, "has no key");
  EXPECT_EQ(rate_of(driver, "eur"), "2");
  EXPECT_EQ(rate_of(driver, ""), "none");

  driver.crash_and_restart();
  driver.write(kRates, "eur", std::nullopt);
  EXPECT_EQ(rate_of(driver, "eur"), "none");

  driver.create_topic(kRates.name, 5);
  driver.write_raw(kRates.name, {"yen", "3"}, Partition{4});
  ASSERT_TRUE(succeeds(driver.advance(std::chrono::minutes(1))));
  EXPECT_EQ(rate_of(driver, "yen"), "3");
}

TEST(GlobalTopic, IsRebuiltIfItMayHaveMissedADeletion) {
  std::string log;
  TestDriver driver(
      looking_up_rates(),
      {.partitions = 1, .config = {.log = [&](LogLevel, std::string_view line) { log += line; }}});
  driver.write(kRates, "eur", "2");
  ASSERT_TRUE(succeeds(driver.advance(std::chrono::days(2))));
  driver.crash_and_restart();
  driver.write(kRates, "usd", "1");
  driver.write(kRates, "yen", "3");
  EXPECT_EQ(rate_of(driver, "eur"), "2");
  EXPECT_EQ(rate_of(driver, "yen"), "3");
  EXPECT_TRUE(mentions(log, {"rebuilding the local copy of rates"}));
}

}  // namespace
}  // namespace weir::test
