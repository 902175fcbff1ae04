#include <weir/datastream.h>
#include <weir/headers.h>

#include "tests/unit/latest/events.h"
#include "tests/unit/latest/rig.h"

namespace weir::test {
namespace {

constexpr Topic<Bytes, Row> kEvents{"events"};
constexpr Topic<Bytes, Row> kBackfill{"backfill"};

DatastreamOptions typed_stream() {
  return {.topic = std::string(kEvents.name),
          .backfill_topic = std::string(kBackfill.name),
          .tables = {{"shop.orders", {.column_types = {{"day", "date"}, {"amount", "decimal"}}}}}};
}

Result<Topology> latest_events(const LatestOptions& options = {}) {
  Builder builder;
  const LatestRows rows =
      latest_per_key(datastream_changes(builder, typed_stream()), "lines", kLines, options);
  rows.to_stream().to(kLatest);
  rows.totals(kByDay, {.by = {"day"}, .sums = {"amount"}});
  return builder.build();
}

Result<Change> decoded(const std::string& event, Headers headers = {}) {
  Builder builder;
  datastream_changes(builder, typed_stream()).to(kChanges);
  TestDriver driver(builder.build());
  driver.write_raw(kEvents.name, {.value = event, .headers = headers});
  if (const Status ran = driver.run(); !ran) return ran.error();
  return *driver.read(kChanges).at(0).value;
}

/// As Datastream tells it: a move to another key is two events at one place.
std::vector<Row> events_of(const Change& change, std::int64_t place) {
  if (change.before.empty()) return {datastream_event("INSERT", place, change.after)};
  if (change.after.empty()) return {datastream_event("DELETE", place, change.before)};
  std::vector<Row> events{datastream_event("UPDATE-INSERT", place, change.after)};
  if (change.before.select(kLines.key) != change.after.select(kLines.key)) {
    events.push_back(datastream_event("UPDATE-DELETE", place, change.before));
  }
  return events;
}

TEST(Datastream, GivesTheSameChangeAsDebeziumWould) {
  Row event = datastream_event(
      "UPDATE-DELETE", 61,
      Row::from_json(R"({"id":4,"day":"2026-03-01T00:00:00.000Z","amount":12345678901234567.89})"),
      {"id"});
  for (const char* time :
       {"\"2026-01-01T00:01:01.000Z\"", "\"2026-01-01 00:01:01\"", "1767225661000"}) {
    event.set("source_timestamp", Row::from_json(std::string("{\"t\":") + time + "}")["t"]);
    const Change change = *decoded(event.to_json());
    EXPECT_EQ(change.to_json(),
              R"({"table":"shop.orders","op":"delete","key":{"id":4},"before":{"id":4,)"
              R"("day":"2026-03-01","amount":"12345678901234567.89"},"before_is_partial":true})");
    EXPECT_EQ(change.position.to_string(), "mysql-bin.000007:61:0");
    EXPECT_EQ(change.source_time.time_since_epoch().count(), 1'767'225'661'000'000);
  }
  const Change read = *decoded(datastream_event("BACKFILL", 1, line(1, 1, 1)).to_json());
  EXPECT_EQ(read.kind, ChangeKind::kRead);
  EXPECT_TRUE(read.position.empty());
}

TEST(Datastream, AvroKeepsTheColumnsTypes) {
  using namespace std::string_literals;
  const Header schema{kAvroSchemaHeader, R"({"type":"record","name":"e","fields":[
    {"name":"source_timestamp","type":{"type":"long","logicalType":"timestamp-millis"}},
    {"name":"read_method","type":"string"},
    {"name":"source_metadata","type":{"type":"record","name":"m","fields":[
      {"name":"table","type":"string"},{"name":"database","type":"string"},
      {"name":"log_file","type":["null","string"]}]}},
    {"name":"payload","type":{"type":"record","name":"p","fields":[
      {"name":"day","type":{"type":"long","logicalType":"timestamp-micros"}},
      {"name":"span","type":{"type":"long","logicalType":"time-interval-micros"}},
      {"name":"amount","type":{"type":"bytes","logicalType":"decimal","scale":2}}]}}]})"};
  const std::string datum = "\x02\x1Cmysql-backfill\x0Corders\x08shop\0"s +
                            "\x80\x80\xBB\xDD\x83\x05"  // A day.
                            "\x80\x89\x7A"              // A second.
                            "\x04\x04\xD2";
  const Change change = *decoded(datum, {&schema, 1});
  EXPECT_EQ(change.after.to_json(), R"({"day":"1970-01-02","span":"00:00:01","amount":"12.34"})");
  EXPECT_EQ(change.source_time.time_since_epoch().count(), 1000);
  EXPECT_TRUE(fails_with(decoded(datum.substr(0, 9), {&schema, 1}), {"cut short"}));
}

TEST(Datastream, SaysWhatIsWrongWithAnEvent) {
  const Row good = datastream_event("INSERT", 1, line(1, 1, 1));
  const auto with = [&](const char* field, const auto& value) {
    return decoded(Row(good).set(field, value).to_json());
  };
  EXPECT_TRUE(fails_with(decoded(R"({"op":"c"})"), {"offset 0", "not one of Datastream's"}));
  EXPECT_TRUE(fails_with(with("read_method", "oracle-cdc-logminer"), {"knows only MySQL"}));
  EXPECT_TRUE(fails_with(with("source_timestamp", "soon"), {"source_timestamp"}));
  EXPECT_TRUE(fails_with(with("payload", nullptr), {"payload"}));
  EXPECT_TRUE(fails_with(with("payload", Row().set("day", "Monday")), {"\"day\" of shop.orders"}));
}

// The backfill reads each row at a moment of its own, while the changes go on. It may also read one
// that a transaction with an earlier time has yet to commit its change to.
TEST(Datastream, ABackfillThatRacesLiveChangesNeverOverwritesOne) {
  for (std::uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const LineHistory history(random, {});
    std::vector<std::pair<Topic<Bytes, Row>, Row>> events;
    std::int64_t place = 0;
    for (const Change& change : history.changes) {
      const auto lateness = static_cast<std::int64_t>(random() % 600);
      if (change.kind == ChangeKind::kRead) {
        events.emplace_back(kBackfill, datastream_event("BACKFILL", lateness, change.after));
        continue;
      }
      for (const Row& event : events_of(change, ++place)) events.emplace_back(kEvents, event);
      if (!change.before.empty() && random() % 2 == 0) {
        events.emplace_back(kBackfill,
                            datastream_event("BACKFILL", place + lateness, change.before));
      }
    }
    TestDriver driver(latest_events({.spread = seed % 2 == 0}),
                      {.seed = seed, .steps_between_crashes = 50});
    for (std::size_t left = events.size(); left > 0;) {
      std::swap(events[left - 1], events[random() % left]);
      driver.write(events[left - 1].first, std::nullopt, events[left - 1].second);
      if (random() % 4 != 0) --left;
      if (random() % 8 == 0) (void)driver.step();
    }
    EXPECT_EQ(LatestReader().table(driver), history.table());
    EXPECT_EQ(totals_in(driver), totals_of(history.rows));
  }
}

TEST(Datastream, ALiveChangeOvertakesAWaitingBackfill) {
  TestDriver driver(latest_events(), {.partitions = 1});
  for (std::int64_t order = 0; order < 3000; ++order) {
    driver.write(kBackfill, std::nullopt, datastream_event("BACKFILL", 1, line(order, 1, 100)));
  }
  driver.write(kEvents, std::nullopt, datastream_event("INSERT", 2, line(-1, 1, 100)),
               driver.now() + std::chrono::seconds(1));
  const auto written = driver.read(kLatest);
  ASSERT_EQ(written.size(), 3001);
  EXPECT_EQ(written[0].value->get<int>("order_id"), -1);
}

TEST(Datastream, CannotBeAMultiset) {
  TestDriver driver(latest_events({.multiset = true}));
  driver.write(kEvents, std::nullopt, datastream_event("INSERT", 1, line(1, 1, 100)));
  EXPECT_TRUE(fails_with(driver.run(), {"Datastream sends none"}));
}

}  // namespace
}  // namespace weir::test
