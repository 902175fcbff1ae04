#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include <gtest/gtest.h>

#include <weir/suppress.h>
#include <weir/window.h>

#include "tests/oracle/streams/scenario.h"

namespace weir::streams {
namespace {

using Word = std::string;

enum class Emit { kUpdate, kClose, kSuppress };

Duration grace_of(const Numbers& n) { return Duration(std::max<std::int64_t>(0, n[2])); }

Tumbling tumbling(const Numbers& n) { return {Duration(n[0]), grace_of(n)}; }
Hopping hopping(const Numbers& n) {
  return {Duration(n[0]), Duration(std::min(n[0], n[1])), grace_of(n)};
}
Sliding sliding(const Numbers& n) { return {Duration(n[0]), grace_of(n)}; }
Session session(const Numbers& n) { return {Duration(n[0]), grace_of(n)}; }

void append(Word& all, const Word& more) { all += more; }
void add_record(Word& all, const Record<Word, Word>& record) {
  all += "+" + (record.value != nullptr ? *record.value : "null");
}

Word text_of(const Word& word) { return word; }
Word text_of(std::int64_t count) { return std::to_string(count); }

template <class A>
void write_out(const Stream<Windowed<Word>, A>& results) {
  results
      .map([](const Record<Windowed<Word>, A>& result) {
        const auto& [key, window] = *result.key;
        KeyValue<Word, Word> out{key + "@" + text_of(window.start.time_since_epoch().count()) +
                                 "-" + text_of(window.end.time_since_epoch().count())};
        if (result.value != nullptr) out.value = text_of(*result.value);
        return out;
      })
      .to(kOut);
}

template <class A>
void write_out(const WindowedTable<Word, A, Word>& table, Emit emit) {
  if (emit == Emit::kClose) return write_out(table.on_close());
  if (emit == Emit::kUpdate) return write_out(table.to_stream());
  write_out(table.suppress("held", UntilWindowCloses()).to_stream());
}

template <class Shape>
auto aggregate_of(const WindowedStream<Word, Word, Shape>& windows) {
  if constexpr (std::same_as<Shape, Session>) {
    return windows.aggregate(SessionStore<Word, Word>{"all"}, &add_record, &append);
  } else {
    return windows.aggregate(WindowStore<Word, Word>{"all"}, &add_record);
  }
}

void expect_as_kafka_streams(const Scenario& scenario) {
  expect_same_as_kafka_streams(scenario);
  expect_same_despite_crashes(scenario);
}

// About two cases in five have no grace.
template <class Shape>
void check(const std::string& java, Shape (*shape)(const Numbers&), Emit emit) {
  const auto build = [=](Builder& builder, const Numbers& n) {
    const auto windows = builder.stream(kLeft).window(shape(n));
    if (n[3] == 0) return write_out(windows.count({"counts"}), emit);
    write_out(n[3] == 1 ? windows.reduce({"all"}, &append) : aggregate_of(windows), emit);
  };
  expect_as_kafka_streams(
      {"Windowing." + java, build, {kLeft}, {{1, 12}, {1, 6}, {-9, 15}, {0, 2}}});
}

TEST(KafkaStreams, TumblingUpdates) { check("tumblingUpdate", tumbling, Emit::kUpdate); }
TEST(KafkaStreams, TumblingOnClose) { check("tumblingClose", tumbling, Emit::kClose); }
TEST(KafkaStreams, TumblingSuppressed) { check("tumblingSuppress", tumbling, Emit::kSuppress); }
TEST(KafkaStreams, HoppingUpdates) { check("hoppingUpdate", hopping, Emit::kUpdate); }
TEST(KafkaStreams, HoppingOnClose) { check("hoppingClose", hopping, Emit::kClose); }
TEST(KafkaStreams, HoppingSuppressed) { check("hoppingSuppress", hopping, Emit::kSuppress); }
TEST(KafkaStreams, SlidingUpdates) { check("slidingUpdate", sliding, Emit::kUpdate); }
TEST(KafkaStreams, SlidingOnClose) { check("slidingClose", sliding, Emit::kClose); }
TEST(KafkaStreams, SlidingSuppressed) { check("slidingSuppress", sliding, Emit::kSuppress); }
TEST(KafkaStreams, SessionUpdates) { check("sessionUpdate", session, Emit::kUpdate); }
TEST(KafkaStreams, SessionOnClose) { check("sessionClose", session, Emit::kClose); }
TEST(KafkaStreams, SessionSuppressed) { check("sessionSuppress", session, Emit::kSuppress); }

// Kafka Streams gives each stream of a cogroup its own stream time, so nothing here is late.
template <class Shape>
void check_cogroup(const std::string& java, Shape (*shape)(const Numbers&)) {
  const auto build = [=](Builder& builder, const Numbers& n) {
    const auto windows =
        builder.stream(kLeft)
            .cogroup<Word>([](Word& all, const Word& value) { all += "<" + value; })
            .with(builder.stream(kRight), [](Word& all, const Word& value) { all += ">" + value; })
            .window(shape(n));
    if constexpr (std::same_as<Shape, Session>) {
      write_out(windows.aggregate({"all"}, &append).to_stream());
    } else {
      write_out(windows.aggregate({"all"}).to_stream());
    }
  };
  expect_as_kafka_streams({.java = "Windowing." + java,
                           .build = build,
                           .topics = {kLeft, kRight},
                           .numbers = {{1, 12}, {1, 6}, {10, 14}},
                           .most_disorder = 10});
}

TEST(KafkaStreams, HoppingCogroup) { check_cogroup("hoppingCogroup", hopping); }
TEST(KafkaStreams, SlidingCogroup) { check_cogroup("slidingCogroup", sliding); }
TEST(KafkaStreams, SessionCogroup) { check_cogroup("sessionCogroup", session); }

Table<Word, Word> limited(Builder& builder, const Numbers& n) {
  return builder.table(kLeft, {"rows"}).suppress("held", UntilTimeLimit{Duration(n[0])});
}

// What a time limit lets through depends on the other keys of the task. With one key, three
// partitions give what one does.
void check_limit(Scenario scenario) {
  expect_same_as_kafka_streams(scenario);
  scenario.keys = 1;
  expect_same_despite_crashes(scenario);
}

TEST(KafkaStreams, SuppressedUntilATimeLimit) {
  const auto build = [](Builder& builder, const Numbers& n) { limited(builder, n).to(kOut); };
  check_limit({"Windowing.timeLimit", build, {kLeft}, {{0, 20}}});
}

TEST(KafkaStreams, SuppressedTableJoined) {
  const auto build = [](Builder& builder, const Numbers& n) {
    const Table<Word, Word> table = limited(builder, n);
    builder.stream(kRight)
        .left_join("look", table,
                   [](const Word& x, const Word* y) { return x + "/" + (y != nullptr ? *y : "-"); })
        .to(kOut);
  };
  check_limit({"Windowing.timeLimitJoined", build, {kLeft, kRight}, {{0, 20}}});
}

// A merge makes several updates in one call, and each may end the waits of those before it.
TEST(KafkaStreams, SessionsSuppressedUntilATimeLimit) {
  const auto build = [](Builder& builder, const Numbers& n) {
    write_out(aggregate_of(builder.stream(kLeft).window(session(n)))
                  .suppress("held", UntilTimeLimit{Duration(n[1])})
                  .to_stream());
  };
  check_limit({"Windowing.sessionTimeLimit", build, {kLeft}, {{1, 12}, {0, 8}, {-9, 15}, {2, 2}}});
}

template <class Key>
Word hex_of(const Key& key) {
  std::string buffer;
  const Bytes bytes = Codec<Key>::encode(key, buffer);
  EXPECT_TRUE(Codec<Key>::decode(bytes) == key);
  Word hex;
  for (const unsigned char byte : bytes) {
    hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return hex;
}

TEST(KafkaStreams, WindowedKeysHaveTheBytesOfItsSerdes) {
  const auto build = [](Builder& builder, const Numbers& n) {
    const Window window{Timestamp(Duration(n[0])), Timestamp(Duration(n[0] + n[1]))};
    builder.stream(kLeft)
        .flat_map([window](const Word& /*key*/, const Word& value) {
          return std::array{hex_of(Windowed<Word>{value, window}) + " " +
                            hex_of(TimeWindowed<Word>{value, window.start})};
        })
        .to(kOut);
  };
  expect_same_as_kafka_streams({.java = "Windowing.keyBytes",
                                .build = build,
                                .numbers = {{0, 2'000'000'000'000}, {0, 100'000}},
                                .records = 3});
}

}  // namespace
}  // namespace weir::streams
