#include "operators/cdc/latest/edit.h"

#include <algorithm>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "operators/cdc/rows/place.h"

namespace weir::latest {
namespace {

enum class Tie : std::uint8_t { kDelete = 0, kRead = 1, kWrite = 2 };

// On PostgreSQL, LSNs are not in commit order. Those of one row are, because its writers queue.
Rank rank_of(const cdc::Place& place, Tie tie) {
  const std::uint64_t epoch = std::uint64_t{place.epoch} << 32U;
  const auto step = static_cast<std::uint64_t>(tie);
  if (place.database == cdc::Database::kPostgres) return {epoch, place.lsn.value_or(0), step};
  return {epoch | (cdc::binlog_number(place.file) & 0xFFFF'FFFFU), place.pos,
          place.row << 2U | step};
}

bool is_ranked(const cdc::Place& place) {
  return place.database == cdc::Database::kPostgres ? place.lsn.has_value() : !place.file.empty();
}

Edit::Kind kind_of(const Change& change, const cdc::Place& place) {
  if (change.kind == ChangeKind::kRead) {
    if (change.snapshot == SnapshotMark::kIncremental || !is_ranked(place)) {
      return Edit::Kind::kBackfill;
    }
    return place.database == cdc::Database::kPostgres ? Edit::Kind::kLooseSnapshot
                                                      : Edit::Kind::kSnapshot;
  }
  if (is_ranked(place)) {
    return change.kind == ChangeKind::kTruncate ? Edit::Kind::kTruncate : Edit::Kind::kChange;
  }
  throw BadRecord(fmt::format(
      "this change to {} has no LSN or place in the binlog, so it cannot be ordered. If it is "
      "flattened, add the fields of its source with add.fields",
      change.table));
}

}  // namespace

void Rank::append(std::string& out) const {
  for (const std::uint64_t part : {log, place, step}) cdc::append_varint(out, part);
}

Rank Rank::read(cdc::StoredReader& reader) {
  return {reader.varint(), reader.varint(), reader.varint()};
}

std::array<char, 67> Sequence::text() const {
  std::array<char, 67> out{};
  fmt::format_to(out.data(), FMT_COMPILE("{:016X}/{:016X}/{:016X}/{:016X}"), rank.log, rank.place,
                 rank.step, std::max(time, Instant()).time_since_epoch().count());
  return out;
}

void Edit::append(std::string& out) const {
  out.push_back(kFormatVersion);
  out.push_back(static_cast<char>(kind));
  out.push_back(counted ? 1 : 0);
  rank.append(out);
  append_instant(out, time);
  cdc::append_sized(out, counted ? before : Bytes());
  cdc::append_sized(out, after);
}

Edit Edit::parse(Bytes bytes) {
  cdc::StoredReader reader(bytes, "change to a key");
  reader.expect_version(kFormatVersion);
  Edit edit{.kind = static_cast<Kind>(reader.byte())};
  reader.require(edit.kind <= Kind::kTruncate);
  edit.counted = reader.byte() != 0;
  edit.rank = Rank::read(reader);
  edit.time = take_instant(reader);
  edit.before = take_cells(reader);
  edit.after = take_cells(reader);
  return edit;
}

void Editor::split(const Change& change, Visitor visit) {
  const cdc::Place place = cdc::place_of(change.position);
  Edit edit{.kind = kind_of(change, place),
            .rank = rank_of(place, Tie::kDelete),
            .time = change.source_time,
            .counted = !change.before_is_partial};
  if (edit.kind == Edit::Kind::kTruncate) return visit({}, edit);

  edit.before = change.before.cells().stored();
  if (change.kind == ChangeKind::kDelete) {
    return visit(key_of(change, change.before.empty() ? change.key : change.before, old_key_),
                 edit);
  }
  const Bytes key = key_of(change, change.after, new_key_);
  // The source sends an update of its own key as a delete and an insert. A declared key is ours.
  const bool may_move = !table_.key.empty() && !change.before.empty() && edit.counted;
  if (may_move && key_of(change, change.before, old_key_) != key) {
    visit(old_key_, edit);
    edit.before = {};
  }
  edit.after = change.after.cells().stored();
  edit.rank = rank_of(place, edit.is_read() ? Tie::kRead : Tie::kWrite);
  if (edit.kind == Edit::Kind::kBackfill) edit.rank = {};
  visit(key, edit);
}

Bytes Editor::key_of(const Change& change, const Row& image, std::string& buffer) {
  buffer.clear();
  if (table_.key.empty()) {
    if (change.key.empty()) {
      throw BadRecord(
          fmt::format("{} has no key; declare its columns in KeyedTable::key", change.table));
    }
    change.key.append_key(buffer);
    return buffer;
  }
  columns_.clear();
  for (const std::string& column : table_.key) {
    const Cell cell = image[column];
    if (cell.is_absent()) {
      throw BadRecord(fmt::format(
          "this {} of {} lacks \"{}\", which is in its declared key; check the name{}",
          to_string(change.kind), change.table, column,
          change.before_is_partial ? ", or have the source send whole before-images" : ""));
    }
    cdc::CellWriter(cdc::RowAccess::buffer(columns_)).put({}, cell);
  }
  columns_.append_key(buffer);
  return buffer;
}

Bytes take_cells(cdc::StoredReader& reader) {
  const Bytes cells = reader.sized();
  cdc::check_cells(cells);
  return cells;
}

void append_instant(std::string& out, Instant time) {
  cdc::append_varint(out, static_cast<std::uint64_t>(time.time_since_epoch().count()));
}

Instant take_instant(cdc::StoredReader& reader) {
  return Instant(Instant::duration(static_cast<std::int64_t>(reader.varint())));
}

void refill(Row& row, Cells earlier) {
  for (const Cell& cell : earlier) {
    if (row[cell.name()].is_unchanged()) row.set(cell.name(), cell);
  }
}

}  // namespace weir::latest
