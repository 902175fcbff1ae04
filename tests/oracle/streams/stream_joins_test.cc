#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <weir/stream_join.h>

#include "tests/oracle/streams/scenario.h"

namespace weir::streams {
namespace {

using Value = std::string;

JoinWindow window_of(const Numbers& n) {
  return {Duration(n[0]), Duration(n[1]), Duration(std::max<std::int64_t>(0, n[2]))};
}

Value pair_of(const Value* left, const Value* right) {
  return (left != nullptr ? *left : "-") + "/" + (right != nullptr ? *right : "-");
}

// About two cases in five have no grace.
void check_join(const std::string& java, void (*build)(Builder&, const Numbers&)) {
  const Scenario scenario{
      "StreamJoins." + java, build, {kLeft, kRight}, {{0, 9}, {0, 9}, {-9, 15}}};
  expect_same_as_kafka_streams(scenario);
  expect_same_despite_crashes(scenario);
}

TEST(KafkaStreams, InnerJoinOfStreams) {
  check_join("inner", [](Builder& builder, const Numbers& n) {
    const auto pair = [](const Value& left, const Value& right) { return pair_of(&left, &right); };
    builder.stream(kLeft).join("join", builder.stream(kRight), pair, window_of(n)).to(kOut);
  });
}

TEST(KafkaStreams, LeftJoinOfStreams) {
  check_join("left", [](Builder& builder, const Numbers& n) {
    const auto pair = [](const Value& left, const Value* right) { return pair_of(&left, right); };
    builder.stream(kLeft).left_join("join", builder.stream(kRight), pair, window_of(n)).to(kOut);
  });
}

TEST(KafkaStreams, OuterJoinOfStreams) {
  check_join("outer", [](Builder& builder, const Numbers& n) {
    builder.stream(kLeft)
        .outer_join("join", builder.stream(kRight), &pair_of, window_of(n))
        .to(kOut);
  });
}

// Records reach the join while it has a sweep to do, and so wait in its inbox.
TEST(KafkaStreams, OuterJoinOfSeveralRecordsInOneCall) {
  check_join("outerOfCopies", [](Builder& builder, const Numbers& n) {
    builder.stream(kLeft)
        .flat_map([](const Value& value) { return std::vector{value, value + "'", value + "''"}; })
        .outer_join("join", builder.stream(kRight), &pair_of, window_of(n))
        .to(kOut);
  });
}

}  // namespace
}  // namespace weir::streams
