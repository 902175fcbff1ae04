#include <limits>

#include <weir/row_mapping.h>

#include "tests/unit/rows/order.pb.h"
#include "tests/unit/rows/records.h"

namespace weir {
namespace {

struct Line {
  std::int64_t id = 0;
  Decimal price;
  std::optional<std::string> note;
  std::vector<int> bins;
};

}  // namespace

template <>
struct RowMapping<Line> {
  static constexpr std::tuple kColumns{Column("id", &Line::id), Column("price", &Line::price),
                                       Column("note", &Line::note), Column("bins", &Line::bins)};
};

namespace rows_test {
namespace {

using namespace std::chrono_literals;

constexpr Date kDay = std::chrono::February / 28 / 2026;

Row with_unchanged_note() {
  return change_of(
             {.value = R"({"op":"u","after":{"id":1,"note":"__debezium_unavailable_value"}})"})
      .after;
}

TEST(Row, GivesBackWhatWasSet) {
  const Row row = Row()
                      .set("flag", true)
                      .set("id", -7)
                      .set("huge", std::numeric_limits<std::uint64_t>::max())
                      .set("ratio", 0.1F)
                      .set("total", Decimal("649.00"))
                      .set("name", "é\"\\\n\x01")
                      .set_bytes("raw", "\xFF")
                      .set("day", kDay)
                      .set("at", Instant(kDay + 1500ms))
                      .set("local", DateTime(-1us))
                      .set("wait", -90500ms)
                      .set("list", std::vector<std::optional<int>>{1, std::nullopt})
                      .set("inner", Row().set("x", 1.5))
                      .set("none", std::nullopt);
  EXPECT_EQ(
      row.to_json(),
      R"({"flag":true,"id":-7,"huge":18446744073709551615,"ratio":0.1,"total":"649.00",)"
      R"("name":"é\"\\\n\u0001","raw":"/w==","day":"2026-02-28","at":"2026-02-28T00:00:01.5Z",)"
      R"("local":"1969-12-31T23:59:59.999999","wait":"PT-90.5S","list":[1,null],)"
      R"("inner":{"x":1.5},"none":null})");
  // Through JSON most types become text, and read back all the same.
  for (const Row& each : {row, Row::from_json(row.to_json())}) {
    EXPECT_EQ(each.size(), 14U);
    EXPECT_TRUE(each.get<bool>("flag"));
    EXPECT_EQ(each.get<std::int8_t>("id"), -7);
    EXPECT_EQ(each.get<std::uint64_t>("huge"), std::numeric_limits<std::uint64_t>::max());
    EXPECT_EQ(each.get<float>("ratio"), 0.1F);
    EXPECT_EQ(each.get<Decimal>("total").to_string(), "649.00");
    EXPECT_EQ(each.get<std::string>("name"), "é\"\\\n\x01");
    EXPECT_EQ(each.get<Date>("day"), kDay);
    EXPECT_EQ(each.get<Instant>("at"), kDay + 1500ms);
    EXPECT_EQ(each.get<DateTime>("local"), DateTime(-1us));
    EXPECT_EQ(each.get<std::chrono::microseconds>("wait"), -90500ms);
    EXPECT_EQ(each.get<std::vector<std::optional<int>>>("list").at(1), std::nullopt);
    EXPECT_EQ(each.get<Row>("inner").get<double>("x"), 1.5);
  }
}

TEST(Row, TellsValueNullAbsentAndUnchangedApart) {
  const Row row = with_unchanged_note().set("none", nullptr);
  EXPECT_EQ(row["id"].state(), CellState::kValue);
  EXPECT_EQ(row["none"].state(), CellState::kNull);
  EXPECT_EQ(row["other"].state(), CellState::kAbsent);
  EXPECT_EQ(row["note"].state(), CellState::kUnchanged);
  EXPECT_EQ(row.get<std::optional<int>>("none"), std::nullopt);
  EXPECT_EQ(row.get<std::optional<int>>("other"), std::nullopt);
  EXPECT_TRUE(
      throws([&] { return row.get<std::optional<std::string>>("note"); }, "REPLICA IDENTITY"));
  EXPECT_TRUE(throws([&] { return row.to_key(); }, "\"note\" cannot be part of a key"));
  EXPECT_EQ(row.to_json(), R"({"id":1,"none":null})");
}

TEST(Row, NamesTheColumnThatDoesNotFit) {
  const Row row = Row::from_json(R"({"n":300,"minus":-1,"half":0.5,"text":"EtaH","none":null})");
  EXPECT_TRUE(
      throws([&] { return row.get<int>("m"); }, R"("m"; it has n, minus, half, text, none)"));
  EXPECT_TRUE(throws([&] { return row.get<int>("none"); }, "\"none\" is null"));
  EXPECT_TRUE(throws([&] { return row.get<std::uint8_t>("n"); }, "8 bits"));
  EXPECT_TRUE(throws([&] { return row.get<unsigned>("minus"); }, "\"minus\""));
  EXPECT_TRUE(throws([&] { return row.get<int>("half"); }, "\"half\""));
  EXPECT_TRUE(throws([&] { return row.get<bool>("n"); }, "bool"));
  EXPECT_TRUE(throws([&] { return row.get<std::string>("n"); }, "type integer"));
  EXPECT_TRUE(throws([&] { return row.get<Decimal>("text"); }, "decimal(base64, SCALE)"));
  EXPECT_TRUE(throws([&] { return row.get<Instant>("n"); }, "column_types"));
  EXPECT_TRUE(throws([] { return Row().set("x", 0.1).get<Decimal>("x"); }, "not exact"));
  EXPECT_TRUE(throws([] { return Row().set("x", "\xFF"); }, "set_bytes"));
}

TEST(Row, ReadsNoTimeThatItWouldHaveToGuessOrRound) {
  for (const char* text :
       {"2026-02-30T00:00:00Z", "2026-02-28T00:00:00", "2026-02-28", "2026-02-28T00:00:00.0000001Z",
        "infinite-future", "999999-01-01T00:00:00Z"}) {
    EXPECT_TRUE(throws([text] { return Row().set("at", text).get<Instant>("at"); }, "\"at\""))
        << text;
  }
  EXPECT_EQ(Row().set("at", "2026-02-28 02:00:00+02").get<Instant>("at"), kDay);
}

TEST(Row, IsEditedInPlace) {
  Row row = with_unchanged_note().set("last", 3);
  const Row old = Row().set("note", std::string(300, 'x'));
  row.set("note", old["note"]).set("id", row["last"]);
  EXPECT_FALSE(row.has_unchanged());
  EXPECT_EQ(row, Row().set("id", 3).set("note", std::string(300, 'x')).set("last", 3));
  EXPECT_EQ(row.erase("note").erase("never").set("id", old["absent"]).to_json(), R"({"last":3})");
  const std::vector<std::string> columns = {"b", "a"};
  EXPECT_EQ(Row::from_json(R"({"a":1,"b":2,"c":3})").select(columns).to_json(), R"({"b":2,"a":1})");
  EXPECT_TRUE(throws([&] { return row.select(columns); }, "no column \"b\""));
}

TEST(JsonRows, KeepEveryDigitAndColumn) {
  const std::string json =
      R"({"a":1.50,"b":123456789012345678901234567890,"c":-1E-400,"d":[{"":[]},{}],"e":"😀"})";
  const Row row = Codec<Row>::decode(json);
  std::string buffer;
  EXPECT_EQ(Codec<Row>::encode(row, buffer), json);
  EXPECT_EQ(row.get<Decimal>("b"), Decimal("123456789012345678901234567890"));
  EXPECT_EQ(Row::from_json(" {\n\"\\u0061\" : 2.5 , \"b\":null\t} ").to_json(),
            R"({"a":2.5,"b":null})");
}

TEST(JsonRows, RefuseWhatIsNotOneObject) {
  for (const char* json : {"",
                           " ",
                           "{",
                           R"({"a":1)",
                           R"({"a":1}x)",
                           "{}{}",
                           "{},{}",
                           "{}],[{}",
                           "{}]",
                           R"({"a":01})",
                           R"({"a":1.})",
                           R"({"a":-})",
                           R"({"a":nul})",
                           R"({"a":nullx})",
                           R"({"a":tru})",
                           R"({"a":1,})",
                           R"({"a" 1})",
                           R"({"a":[1}})",
                           "{\"a\":\"\xFF\"}",
                           R"({"a":"\ud800"})",
                           R"({"a":NaN})"}) {
    EXPECT_TRUE(throws([json] { return Row::from_json(json); }, "not JSON")) << json;
  }
  for (const char* json : {"1", "null", "[]", "\"a\""}) {
    EXPECT_TRUE(throws([json] { return Row::from_json(json); }, "not an object")) << json;
  }
}

TEST(Row, NestsOnlySoDeep) {
  const auto nested = [](std::size_t depth) {
    return "{\"a\":" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  const Row deepest = Row::from_json(nested(Row::kMaxDepth));
  std::string stored;
  deepest.append_stored(stored);
  EXPECT_EQ(Row::from_stored(stored), deepest);
  EXPECT_TRUE(throws([&] { return Row().set("b", deepest); }, "64 levels"));
  EXPECT_TRUE(throws([&] { return Row::from_json(nested(Row::kMaxDepth + 1)); }, "64 levels"));
  EXPECT_TRUE(throws([&] { return Row::from_json(nested(200'000)); }, "64 levels"));
}

TEST(Mapping, FillsAStructAndIgnoresOtherColumns) {
  const auto line =
      from_row<Line>(Row::from_json(R"({"new":0,"id":4,"price":"1.50","bins":[1,2]})"));
  EXPECT_EQ(line.price, Decimal(15, 1));
  EXPECT_EQ(to_row(line).to_json(), R"({"id":4,"price":"1.50","note":null,"bins":[1,2]})");
  EXPECT_TRUE(throws([] { return from_row<Line>(Row().set("id", 1)); }, "no column \"price\""));
}

TEST(Mapping, FillsAProtobufMessage) {
  Row row =
      Row::from_json(R"({"id":4,"new":0,"note":null,"status":"placed","points":0,"items":[1,2],
      "tags":{"k":"v"},"address":"{\"city\":\"Oslo\"}","paid":1,"weight":2.5})");
  row.set("total", Decimal("649.00")).set("placed_at", Instant(-250ms)).set("wait", -1250ms);
  EXPECT_EQ(from_row<Order>(row.set_bytes("token", "\xFF")).ShortDebugString(),
            R"(id: 4 total: "649.00" status: placed placed_at { seconds: -1 nanos: 750000000 } )"
            R"(wait { seconds: -1 nanos: -250000000 } points { } items: 1 items: 2 )"
            R"(tags { key: "k" value: "v" } address { city: "Oslo" } token: "\377" paid: true )"
            R"(weight: 2.5)");
}

TEST(Mapping, RefusesWhatAMessageCannotHold) {
  for (const auto& [json, part] :
       std::vector<std::pair<const char*, const char*>>{{R"({"id":3000000000})", "\"id\""},
                                                        {R"({"status":"lost"})", "Order.status"},
                                                        {R"({"items":[null]})", "null element"},
                                                        {R"({"items":[-1]})", "\"items\""},
                                                        {R"({"items":1})", "array"},
                                                        {R"({"placed_at":"infinity"})", "9999"}}) {
    const Row row = Row::from_json(json);
    EXPECT_TRUE(throws([&row] { return from_row<Order>(row); }, part)) << json;
  }
  EXPECT_TRUE(throws([] { return from_row<Order>(with_unchanged_note()); }, "unchanged"));
}

}  // namespace
}  // namespace rows_test
}  // namespace weir
