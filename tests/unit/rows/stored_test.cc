// The stored forms, the canonical key and positions. The fixed bytes follow docs/formats/rows.md.
#include <algorithm>
#include <random>
#include <tuple>

#include "tests/unit/rows/records.h"

namespace weir::rows_test {
namespace {

using namespace std::string_literals;
using cdc::Database;
using cdc::Place;

template <class T>
std::string key_of(const T& value) {
  return Row().set("k", value).to_key();
}

Position at(const Place& place) {
  Position position;
  cdc::assign_position(position, place);
  return position;
}

Position postgres(std::optional<std::uint64_t> last_commit, std::optional<std::uint64_t> lsn) {
  return at(
      {.source = "s", .database = Database::kPostgres, .last_commit_lsn = last_commit, .lsn = lsn});
}

Position mysql(std::string_view file, std::uint64_t pos, std::uint64_t row = 0) {
  return at({.source = "s", .database = Database::kMysql, .file = file, .pos = pos, .row = row});
}

Change small_change() {
  return {.table = "t",
          .kind = ChangeKind::kUpdate,
          .after = Row().set("a", 1),
          .before_is_partial = true,
          .source_time = Instant(std::chrono::microseconds(5)),
          .position = postgres(std::nullopt, 300),
          .transaction = {"9", 2, 1},
          .run_id = "r"};
}

TEST(Stored, FormatsNeverChange) {
  std::string row;
  Row().set("i", -129).set("d", Decimal("1.50")).set("n", std::nullopt).append_stored(row);
  EXPECT_EQ(row,
            "\1\21"
            "\1i\2\2\xFF\x7F"
            "\1d\5\3\5\0\x96"
            "\1n\x40\0"s);
  const std::string position =
      "\1\1s\0\1"
      "\0"
      "\1\xAC\2"
      "\0"s;
  EXPECT_EQ(small_change().position.bytes(), position);
  std::string change;
  small_change().append_stored(change);
  EXPECT_EQ(change,
            "\1\1\0\1"
            "\1t"
            "\0\0\5\1a\2\1\1\0"
            "\12"s +
                position +
                "\0019"
                "\1r"
                "\5\2\1");
  EXPECT_EQ(
      Row().set("a", 1).set("b", std::nullopt).set("c", "x\0"s).set("d", Decimal("-1.25")).to_key(),
      "\1"
      "\5\x81\1\0"
      "\1"
      "\10x\0\xFF\0"
      "\5\x7E\xFE"
      "75\0"s);
}

TEST(Stored, EveryRecordedChangeSurvives) {
  Change reused;
  int changes = 0;
  for (const char* name : {"types/postgres", "types/mysql"}) {
    cdc::Decoder decoder({.flattened = true});
    for (const Message& message : read_capture(name)) {
      const cdc::Event& event = decode(decoder, message);
      if (event.kind != cdc::EventKind::kChange) continue;
      std::string stored;
      reused.assign_stored(Codec<Change>::encode(event.change, stored));
      ASSERT_EQ(reused, event.change);
      ++changes;
    }
  }
  EXPECT_GT(changes, 200);
}

TEST(Stored, DamageIsABadRecordAndANewerVersionIsFatal) {
  std::string change;
  small_change().append_stored(change);
  std::string row;
  small_change().after.append_stored(row);
  for (std::size_t size = 0; size < change.size(); ++size) {
    EXPECT_TRUE(throws([&] { return Codec<Change>::decode(change.substr(0, size)); }, "cut short"));
  }
  for (std::size_t size = 0; size < row.size(); ++size) {
    EXPECT_TRUE(throws([&] { return Row::from_stored(row.substr(0, size)); }, "cut short"));
  }
  EXPECT_TRUE(throws([&] { return Codec<Change>::decode(change + 'x'); }, "damaged"));
  EXPECT_TRUE(throws([] { return Codec<Change>::decode("{}"); }, "not one"));
  EXPECT_TRUE(throws([] { return Row::from_stored("\1\4\1a\2\0"s); }, "damaged"));
  EXPECT_TRUE(throws<Fatal>([] { return Row::from_stored("\2"); }, "row has format version 2"));
  EXPECT_TRUE(throws<Fatal>([] { return Codec<Change>::decode("\2"); }, "newer Weir"));
  EXPECT_TRUE(throws<Fatal>([] { return Position::from_bytes("\2"); }, "position"));
}

TEST(Key, IsTheSameForEqualValuesHoweverTheyArrived) {
  EXPECT_EQ(key_of(5), key_of(Decimal("5.000")));
  EXPECT_EQ(key_of(-1.5), key_of(Decimal("-1.50")));
  EXPECT_EQ(key_of(0.1F), Row::from_json(R"({"other":1E-1})").to_key());
  EXPECT_EQ(key_of(-0.0), key_of(0));
  const DecodeOptions uuid{.tables = {{"public.orders", {.column_types = {{"k", "uuid"}}}}}};
  EXPECT_EQ(change_of({.value = R"({"op":"c","after":{"k":"a-b"}})"}, uuid).after.to_key(),
            key_of("a-b"));
}

TEST(Key, KeepsNullApartFromAllThatLooksLikeIt) {
  std::vector<std::string> keys = {Row().to_key(),
                                   key_of(std::nullopt),
                                   key_of(""),
                                   key_of(0),
                                   key_of(false),
                                   key_of("null"),
                                   key_of("0"),
                                   key_of(Row()),
                                   key_of(std::vector<int>()),
                                   key_of(Date()),
                                   key_of(Instant()),
                                   Row().set_bytes("k", "").to_key(),
                                   Row().set("a", std::nullopt).set("b", std::nullopt).to_key()};
  std::ranges::sort(keys);
  EXPECT_EQ(std::ranges::adjacent_find(keys), keys.end());
}

TEST(Key, SortsAsTheValuesDo) {
  using Values = std::tuple<std::optional<Decimal>, std::optional<std::string>, std::vector<int>>;
  std::mt19937_64 random(1);
  const auto draw = [&random] {
    Values values;
    auto& [number, text, list] = values;
    const std::vector<Decimal> factors = {
        1, 1, 1, Decimal("1e302"), Decimal("1e304"), Decimal("1e700"), Decimal("Infinity")};
    const Decimal digits(static_cast<std::int64_t>(random()) >> (48 + random() % 16),
                         static_cast<int>(random() % 3));
    if (random() % 8 != 0) number = digits * factors[random() % factors.size()];
    if (random() % 8 != 0) text.emplace();
    while (text && random() % 2 != 0) *text += static_cast<char>(random() % 3);
    while (random() % 2 != 0) list.push_back(static_cast<int>(random() % 3) - 1);
    return values;
  };
  std::vector<std::pair<std::string, Values>> all;
  for (int count = 0; count < 3000; ++count) {
    const Values values = draw();
    const auto& [number, text, list] = values;
    all.emplace_back(Row().set("a", number).set("b", text).set("c", list).to_key(), values);
  }
  std::ranges::sort(all, {}, &std::pair<std::string, Values>::first);
  for (std::size_t at = 1; at < all.size(); ++at) {
    ASSERT_TRUE(all[at - 1].second <= all[at].second) << at;
    ASSERT_EQ(all[at - 1].first == all[at].first, all[at - 1].second == all[at].second) << at;
  }
}

TEST(Position, FollowsCommitOrderOnPostgres) {
  EXPECT_TRUE(postgres(std::nullopt, 500) < postgres(600, 100));  // A later commit's earlier row.
  EXPECT_TRUE(postgres(600, 100) < postgres(600, 700));
  EXPECT_TRUE(postgres(600, 700) < postgres(800, std::nullopt));
  EXPECT_TRUE(postgres(800, std::nullopt) < postgres(800, 50));
  EXPECT_EQ(postgres(1, 0x1'0000'00ABU).to_string(), "1/AB");
}

TEST(Position, ComparesBinlogFilesByNumber) {
  EXPECT_TRUE(mysql("binlog.999999", 900) < mysql("binlog.1000000", 4));
  EXPECT_TRUE(mysql("binlog.000001", 9, 9) < mysql("binlog.000001", 9, 10));
  EXPECT_EQ(mysql("binlog.000001", 9, 2).to_string(), "binlog.000001:9:2");
}

TEST(Position, IsOrderedOnlyWithinItsSource) {
  const Position one = mysql("binlog.000009", 4);
  Place place = cdc::place_of(one);
  place.epoch = 1;
  place.file = "other.000001";
  EXPECT_TRUE(one < at(place));
  EXPECT_EQ(at(place).epoch(), 1U);
  place.source = "t";
  for (const Position& other : {at(place), mysql("other.000009", 4), postgres(1, 2), Position()}) {
    EXPECT_EQ(one <=> other, std::partial_ordering::unordered);
  }
  EXPECT_EQ(Position::from_bytes(one.bytes()).source(), "s");
}

}  // namespace
}  // namespace weir::rows_test
