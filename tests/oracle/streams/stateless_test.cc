#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "tests/oracle/streams/scenario.h"

namespace weir::streams {
namespace {

void chain(Builder& builder, const Numbers& numbers) {
  builder.stream(kLeft)
      .merge(builder.stream(kRight))
      .filter([shortest = numbers[0]](const std::string& value) {
        return std::ssize(value) > shortest;
      })
      .flat_map([](const std::string& value) { return std::vector{value, value + "!"}; })
      .key_by("by-letter", [](const std::string& value) { return value.substr(0, 1); })
      .to(kOut);
}

TEST(KafkaStreams, StatelessChain) {
  const Scenario scenario{"Stateless.chain", chain, {kLeft, kRight}, {{1, 2}}};
  expect_same_as_kafka_streams(scenario);
  expect_same_despite_crashes(scenario);
}

}  // namespace
}  // namespace weir::streams
