// What orders a task's inputs: their own times, and waiting for an empty one.

#include <chrono>
#include <string>

#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// Both topics, timed by the number that each value is.
Result<Topology> timed_by_value() {
  Builder builder;
  const auto time_of = [](const RawRecord& record) {
    return at(std::stoll(std::string(*record.value)));
  };
  const auto read = [&](std::string topic) {
    const SourceSpec source{.topics = {std::move(topic)}, .time_of = time_of};
    return Stream<Bytes, Bytes>(builder.graph(), builder.graph().add(source, Where::current()));
  };
  read("in").merge(read("other")).to({"out"});
  return builder.build();
}

TEST(ExtractedTime, OrdersTheInputsAndStampsTheOutput) {
  TestDriver driver(timed_by_value(), {.partitions = 1});
  driver.write(kIn, "k", "20", at(1));
  driver.write(kIn, "k", "40", at(2));
  driver.write(kOther, "k", "10", at(3));
  driver.write(kOther, "k", "30", at(4));
  std::vector<Timestamp> times;
  for (const auto& record : driver.read(kOut)) times.push_back(record.time);
  EXPECT_EQ(times, (std::vector{at(10), at(20), at(30), at(40)}));
}

TEST(ExtractedTime, AFailureOrANegativeTimeMakesABadRecord) {
  TestDriver driver(timed_by_value(),
                    {.partitions = 1, .config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
  for (const char* value : {"1", "soon", "-5", "2"}) driver.write(kIn, "k", value, at(77));
  EXPECT_EQ(values(driver), (Strings{"1", "2"}));
  const auto dead = driver.read(Topic<Bytes, Bytes>{"weir.test.dead-letters"});
  ASSERT_EQ(dead.size(), 2);
  EXPECT_EQ(dead[0].value, "soon");
  EXPECT_EQ(dead[1].value, "-5");

  TestDriver strict(timed_by_value(), {.partitions = 1});
  strict.write(kIn, "k", "-5");
  EXPECT_TRUE(fails_with(strict.run(), {"offset 0", "time_of (time_test.cc:", "before 1970"}));
}

Strings when_the_older_record_comes_later(Duration wait) {
  TestDriver driver(timed_by_value(), {.partitions = 1, .config = {.input_wait = wait}});
  EXPECT_TRUE(succeeds(driver.run()));
  driver.write(kIn, "k", "2");
  for (int step = 0; step < 20; ++step) EXPECT_TRUE(succeeds(driver.step()));
  driver.write(kOther, "k", "1");
  return values(driver);
}

TEST(InputWait, GivesAnEmptyInputTimeToBringAnOlderRecord) {
  EXPECT_EQ(when_the_older_record_comes_later(0s), (Strings{"2", "1"}));
  EXPECT_EQ(when_the_older_record_comes_later(-1s), (Strings{"2", "1"}));
  EXPECT_EQ(when_the_older_record_comes_later(5s), (Strings{"1", "2"}));
}

TEST(InputWait, IsPaidOnceForAnInputThatStaysEmpty) {
  TestDriver driver(timed_by_value(), {.partitions = 1, .config = {.input_wait = 5s}});
  const Timestamp start = driver.now();
  for (const char* value : {"1", "2", "3"}) {
    driver.write(kIn, "k", value);
    EXPECT_EQ(values(driver), Strings{value});
  }
  EXPECT_GE(driver.now() - start, 5s);
  EXPECT_LT(driver.now() - start, 6s);
}

}  // namespace
}  // namespace weir::test
