#include <set>

#include <weir/outbox.h>

#include "tests/unit/steps/steps.h"

namespace weir::test {
namespace {

using Router = decltype(OutboxOptions::router);
using Sent = Written<std::string, std::string>;

constexpr Topic<std::string, std::string> kOrderEvents{"outbox.event.order"};
constexpr const char* kOutbox = "public.outbox";

Row event(const std::string& id = "e1") {
  return Row()
      .set("id", id)
      .set("aggregatetype", "order")
      .set("aggregateid", 7)
      .set("type", "Placed")
      .set("payload", R"({"a": 1.50, "b": null, "c": [], "d": [null, {"e": null}]})");
}

Change written(const Row& row, ChangeKind kind = ChangeKind::kInsert) {
  return {.table = kOutbox,
          .kind = kind,
          .key = Row().set("id", row["id"]),
          .after = row,
          .source_time = at(5000)};
}

Result<Topology> routing(const OutboxOptions& options) {
  Builder builder;
  route_outbox(builder.stream(kChunks), options);
  return builder.build();
}

Result<Topology> routing_with(const Router& router) {
  return routing({.table = kOutbox, .router = router});
}

Sent routed(const Router& router, const Row& row = event(),
            std::string_view topic = kOrderEvents.name) {
  TestDriver driver(routing_with(router));
  driver.write(kChunks, "", TransactionChunk{.changes = {written(row)}});
  return driver.read(Topic<std::string, std::string>{topic}).at(0);
}

Strings ids_sent(TestDriver& driver) {
  Strings ids;
  for (const Sent& sent : driver.read(kOrderEvents)) ids.push_back(*sent.headers.at(0).second);
  return ids;
}

TEST(Outbox, SendsThePayloadAsItIsWithTheIdAndTheTimeOfTheCommit) {
  const Sent sent = routed({});
  EXPECT_EQ(sent.key, "7");
  EXPECT_EQ(sent.value, event().get<std::string>("payload"));
  EXPECT_EQ(sent.headers, (decltype(sent.headers){{"id", "e1"}}));
  EXPECT_EQ(sent.time, at(5000));
  EXPECT_EQ(routed({}, event().set_bytes("payload", "\xff\x01")).value, "\xff\x01");
}

TEST(Outbox, ReadsOtherColumns) {
  const Row row =
      event().set("uid", 3).set("tenant", "t1").set("body", "x").set("at", Instant(at(9)));
  const Sent sent = routed({{"table.field.event.id", "uid"},
                            {"table.field.event.key", "tenant"},
                            {"table.field.event.payload", "body"},
                            {"table.field.event.timestamp", "at"},
                            {"route.by.field", "type"}},
                           row, "outbox.event.Placed");
  EXPECT_EQ(sent.headers.at(0).second, "3");
  EXPECT_EQ(sent.key, "t1");
  EXPECT_EQ(sent.value, "x");
  EXPECT_EQ(sent.time, at(9));
}

TEST(Outbox, RoutesByAnExpressionAndLeavesAValueThatItDoesNotMatch) {
  const Router router = {{"route.topic.regex", R"((?<area>\w+)/(\w+))"},
                         {"route.topic.replacement", R"($2\.${area}-events)"}};
  EXPECT_EQ(routed(router, event().set("aggregatetype", "eu/order"), "order.eu-events").key, "7");
  EXPECT_EQ(routed(router, event(), "order").key, "7");
}

TEST(Outbox, PlacesColumnsInHeadersTheEnvelopeAndThePartition) {
  const Sent sent =
      routed({{"table.fields.additional.placement",
               "type:header:eventType, none:header, aggregateid:envelope:order, lane:partition, "
               "gone:header"},
              {"table.field.additional.missing", "ignore"}},
             event().set("payload", "\"x\"").set("lane", 2).set("none", std::nullopt));
  EXPECT_EQ(sent.headers, (decltype(sent.headers){
                              {"id", "e1"}, {"eventType", "Placed"}, {"none", std::nullopt}}));
  EXPECT_EQ(sent.value, R"({"payload":"\"x\"","order":7})");
  EXPECT_EQ(sent.partition, Partition{2});
}

TEST(Outbox, ExpandsJson) {
  Router router = {{"table.expand.json.payload", "true"}};
  EXPECT_EQ(routed(router).value, R"({"a":1.50,"d":[null,{}]})");
  EXPECT_EQ(routed(router, event().set("payload", "{broken")).value, "{broken");

  router["table.json.payload.null.behavior"] = "optional_bytes";
  router["table.json.payload.empty.array.behavior"] = "optional_string";
  router["table.fields.additional.placement"] = "type:envelope";
  EXPECT_EQ(routed(router).value,
            R"({"payload":{"a":1.50,"b":null,"c":[],"d":[null,{"e":null}]},"type":"Placed"})");
}

TEST(Outbox, MakesATombstoneOfAnEmptyPayloadOnRequest) {
  const Router router = {{"route.tombstone.on.empty.payload", "true"}};
  EXPECT_EQ(routed({}, event().set("payload", " ")).value, " ");
  EXPECT_EQ(routed(router, event().set("payload", "{}")).value, "{}");
  const Sent sent = routed(router, event().set("payload", " "));
  EXPECT_EQ(sent.value, std::nullopt);
  EXPECT_EQ(sent.key, "7");
}

TEST(Outbox, SpreadsOneAggregateWithRandomKeys) {
  TestDriver driver(routing({.table = kOutbox, .random_key = true}));
  TransactionChunk chunk;
  for (int id = 0; id < 30; ++id) chunk.changes.push_back(written(event(std::to_string(id))));
  driver.write(kChunks, "", chunk);
  std::set<std::string> keys;
  std::set<Partition> partitions;
  for (const Sent& sent : driver.read(kOrderEvents)) {
    keys.insert(*sent.key);
    partitions.insert(sent.partition);
  }
  EXPECT_EQ(keys.size(), 30U);
  EXPECT_EQ(partitions.size(), 3U);
}

TEST(Outbox, DropsDeletesAndUpdatesOrStopsAtAnUpdate) {
  Change rekeyed = written(event("e2"));
  rekeyed.other_key = Row().set("id", "e1");
  const TransactionChunk chunk{.changes = {written(event()),
                                           written(event(), ChangeKind::kUpdate),
                                           rekeyed,
                                           written(event(), ChangeKind::kDelete),
                                           {.table = "public.orders", .after = event("e3")}}};
  TestDriver lenient(routing_with({}));
  lenient.write(kChunks, "", chunk);
  EXPECT_EQ(ids_sent(lenient), Strings{"e1"});
  EXPECT_EQ(drops(lenient, "outbox update"), 2);
  EXPECT_EQ(drops(lenient, "outbox delete"), 1);

  TestDriver strict(routing_with({{"table.op.invalid.behavior", "fatal"}}),
                    {.config = {.on_bad_record = BadRecordPolicy::kSkip}});
  strict.write(kChunks, "", chunk);
  EXPECT_TRUE(fails_with(strict.run(), {"e1", "was updated"}));
}

TEST(Outbox, SendsTheSnapshotsThatAreAskedFor) {
  const std::map<OutboxSnapshots, Strings> expected = {
      {OutboxSnapshots::kInitial, {"initial"}},
      {OutboxSnapshots::kNone, {}},
      {OutboxSnapshots::kAll, {"initial", "repeated"}}};
  for (const auto& [snapshots, ids] : expected) {
    TestDriver driver(routing({.table = kOutbox, .snapshots = snapshots}));
    for (const SnapshotKind kind : {SnapshotKind::kInitial, SnapshotKind::kRepeated}) {
      const Change read = written(event(std::string(to_string(kind))), ChangeKind::kRead);
      driver.write(kChunks, "", TransactionChunk{.snapshot = kind, .changes = {read}});
    }
    EXPECT_EQ(ids_sent(driver), ids);
    EXPECT_EQ(drops(driver, "snapshot row"), 2 - std::ssize(ids));
  }
}

TEST(Outbox, RoutesLogicalMessagesWithItsPrefix) {
  const auto message = [](const char* prefix, const Row& content) {
    return Change{.kind = ChangeKind::kMessage,
                  .after = Row().set("prefix", prefix).set_bytes("content", content.to_json())};
  };
  TestDriver driver(routing({.message_prefix = "outbox"}));
  driver.write(
      kChunks, "",
      TransactionChunk{.changes = {message("audit", event()),
                                   message("outbox", event().set("payload", Row().set("a", 1)))}});
  EXPECT_EQ(pairs(driver, kOrderEvents), Strings{R"(7={"a":1})"});
}

TEST(Outbox, MakesABadRecordOfOnlyTheEventThatCannotBeRouted) {
  const std::vector<std::pair<Row, std::string_view>> faults = {
      {event("bad").set("aggregatetype", "no spaces"), "cannot name a topic"},
      {event("bad").set("aggregatetype", "invoice"), "there is no topic invoice"},
      {event("bad").set("aggregatetype", "weir.test.dead-letters"), "may not go to"},
      {event("bad").set("aggregatetype", std::string(2000, 'x')), "names no topic"},
      {event("bad").set("aggregatetype", std::nullopt), "names no topic"},
      {event("bad").erase("payload"), "table.field.event.payload"}};
  // With no partition count to give them, the driver creates no topics.
  TestDriver driver(routing_with({{"route.topic.regex", "(?<routedByValue>order)"}}),
                    {.partitions = 0, .config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
  driver.create_topic(kChunks.name, 1);
  driver.create_topic(kOrderEvents.name, 1);
  for (const auto& [row, reason] : faults) {
    driver.write(kChunks, "",
                 TransactionChunk{
                     .changes = {written(event("before")), written(row), written(event("after"))}});
    EXPECT_EQ(ids_sent(driver), (Strings{"before", "after"}));
    const auto letters = driver.read(kLetters);
    ASSERT_EQ(letters.size(), 1U);
    EXPECT_TRUE(mentions(reason_of(letters[0]), {R"({"id":"bad"})", reason}));
    EXPECT_EQ(Row::from_json(*letters[0].value).get<Row>("after"), row);
  }
}

Result<Topology> routing_shop(std::int32_t marker_partitions) {
  Builder builder;
  route_outbox(builder, {.prefix = "shop"},
               std::vector<TopicInfo>{{"shop.transaction", marker_partitions}}, "outbox",
               {.table = kOutbox});
  return builder.build();
}

TEST(Outbox, WithoutMarkersSendsAnInterruptedSnapshotOnceAndNoLaterOne) {
  TestDriver driver(routing_shop(0), {.partitions = 1});
  int lsn = 0;
  const auto write = [&](const char* op, const std::string& id) {
    const Row source = Row().set("connector", "postgresql").set("lsn", ++lsn);
    const Row value = Row()
                          .set("before", std::nullopt)
                          .set("after", event(id))
                          .set("source", source)
                          .set("op", op);
    driver.write(Topic<Row, Row>{"shop.public.outbox"}, Row().set("id", id), value);
  };
  for (const char* id : {"a", "a", "b"}) write("r", id);
  write("c", "c");
  for (const char* id : {"a", "b", "c"}) write("r", id);
  EXPECT_EQ(ids_sent(driver), (Strings{"a", "b", "c"}));
  EXPECT_EQ(drops(driver, "duplicate"), 1);
  EXPECT_EQ(drops(driver, "snapshot row"), 3);
}

TEST(Outbox, StopsRatherThanChangeItsWay) {
  constexpr Topic<std::string, std::string> kWay{"weir.test.changelog.outbox-way"};
  TestDriver earlier(routing_shop(0), {.partitions = 1});
  TestDriver later(routing_shop(1), {.partitions = 1});
  for (TestDriver* driver : {&earlier, &later}) {
    driver->create_topic("shop.public.outbox", 1);
    ASSERT_TRUE(succeeds(driver->run()));
    driver->lose_disk_and_restart();
    ASSERT_TRUE(succeeds(driver->run()));
  }
  const Sent stamp = earlier.read(kWay).at(0);
  later.write(kWay, stamp.key, stamp.value);
  later.lose_disk_and_restart();
  EXPECT_TRUE(fails_with(later.run(), {"has been routed without markers", "now be routed with"}));
}

TEST(Outbox, RefusesOptionsThatCannotWork) {
  EXPECT_TRUE(fails_with(routing({}), {"outbox_test.cc", "name the outbox table"}));
  EXPECT_TRUE(fails_with(routing_with({{"route.by.feild", "x"}}),
                         {"'route.by.feild'", "route.by.field", "table.op.invalid.behavior"}));
  EXPECT_TRUE(fails_with(routing_with({{"table.expand.json.payload", "yes"}}), {"false or true"}));
  EXPECT_TRUE(
      fails_with(routing_with({{"table.fields.additional.placement", "a:footer"}}), {"a:footer"}));
  EXPECT_TRUE(fails_with(routing_with({{"route.topic.regex", "("}}), {"no regular expression"}));
  for (const char* replacement : {"${other}", "a$2", "a$", "a b", "a\\"}) {
    EXPECT_TRUE(
        fails_with(routing_with({{"route.topic.replacement", replacement}}), {"replacement has"}));
  }
  EXPECT_TRUE(fails_with(
      routing({.table = kOutbox, .router = {{"table.field.event.key", "a"}}, .random_key = true}),
      {"either random"}));
}

}  // namespace
}  // namespace weir::test
