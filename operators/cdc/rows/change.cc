// Positions and changes, and their stored forms.
#include <array>
#include <charconv>
#include <tuple>

#include <fmt/core.h>

#include <weir/change.h>

#include "operators/cdc/rows/place.h"
#include "operators/cdc/rows/stored.h"

namespace weir {

struct detail::PositionAccess {
  static std::string& buffer(Position& position) { return position.bytes_; }
};

namespace {

using cdc::append_sized;
using cdc::append_varint;
using cdc::Database;
using cdc::Place;
using cdc::StoredReader;

constexpr std::uint8_t kPositionVersion = 1;
constexpr std::uint8_t kChangeVersion = 1;

Place read_place(Bytes bytes) {
  Place place;
  if (bytes.empty()) return place;
  StoredReader reader(bytes, "position");
  reader.expect_version(kPositionVersion);
  place.source = reader.sized();
  const std::uint64_t epoch = reader.varint();
  reader.require(std::in_range<std::uint32_t>(epoch));
  place.epoch = static_cast<std::uint32_t>(epoch);
  place.database = static_cast<Database>(reader.byte());
  if (place.database == Database::kPostgres) {
    for (auto* number : {&place.last_commit_lsn, &place.lsn, &place.xid}) {
      if (reader.byte() != 0) *number = reader.varint();
    }
  } else {
    reader.require(place.database == Database::kMysql);
    place.file = reader.sized();
    for (auto* number : {&place.pos, &place.row, &place.server_id}) *number = reader.varint();
    place.gtid = reader.sized();
  }
  reader.require(reader.at_end());
  return place;
}

std::string_view binlog_stem(std::string_view file) { return file.substr(0, file.rfind('.')); }

}  // namespace

std::uint64_t cdc::binlog_number(std::string_view file) {
  file.remove_prefix(file.find_last_not_of("0123456789") + 1);
  std::uint64_t number = 0;
  std::from_chars(file.data(), file.data() + file.size(), number);
  return number;
}

void cdc::assign_position(Position& position, const Place& place) {
  std::string& out = detail::PositionAccess::buffer(position);
  out.clear();
  if (place.database == Database::kUnknown) return;
  out.push_back(kPositionVersion);
  append_sized(out, place.source);
  append_varint(out, place.epoch);
  out.push_back(static_cast<char>(place.database));
  if (place.database == Database::kPostgres) {
    for (const auto& number : {place.last_commit_lsn, place.lsn, place.xid}) {
      out.push_back(number ? 1 : 0);
      if (number) append_varint(out, *number);
    }
  } else {
    append_sized(out, place.file);
    for (const auto number : {place.pos, place.row, place.server_id}) append_varint(out, number);
    append_sized(out, place.gtid);
  }
}

Place cdc::place_of(const Position& position) { return read_place(position.bytes()); }

Position Position::from_bytes(Bytes bytes) {
  read_place(bytes);
  Position position;
  position.bytes_ = bytes;
  return position;
}

std::string_view Position::source() const { return read_place(bytes_).source; }

std::uint32_t Position::epoch() const { return read_place(bytes_).epoch; }

std::string Position::to_string() const {
  const Place place = read_place(bytes_);
  if (place.database == Database::kUnknown) return {};
  if (place.database == Database::kMysql) {
    if (place.file.empty()) return std::string(place.gtid);
    return fmt::format("{}:{}:{}", place.file, place.pos, place.row);
  }
  const std::uint64_t lsn = place.lsn.value_or(place.last_commit_lsn.value_or(0));
  return fmt::format("{:X}/{:X}", lsn >> 32U, lsn & 0xFFFF'FFFFU);
}

std::partial_ordering operator<=>(const Position& left, const Position& right) {
  if (left.bytes_ == right.bytes_) return std::partial_ordering::equivalent;
  const Place a = read_place(left.bytes_);
  const Place b = read_place(right.bytes_);
  if (a.source != b.source || a.database != b.database) return std::partial_ordering::unordered;
  if (a.epoch != b.epoch) return a.epoch <=> b.epoch;
  if (a.database == Database::kPostgres) {
    return std::tie(a.last_commit_lsn, a.lsn) <=> std::tie(b.last_commit_lsn, b.lsn);
  }
  if (a.file.empty() || binlog_stem(a.file) != binlog_stem(b.file)) {
    return std::partial_ordering::unordered;
  }
  return std::tuple(cdc::binlog_number(a.file), a.pos, a.row) <=>
         std::tuple(cdc::binlog_number(b.file), b.pos, b.row);
}

std::string_view to_string(ChangeKind kind) {
  static constexpr std::array kNames = {"insert", "update",   "delete",
                                        "read",   "truncate", "message"};
  return kNames.at(static_cast<std::size_t>(kind));
}

void Change::append_stored(std::string& out) const {
  out.push_back(kChangeVersion);
  out.push_back(static_cast<char>(kind));
  out.push_back(static_cast<char>(snapshot));
  out.push_back(before_is_partial ? 1 : 0);
  append_sized(out, table);
  for (const Row* row : {&key, &before, &after, &other_key}) {
    append_sized(out, row->cells().stored());
  }
  append_sized(out, position.bytes());
  append_sized(out, transaction.id);
  append_sized(out, run_id);
  for (const std::int64_t number : {source_time.time_since_epoch().count(), transaction.total_order,
                                    transaction.data_collection_order}) {
    append_varint(out, static_cast<std::uint64_t>(number));
  }
}

void Change::assign_stored(Bytes stored) {
  StoredReader reader(stored, "change");
  reader.expect_version(kChangeVersion);
  const auto small = [&reader]<class T>(T highest) {
    const std::uint8_t value = reader.byte();
    reader.require(value <= static_cast<std::uint8_t>(highest));
    return static_cast<T>(value);
  };
  kind = small(ChangeKind::kMessage);
  snapshot = small(SnapshotMark::kIncremental);
  before_is_partial = small(true);
  table = reader.sized();
  for (Row* row : {&key, &before, &after, &other_key}) {
    const Bytes cells = reader.sized();
    cdc::check_cells(cells);
    detail::RowAccess::buffer(*row) = cells;
  }
  const Bytes place = reader.sized();
  read_place(place);
  detail::PositionAccess::buffer(position) = place;
  transaction.id = reader.sized();
  run_id = reader.sized();
  source_time = Instant(std::chrono::microseconds(static_cast<std::int64_t>(reader.varint())));
  transaction.total_order = static_cast<std::int64_t>(reader.varint());
  transaction.data_collection_order = static_cast<std::int64_t>(reader.varint());
  reader.require(reader.at_end());
}

bool operator==(const Change& left, const Change& right) = default;

}  // namespace weir
