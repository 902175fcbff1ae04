// Outbox routing against what Debezium's EventRouter made of the same rows.
#include <map>
#include <set>

#include <weir/outbox.h>

#include "tests/oracle/recorded.h"

namespace weir::test {
namespace {

constexpr Topic<std::string, std::string> kRouted{"outbox.event.order"};
constexpr const char* kPlacement = "type:header:eventType";

/// The payloads and headers under each topic, partition and key, in order.
using Routed = std::map<std::string, Strings>;

Routed routed_in(const std::vector<Row>& capture) {
  Routed routed;
  for (const Row& line : capture) {
    std::string event = line.get<std::string>("payload");
    const auto headers = line.get<Strings>("headers");
    for (std::size_t at = 0; at < headers.size(); at += 2) {
      if (!headers[at].starts_with("__debezium.context"))
        event += " " + headers[at] + "=" + headers[at + 1];
    }
    routed[line["topic"].to_string() + "/" + line["partition"].to_string() + "/" +
           line["key"].to_string()]
        .push_back(event);
  }
  return routed;
}

Routed in_any_order(Routed routed) {
  for (auto& [place, events] : routed) std::ranges::sort(events);
  return routed;
}

/// Routes a capture with crashes, having been told that its marker topic has so many partitions.
Routed route_roughly(const std::string& capture, std::int32_t marker_partitions,
                     std::uint64_t seed) {
  Builder builder;
  route_outbox(
      builder, {.prefix = "shop"}, std::vector<TopicInfo>{{"shop.transaction", marker_partitions}},
      "outbox",
      {.table = "public.outbox", .router = {{"table.fields.additional.placement", kPlacement}}});
  bool warned = false;
  const auto log = [&](LogLevel level, std::string_view line) {
    warned |=
        level == LogLevel::kWarning && line.find("no usable markers") != std::string_view::npos;
  };
  TestDriver driver(builder.build(),
                    {.seed = seed, .steps_between_crashes = 8, .config = {.log = log}});
  driver.load_capture(capture_path(capture));
  EXPECT_TRUE(succeeds(driver.finish()));
  EXPECT_EQ(warned, marker_partitions != 1);

  Routed routed;
  for (const auto& record : driver.read(kRouted)) {
    std::string event = *record.value;
    for (const auto& [name, value] : record.headers) event += " " + name + "=" + *value;
    routed[std::string(kRouted.name) + "/" + std::to_string(record.partition.value) + "/" +
           *record.key]
        .push_back(event);
  }
  return routed;
}

TEST(OutboxOracle, MatchesEventRouterInOrder) {
  const Routed expected = routed_in(recorded("pg-shop.routed"));
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    ASSERT_EQ(route_roughly("pg-shop", 1, seed), expected) << "seed " << seed;
  }
}

TEST(OutboxOracle, MatchesEventRouterInAllButOrderWithNoUsableMarkers) {
  const Routed expected = routed_in(recorded("pg-markers3.routed"));
  bool disordered = false;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Routed routed = route_roughly("pg-markers3", 3, seed);
    ASSERT_EQ(in_any_order(routed), in_any_order(expected)) << "seed " << seed;
    disordered |= routed != expected;
  }
  EXPECT_TRUE(disordered) << "these captures would not show whether assembly restores order";
}

TEST(OutboxOracle, SendsEachEventOnceThoughTheConnectorRepeatedIt) {
  std::set<std::string> ids;
  std::size_t inserts = 0;
  for (const Row& line : recorded("pg-crash")) {
    if (line.get<std::string>("topic") != "shop.public.outbox" || line["payload"].is_null())
      continue;
    const Row value = Row::from_json(line.get<std::string>("payload"));
    if (value["after"].is_null()) continue;
    ids.insert(value["after"].cells()["id"].to_string());
    ++inserts;
  }
  ASSERT_GT(inserts, ids.size());

  const Routed assembled = route_roughly("pg-crash", 1, 1);
  std::size_t sent = 0;
  for (const auto& [place, events] : assembled)
    sent += std::set(events.begin(), events.end()).size();
  EXPECT_EQ(sent, ids.size());
  for (const auto& [place, events] : assembled) sent -= events.size();
  EXPECT_EQ(sent, 0U);
  EXPECT_EQ(in_any_order(route_roughly("pg-crash", 0, 2)), in_any_order(assembled));
}

TEST(OutboxOracle, TheExampleAndTheToolPrintWhatEventRouterWrote) {
  const Routed expected = routed_in(recorded("pg-shop.routed"));
  const std::string capture = capture_path("pg-shop");
  EXPECT_EQ(
      routed_in(json_lines(output_of({WEIR_BIN "/outbox", "--capture", capture, "--seed", "1"}))),
      expected);
  EXPECT_EQ(routed_in(json_lines(
                output_of({WEIR_BIN "/weir", "outbox", "--capture", capture, "--option",
                           std::string("table.fields.additional.placement=") + kPlacement}))),
            expected);
}

// The one message of this capture is {"id": "m1", "aggregatetype": "order"}.
TEST(OutboxOracle, TheToolFindsLogicalMessagesWhereThereIsNoOutboxTable) {
  const std::string printed = output_of(
      {WEIR_BIN "/weir", "outbox", "--capture", capture_path("pg-edges"), "--option",
       "table.field.event.key=id", "--option", "table.field.event.payload=aggregatetype"});
  const std::vector<Row> lines = json_lines(printed);
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_EQ(lines[0].get<std::string>("topic"), kRouted.name);
  EXPECT_EQ(lines[0].get<std::string>("key"), "m1");
  EXPECT_EQ(lines[0].get<std::string>("payload"), "order");
}

}  // namespace
}  // namespace weir::test
