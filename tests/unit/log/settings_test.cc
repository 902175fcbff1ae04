// What the librdkafka form decides with no broker: properties, versions, tokens and partitions.
#include "engine/log/kafka/settings.h"

#include <gtest/gtest.h>

#include "engine/log/kafka/errors.h"
#include "engine/log/kafka/reporter.h"
#include "engine/log/kafka/token.h"
#include "engine/log/partitioner.h"

namespace weir::log::kafka {
namespace {

/// Opening a log connects to nothing, so the address is never used.
KafkaOptions with(Properties properties) {
  return {.brokers = "unused.invalid:9092", .group = "group", .properties = std::move(properties)};
}

std::string refusal_of(Properties properties) {
  const auto log = open_kafka(with(std::move(properties)));
  return log ? "" : log.error().message;
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string effective(Role role, const Properties& given, const std::string& name) {
  std::string last;
  for (const auto& [key, value] : properties_for(role, with(given))) {
    if (key == name) last = value;
  }
  return last;
}

TEST(KafkaSettings, APrefixedPropertyBeatsAPlainOneWhichBeatsTheDefault) {
  const Properties given{{"producer.client.id", "writer"}, {"client.id", "any"}};
  EXPECT_EQ(effective(Role::kProducer, {}, "client.id"), "weir");
  EXPECT_EQ(effective(Role::kTransactionalProducer, given, "client.id"), "writer");
  EXPECT_EQ(effective(Role::kMember, given, "client.id"), "any");
  EXPECT_EQ(effective(Role::kAdmin, {{"consumer.client.id", "reader"}}, "client.id"), "reader");
}

TEST(KafkaSettings, RefusesWhatExactlyOnceDependsOnUnderEveryName) {
  for (const std::string name : {"isolation.level", "consumer.isolation.level", "acks",
                                 "producer.topic.request.required.acks", "enable.auto.commit",
                                 "group.instance.id", "transactional.id", "metadata.broker.list"}) {
    EXPECT_TRUE(has(refusal_of({{name, "1"}}), name + " cannot be set, because")) << name;
  }
}

TEST(KafkaSettings, AHarmlessValueIsLetThroughAndChangesNothing) {
  const Properties given{{"acks", "all"}, {"isolation.level", "read_committed"}};
  EXPECT_EQ(refusal_of(given), "");
  EXPECT_EQ(effective(Role::kAdmin, given, "isolation.level"), "read_uncommitted");
}

TEST(KafkaSettings, AnAdminHandleHasAGroupSoThatAMovedCoordinatorCannotCrashIt) {
  EXPECT_NE(effective(Role::kAdmin, {}, "group.id"), "");
}

TEST(KafkaSettings, WhatLibrdkafkaRefusesIsReportedOnOpening) {
  EXPECT_TRUE(has(refusal_of({{"lingre.ms", "5"}}), "lingre.ms"));
  EXPECT_TRUE(has(refusal_of({{"producer.linger.ms", "soon"}}), "linger.ms"));
  EXPECT_TRUE(has(refusal_of({{"max.in.flight", "6"}}), "max.in.flight"));
  EXPECT_TRUE(has(refusal_of({{"security.protocol", "ssl"}, {"ssl.ca.location", "/no/such/ca"}}),
                  "ssl.ca.location"));
  EXPECT_FALSE(open_kafka({.group = "group"}));
}

TEST(KafkaSettings, PropertiesForOneKindOfClientDrawNoWarningFromTheOther) {
  std::vector<std::string> lines;
  KafkaOptions options = with({{"linger.ms", "7"}, {"fetch.min.bytes", "2"}});
  options.log = [&](LogLevel /*level*/, std::string_view line) { lines.emplace_back(line); };
  EXPECT_TRUE(open_kafka(std::move(options)));
  EXPECT_EQ(lines, std::vector<std::string>{});
}

TEST(KafkaSettings, TheRecordLimitFollowsMessageMaxBytes) {
  const auto log = open_kafka(with({{"message.max.bytes", "50000000"}}));
  ASSERT_TRUE(log) << log.error().message;
  EXPECT_EQ((*log)->max_record_bytes(), 50'000'000 - 512);
}

TEST(KafkaSettings, ARefusalNeverRepeatsASecret) {
  const std::string refusal = refusal_of({{"sasl.password", "swapped"}, {"debug", "swapped"}});
  EXPECT_TRUE(has(refusal, "[redacted]")) << refusal;
  EXPECT_FALSE(has(refusal, "swapped")) << refusal;
}

TEST(KafkaSettings, RefusesOneVersionOfTheLibrary) {
  EXPECT_TRUE(check_library(0x020002ff));
  EXPECT_TRUE(check_library(0x020800ff));
  EXPECT_FALSE(check_library(0x020a00ff));
  EXPECT_TRUE(check_library(0x020a01ff));
}

TEST(KafkaReporter, CountsWhatItHoldsBackAndHidesSecrets) {
  std::vector<std::string> lines;
  Reporter reporter{[&](LogLevel /*level*/, std::string_view line) { lines.emplace_back(line); },
                    secrets_in({{"ssl.key.password", "red"}, {"client.id", "shown"}})};
  const Reporter::TimePoint start{};
  for (int i = 0; i < 3; ++i) reporter.report(LogLevel::kWarning, "FAIL", "shown red red", start);
  reporter.report(LogLevel::kWarning, "OTHER", "one", start);
  reporter.report(LogLevel::kWarning, "FAIL", "two", start + Reporter::kQuietTime);
  reporter.close();
  reporter.report(LogLevel::kWarning, "LATE", "three", start);
  EXPECT_EQ(lines, (std::vector<std::string>{"librdkafka FAIL: shown [redacted] [redacted]",
                                             "librdkafka OTHER: one",
                                             "librdkafka FAIL: two (and 2 more like it)"}));
}

TEST(KafkaErrors, AnUnresolvedNameHasItsOwnRemedy) {
  EXPECT_TRUE(has(remedy_for_silence("kafka:9092/bootstrap: Failed to resolve 'kafka:9092'"),
                  "correct the host name"));
}

TEST(KafkaToken, HasNoGenerationIfTheBrokerWouldNotCheckIt) {
  const auto generation_of = [](std::int32_t generation, const char* member) {
    return GroupToken{
        rd_kafka_consumer_group_metadata_new_with_genid("group", generation, member, nullptr)}
        .generation();
  };
  EXPECT_EQ(generation_of(256, "member"), Generation{256});
  EXPECT_EQ(generation_of(-1, "member"), std::nullopt);
  EXPECT_EQ(generation_of(7, ""), std::nullopt);
  EXPECT_EQ(GroupToken{nullptr}.generation(), std::nullopt);
}

// The partitions are those of BuiltInPartitioner.partitionForKey in Kafka 4.4's Java client.
TEST(Partitioner, AgreesWithJava) {
  struct Case {
    Bytes key;
    std::int32_t of_12;
    std::int32_t of_int_max;
  };
  const std::vector<Case> cases{
      {Bytes{}, 9, 275646681},
      {"a", 4, 584102524},
      {"ab", 2, 316155434},
      {"abc", 3, 479470107},
      {"abcd", 8, 823834100},
      {"order-119", 10, 261487042},
      {{"\xff\xfe\x80", 3}, 3, 1986757251},
      {{"\0\0\0\0\0\0\0\xc8", 8}, 10, 2054754574},
  };
  for (const auto& [key, of_12, of_int_max] : cases) {
    EXPECT_EQ(partition_of(key, 12).value, of_12) << key;
    EXPECT_EQ(partition_of(key, INT32_MAX).value, of_int_max) << key;
  }
}

}  // namespace
}  // namespace weir::log::kafka
