// Each kind of record, and each kind of fault, in JSON.
#include "tests/unit/rows/records.h"

namespace weir::rows_test {
namespace {

using namespace std::string_literals;
using cdc::EventKind;

const char* const kPostgres =
    R"("source":{"connector":"postgresql","name":"shop","ts_ms":1,"ts_us":1500,"snapshot":"false",)"
    R"("db":"shop","sequence":"[\"90\",\"80\"]","schema":"public","table":"orders","txId":7,"lsn":80})";

std::string envelope(const std::string& op, const std::string& before, const std::string& after) {
  return R"({"before":)" + before + R"(,"after":)" + after + "," + kPostgres +
         R"(,"transaction":{"id":"7:80","total_order":3,"data_collection_order":2},"op":")" + op +
         "\"}";
}

Message insert(const std::string& after) { return {.value = envelope("c", "null", after)}; }

Message with_schema(const std::string& fields, const std::string& after) {
  return {.value = R"({"schema":{"type":"struct","fields":[{"type":"struct","fields":[)" + fields +
                   R"(],"field":"after"}]},"payload":)" + envelope("c", "null", after) + "}"};
}

std::string decimal_field(int scale) {
  return R"({"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":")" +
         std::to_string(scale) + R"("},"field":"total"})";
}

DecodeOptions declare(const TableOptions& table) { return {.tables = {{"public.orders", table}}}; }

::testing::AssertionResult refused(const Message& message, std::string_view part,
                                   const DecodeOptions& options = {}) {
  return throws([&] { return change_of(message, options); }, part);
}

TEST(Decoder, ReadsAChange) {
  cdc::Decoder decoder({.epoch = 4});
  const cdc::Event& event =
      decode(decoder, {.topic = "rerouted",
                       .key = R"({"id":119})",
                       .value = envelope("c", "null", R"({"id":119,"total":"649.03"})"),
                       .headers = {{"__debezium.context.runId", "run"}}});
  const Change& change = event.change;
  EXPECT_EQ(change.to_json(), R"({"table":"public.orders","op":"insert","key":{"id":119},)"
                              R"("after":{"id":119,"total":"649.03"}})");
  EXPECT_EQ(change.transaction, (TransactionRef{"7", 3, 2}));
  EXPECT_EQ(change.source_time.time_since_epoch().count(), 1500);
  EXPECT_EQ(change.run_id, "run");
  EXPECT_EQ(change.position.source(), "shop");
  EXPECT_EQ(change.position.epoch(), 4U);
  EXPECT_EQ(event.place.last_commit_lsn, 90U);
  EXPECT_EQ(event.place.lsn, 80U);
  EXPECT_EQ(event.place.xid, 7U);
}

TEST(Decoder, CarriesNothingOverFromTheLastRecord) {
  cdc::Decoder decoder;
  decode(decoder,
         {.key = R"({"id":1})",
          .value = envelope("d", R"({"id":1})", "null"),
          .headers = {{"__debezium.newkey", R"({"id":2})"}, {"__debezium.context.runId", "r"}}});
  const Message plain{.topic = "a.b.c.d", .value = R"({"op":"c","after":{"x":1}})"};
  EXPECT_EQ(decode(decoder, plain).change, (Change{.table = "c.d", .after = Row().set("x", 1)}));
}

TEST(Decoder, ReadsMarkers) {
  cdc::Decoder decoder;
  const auto marker = [&decoder](const std::string& id) {
    const cdc::Event& event = decode(
        decoder, {.value = R"({"status":"BEGIN","id":")" + id + R"(","data_collections":null})"});
    EXPECT_EQ(event.kind, EventKind::kBegin);
    return event.marker.id + " " + std::to_string(event.marker.lsn.value_or(0));
  };
  EXPECT_EQ(marker("4294967295:81"), "4294967295 81");
  EXPECT_EQ(marker("571"), "571 0");
  EXPECT_EQ(marker("9b88cb2a-0096-11f2-abd2-02fc00000001:25"),
            "9b88cb2a-0096-11f2-abd2-02fc00000001:25 0");
  EXPECT_EQ(marker("file=binlog.000001,pos=4"), "file=binlog.000001,pos=4 0");

  const cdc::Event& end = decode(decoder, {.value = R"({"status":"END","id":"7:99","event_count":5,
      "data_collections":[{"data_collection":"io.debezium.M$Id@1","event_count":1},
                          {"data_collection":"public.orders","event_count":3},
                          {"data_collection":"io.debezium.M$Id@2","event_count":1}],"ts_ms":12})"});
  EXPECT_EQ(end.kind, EventKind::kEnd);
  EXPECT_EQ(end.marker.count, 5);
  EXPECT_EQ(end.marker.time, Timestamp(Duration(12)));
  ASSERT_EQ(end.marker.tables.size(), 2U);
  EXPECT_EQ(end.marker.tables[1].table, "");
  EXPECT_EQ(end.marker.tables[1].count, 2);
}

TEST(Decoder, ReadsTombstonesHeartbeatsAndSchemaChanges) {
  cdc::Decoder decoder;
  EXPECT_EQ(decode(decoder, {.key = "{}"}).kind, EventKind::kTombstone);
  EXPECT_EQ(decode(decoder, {.value = R"({"schema":null,"payload":null})"}).kind,
            EventKind::kTombstone);
  const cdc::Event& heartbeat = decode(decoder, {.value = R"({"ts_ms":9})"});
  EXPECT_EQ(heartbeat.kind, EventKind::kHeartbeat);
  EXPECT_EQ(heartbeat.heartbeat_time, Timestamp(Duration(9)));
  const cdc::Event& ddl =
      decode(decoder, {.value = R"({"source":{"connector":"mysql","file":"b.2","pos":4},
      "databaseName":"shop","ddl":"DROP TABLE t","tableChanges":[{"id":"\"shop\".\"a\"\"b\""}]})"});
  EXPECT_EQ(ddl.kind, EventKind::kSchemaChange);
  EXPECT_EQ(ddl.schema_change.ddl, "DROP TABLE t");
  EXPECT_EQ(ddl.schema_change.tables, std::vector{"shop.a\"b"s});
  EXPECT_EQ(ddl.change.position.to_string(), "b.2:4:0");
}

TEST(Decoder, ReadsOldConnectors) {
  const auto mysql = [](const std::string& snapshot) {
    return change_of({.value = R"({"op":"c","after":{"id":1},"source":{"db":"d","table":"t",
                                   "file":"b.1","pos":4,"snapshot":)" +
                               snapshot + "}}"});
  };
  EXPECT_EQ(mysql("true").kind, ChangeKind::kRead);
  EXPECT_EQ(mysql("\"last\"").snapshot, SnapshotMark::kLast);
  EXPECT_EQ(mysql("false").kind, ChangeKind::kInsert);
  EXPECT_EQ(mysql("null").position.to_string(), "b.1:4:0");
  EXPECT_EQ(change_of({.value = R"({"op":"r","after":{"id":1}})"}).snapshot, SnapshotMark::kMiddle);
  EXPECT_TRUE(change_of({.value = envelope("d", "null", "null")}).before_is_partial);
}

TEST(Decoder, TrustsAPostgresBeforeOnlyIfItCannotHoldFillers) {
  Message message{.key = R"({"id":1})", .value = envelope("d", R"({"id":1,"total":0})", "null")};
  EXPECT_EQ(change_of(message).before.to_json(), R"({"id":1})");
  EXPECT_TRUE(change_of(message).before_is_partial);
  const DecodeOptions full = declare({.replica_identity_full = true});
  EXPECT_EQ(change_of(message, full).before.to_json(), R"({"id":1,"total":0})");
  EXPECT_FALSE(change_of(message, full).before_is_partial);
  message.key.reset();
  EXPECT_FALSE(change_of(message).before_is_partial);
  EXPECT_TRUE(change_of({.value = envelope("u", "null", "{}")}, full).before_is_partial);
}

TEST(Decoder, TakesThePlaceholderForDataWhereItCannotBeOne) {
  const std::string row =
      R"({"a":"__debezium_unavailable_value","b":"?","c":["?","?"],"d":"Pw=="})";
  EXPECT_FALSE(change_of(insert(row)).after.has_unchanged());
  EXPECT_FALSE(
      change_of({.value = R"({"op":"u","source":{"connector":"mysql"},"after":)" + row + "}"})
          .after.has_unchanged());
  for (const char* setting : {"?", "hex:3f"}) {
    EXPECT_EQ(
        change_of({.value = envelope("u", "null", row)}, {.unavailable_value_placeholder = setting})
            .to_json(),
        R"({"table":"public.orders","op":"update","key":null,"after":)"
        R"({"a":"__debezium_unavailable_value","c":["?","?"]},"unchanged":["b","d"]})");
  }
}

TEST(Decoder, FollowsASchemaThatChangesAndChangesBack) {
  const Message cents = with_schema(decimal_field(2), R"({"total":"AJY="})");
  const Message mills = with_schema(decimal_field(3), R"({"total":"AJY="})");
  const Message wider = with_schema(decimal_field(2) + R"(,{"type":"float32","field":"new"})",
                                    R"({"unlisted":1.50,"new":1.50,"total":1.5})");
  cdc::Decoder decoder;
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(decode(decoder, cents).change.after.to_json(), R"({"total":"1.50"})");
    EXPECT_EQ(decode(decoder, mills).change.after.to_json(), R"({"total":"0.150"})");
    EXPECT_EQ(decode(decoder, wider).change.after.to_json(),
              R"({"unlisted":1.50,"new":1.5,"total":"1.50"})");
  }
}

TEST(Decoder, GoesOnAfterForgettingItsSchemas) {
  const std::string padding = R"(,{"type":"string","doc":")" + std::string(1U << 20U, 'x') + "\"}";
  cdc::Decoder decoder;
  for (const int scale : {0, 1, 2, 3, 4, 5, 0}) {
    const Message message = with_schema(decimal_field(scale) + padding, R"({"total":"AQ=="})");
    EXPECT_EQ(decode(decoder, message).change.after.get<Decimal>("total").scale(), scale);
  }
}

TEST(Decoder, FindsTheWrapperHoweverItIsLaidOut) {
  const std::string payload = envelope("c", "null", R"({"total":"AJY="})");
  const std::string rest =
      R"("fields":[{"type":"struct","field":"after","fields":[)" + decimal_field(2) + "]}]}";
  const std::string schema = R"({"type":"struct",)" + rest;
  for (const std::string& value :
       {R"({"payload":)" + payload + R"(,"schema":)" + schema + "}",
        "{\n \"schema\": " + schema + ",\n \"payload\": " + payload + "\n}\n",
        R"({"schema":{"type":"struct","payload":1,)" + rest + R"(,"payload":)" + payload + "}"}) {
    EXPECT_EQ(change_of({.value = value}).after.to_json(), R"({"total":"1.50"})") << value;
  }
  EXPECT_EQ(change_of({.value = R"({"schema":null,"payload":)" + payload + "}"}).after.size(), 1U);
  EXPECT_TRUE(refused({.value = payload}, "not wrapped", {.value_schemas = JsonSchemas::kEnabled}));
}

TEST(Decoder, DoesNotTakeColumnsForAWrapper) {
  for (const char* row :
       {R"({"schema":"v1","payload":{"a":1}})", R"({"schema":null,"payload":{},"id":1})",
        R"({"id":1,"payload":"x","op":"plus","status":"END","ddl":"","ts_ms":1})"}) {
    EXPECT_EQ(change_of({.value = row}, {.flattened = true}).after.to_json(), row);
  }
  const char* const ambiguous = R"({"schema":null,"payload":{"a":1}})";
  EXPECT_EQ(
      change_of({.value = ambiguous}, {.value_schemas = JsonSchemas::kDisabled, .flattened = true})
          .after.to_json(),
      ambiguous);
}

TEST(Decoder, ReadsFlattenedRecordsWithNoMetadata) {
  const DecodeOptions flat{.flattened = true};
  const auto json = [&flat](std::optional<std::string> value) {
    return change_of({.key = R"({"id":1})", .value = std::move(value)}, flat).to_json();
  };
  const std::string lead = R"({"table":"public.orders","op":)";
  EXPECT_EQ(json(R"({"id":1,"__mine":2})"),
            lead + R"("update","key":{"id":1},"after":{"id":1,"__mine":2}})");
  EXPECT_EQ(json(std::nullopt), lead + R"("delete","key":{"id":1}})");
  EXPECT_EQ(json(R"({"id":1,"n":0,"__deleted":"true"})"),
            lead + R"("delete","key":{"id":1},"before":{"id":1},"before_is_partial":true})");
  EXPECT_EQ(json(R"({"id":1,"__db":"shop","__table":"orders","__op":"c"})"),
            lead + R"("insert","key":{"id":1},"after":{"id":1}})");
  EXPECT_TRUE(refused({.value = R"({"id":1})"}, "`flattened`"));
}

TEST(Decoder, AsksForWhatItWouldHaveToGuess) {
  const auto as = [](const char* type) { return declare({.column_types = {{"c", type}}}); };
  EXPECT_TRUE(refused(insert(R"({"c":"EtaH"})"), "decimal(base64, SCALE)", as("decimal")));
  EXPECT_TRUE(refused(insert(R"({"c":"12.5"})"), "not base64", as("decimal(base64, 1)")));
  EXPECT_TRUE(refused(insert(R"({"c":5})"), "\"datetime(us)\"", as("datetime")));
  EXPECT_TRUE(refused(insert(R"({"c":1001})"), "finer than a microsecond", as("time(ns)")));
  EXPECT_TRUE(refused(insert(R"({"c":"xy"})"), R"(column "c" of public.orders)", as("bytes(hex)")));
  EXPECT_TRUE(refused(insert(R"({"c":{"year":0,"month":0,"day":0}})"), "is no date", as("date")));
  EXPECT_TRUE(refused(insert(R"({"c":{"months":1}})"), "is no duration", as("duration")));
  EXPECT_TRUE(refused(with_schema(R"({"type":"bytes","name":"org.apache.kafka.connect.data.Decimal",
                                      "field":"c"})",
                                  R"({"c":"EtaH"})"),
                      "scale is not in the record"));
}

TEST(Decoder, LetsADeclarationOverrideASchemaThatIsWrong) {
  const Message message = with_schema(R"({"type":"int64","field":"c"})", R"({"c":"EtaH"})");
  EXPECT_TRUE(refused(message, "is no integer"));
  const auto as = [&message](const char* type) {
    return change_of(message, declare({.column_types = {{"c", type}}})).after["c"].to_string();
  };
  EXPECT_EQ(as("decimal(base64, 4)"), "123.4567");
  EXPECT_EQ(as("raw"), "EtaH");
}

TEST(Decoder, TakesDeclaredKeyColumnsInPlaceOfAKeyItCannotRead) {
  Message message = insert(R"({"id":1,"line":null,"n":2})");
  for (const char* key : {"Struct{id=1}", "1"}) {
    message.key = key;
    EXPECT_TRUE(refused(message, "key_columns"));
    EXPECT_EQ(change_of(message, declare({.key_columns = {"id", "line"}})).key.to_json(),
              R"({"id":1,"line":null})");
  }
}

TEST(Decoder, ReadsKeyHeadersThatAreNotQuiteJson) {
  Message message = insert("{}");
  message.headers = {
      {"__debezium.oldkey", "{\"a\":\"x:\t\\\"\",\"b\":2026-02-28T10:00:00.500Z,\"c\":-1}"}};
  EXPECT_EQ(change_of(message).other_key.to_json(),
            R"({"a":"x:\t\"","b":"2026-02-28T10:00:00.500Z","c":-1})");
  message.headers[0].second = "{\"a\":";
  EXPECT_TRUE(refused(message, "other key"));
}

TEST(Decoder, RefusesARecordCutAnywhereAndThenGoesOn) {
  const Message whole = with_schema(decimal_field(2), R"({"total":"AJY="})");
  const std::string value = whole.value.value_or("");
  cdc::Decoder decoder;
  for (std::size_t size = 0; size < value.size(); ++size) {
    ASSERT_EQ(decode(decoder, whole).change.after.to_json(), R"({"total":"1.50"})");
    ASSERT_TRUE(throws([&] { return decode(decoder, {.value = value.substr(0, size)}); },
                       "the value: not JSON, or cut short"))
        << size;
  }
}

TEST(Decoder, NamesTheFieldAtFault) {
  for (const auto& [value, part] : std::vector<std::pair<std::string, const char*>>{
           {"[1]", "not an object"},
           {R"({"op":"x"})", R"("op" is "x")"},
           {R"({"op":1})", R"("op" should be text)"},
           {R"({"op":"c"})", R"("after" should be the row but is missing)"},
           {R"({"op":"c","after":"{}"})", R"("after" should be an object)"},
           {R"({"op":"m"})", R"("message")"},
           {R"({"op":"t","source":{"lsn":"1"}})", R"("lsn" should be an integer)"},
           {R"({"op":"t","source":{"lsn":1,"sequence":"[x,y]"}})", R"("sequence")"},
           {R"({"op":"t","source":{"snapshot":"maybe"}})", R"("snapshot")"},
           {R"({"op":"t","transaction":{"id":"1","total_order":-1}})", R"("total_order")"},
           {R"({"status":"END","id":"1","data_collections":[]})", R"("event_count")"},
           {R"({"status":"HALF","id":"1","data_collections":[]})", "BEGIN or END"},
           {R"({"schema":{"type":"blob"},"payload":{}})", R"("blob")"},
           {"\0\0\0\0\1"s, "schema registry"},
           {std::string(100'000, '[') + std::string(100'000, ']'), "64 levels"}}) {
    EXPECT_TRUE(refused({.value = value}, part)) << value.substr(0, 80);
  }
}

TEST(Decoder, RefusesARecordPastTheLimit) {
  Message message = insert("{}");
  const std::size_t size = message.value.value_or("").size();
  EXPECT_EQ(change_of(message, {.max_record_bytes = size}).table, "public.orders");
  EXPECT_TRUE(refused(message, "raise max_record_bytes", {.max_record_bytes = size - 1}));
  message.key = "{}" + std::string(size, ' ');
  EXPECT_TRUE(refused(message, "the key has", {.max_record_bytes = size}));

  DecodeOptions small = declare({.column_types = {{"c", "decimal[]"}}});
  small.max_record_bytes = 400;
  EXPECT_TRUE(refused(insert(R"({"c":[1e999,1e999,1e999,1e999,1e999]})"), "unfolds", small));
}

TEST(DecodeOptions, AreCheckedBeforeAnyRecord) {
  for (const char* type : {"decimal(2)", "decimal(base64,x)", "date(ms)", "int", "[]", ""}) {
    const Status status = cdc::validate(declare({.column_types = {{"c", type}}}));
    ASSERT_FALSE(status.ok()) << type;
    EXPECT_TRUE(status.error().message.starts_with("column \"c\" of public.orders"));
  }
  EXPECT_FALSE(cdc::validate({.unavailable_value_placeholder = "hex:f"}).ok());
  EXPECT_FALSE(cdc::validate({.flattened = true, .flattened_prefix = ""}).ok());
  EXPECT_FALSE(cdc::validate({.registry = {.timeout = {}}}).ok());
  EXPECT_TRUE(throws<Fatal>([] { return cdc::Decoder({.registry = {.url = "registry:8081"}}); },
                            "https://"));
}

}  // namespace
}  // namespace weir::rows_test
