#include "operators/cdc/latest/census.h"

#include <algorithm>
#include <array>
#include <limits>

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

namespace weir::latest {
namespace {

constexpr std::size_t kMarkBytes = 20;
using MarkBytes = std::array<unsigned char, kMarkBytes>;

// The checksum tells apart the rows of a snapshot or a COPY, which share a position.
std::string mark_of(const Edit& edit) {
  MarkBytes mark{};
  boost::endian::store_big_u64(mark.data(), edit.rank.step);
  boost::crc_32_type checksum;
  checksum.process_bytes(mark.data(), sizeof(edit.rank.step));
  checksum.process_bytes(edit.after.data(), edit.after.size());
  boost::endian::store_big_u64(mark.data(), edit.rank.log);
  boost::endian::store_big_u64(mark.data() + 8, edit.rank.place);
  boost::endian::store_big_u32(mark.data() + 16, checksum.checksum());
  return {mark.begin(), mark.end()};
}

/// The highest rank that the first of these marks can stand for.
Rank rank_of_first(Bytes marks) {
  const auto* mark = reinterpret_cast<const unsigned char*>(marks.data());
  return {boost::endian::load_big_u64(mark), boost::endian::load_big_u64(mark + 8),
          std::numeric_limits<std::uint64_t>::max()};
}

// A before-image has the columns and the types of its own time, so only what both have counts.
bool is_same_row(Bytes one, Bytes other) {
  if (one == other) return true;
  for (const Cell& cell : cdc::RowAccess::cells(one)) {
    const Cell twin = cdc::RowAccess::cells(other)[cell.name()];
    if (cell == twin || twin.is_absent() || cell.is_unchanged() || twin.is_unchanged()) continue;
    if (RowKey::of(cell) != RowKey::of(twin)) return false;
  }
  return true;
}

}  // namespace

void Census::clear(Rank floor) {
  floor_ = floor;
  snapshot_.reset();
  marks_.clear();
  entries_.clear();
}

bool Census::take_change(const Edit& change) {
  if (change.rank <= floor_ || !mark(change)) return false;
  if (!change.before.empty()) add({change.before, change.rank, true});
  if (!change.after.empty()) {
    // A read can overtake the change that wrote its row.
    const auto read = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.rank == snapshot_ && (entry.rank == Rank() || entry.rank > change.rank) &&
             is_same_row(entry.row, change.after);
    });
    if (read != entries_.end()) entries_.erase(read);
    add({change.after, change.rank});
  }
  if (marks_.size() > kRemembered * kMarkBytes) forget_oldest_mark();
  return true;
}

bool Census::take_read(const Edit& read, bool is_newest) {
  const bool has_rank = read.kind != Edit::Kind::kBackfill;
  if (!has_rank || snapshot_ != read.rank) {
    const bool is_the_start = has_rank && !snapshot_ && read.rank > floor_ &&
                              (marks_.empty() || rank_of_first(marks_) > read.rank);
    if (!is_newest && !is_the_start) return false;
    if (is_newest) entries_.clear();
    snapshot_ = read.rank;
    if (read.kind == Edit::Kind::kSnapshot) floor_ = std::max(floor_, read.rank);
  }
  if (has_rank && !mark(read)) return false;
  add({read.after, read.rank});
  return true;
}

bool Census::forget_up_to(Rank rank) {
  if (rank <= floor_) return false;
  floor_ = rank;
  const bool was_empty = empty();
  std::erase_if(entries_, [rank](const Entry& entry) { return entry.rank <= rank; });
  while (!marks_.empty() && rank_of_first(marks_) < rank) marks_.erase(0, kMarkBytes);
  if (snapshot_ && *snapshot_ < rank) snapshot_.reset();
  return !was_empty;
}

bool Census::mark(const Edit& edit) {
  const std::string wanted = mark_of(edit);
  const auto mark_at = [this](std::size_t index) {
    return Bytes(marks_).substr(index * kMarkBytes, kMarkBytes);
  };
  std::size_t index = marks_.size() / kMarkBytes;
  while (index > 0 && mark_at(index - 1) > wanted) --index;
  if (index > 0 && mark_at(index - 1) == wanted) return false;
  marks_.insert(index * kMarkBytes, wanted);
  return true;
}

void Census::add(const Entry& entry) {
  const auto opposite = std::ranges::find_if(entries_, [&](const Entry& other) {
    return other.retracted != entry.retracted && is_same_row(other.row, entry.row);
  });
  if (opposite != entries_.end()) {
    entries_.erase(opposite);
  } else {
    entries_.insert(std::ranges::upper_bound(entries_, entry.rank, {}, &Entry::rank), entry);
  }
}

// What a retraction that old still waits for would now be refused, so its guess becomes final.
void Census::forget_oldest_mark() {
  floor_ = std::max(floor_, rank_of_first(marks_));
  marks_.erase(0, kMarkBytes);
  const auto is_old = [this](const Entry& entry) {
    return entry.retracted && entry.rank <= floor_;
  };
  for (auto old = std::ranges::find_if(entries_, is_old); old != entries_.end();
       old = std::ranges::find_if(entries_, is_old)) {
    const Entry retraction = *old;
    entries_.erase(old);
    const auto victim = victim_of(retraction, entries_);
    if (victim != entries_.end()) entries_.erase(victim);
  }
}

// A retraction of a row that was never asserted means that a change is still to come, or was never
// logged. Until then, it is taken to be about the last row asserted before it.
std::vector<Census::Entry>::iterator Census::victim_of(const Entry& retraction,
                                                       std::vector<Entry>& among) {
  const auto found = std::find_if(among.rbegin(), among.rend(), [&](const Entry& entry) {
    return !entry.retracted && entry.rank < retraction.rank;
  });
  return found == among.rend() ? among.end() : std::prev(found.base());
}

void Census::append_others(Bytes newest, std::vector<Bytes>& rows) const {
  if (entries_.empty() || (entries_.size() == 1 && entries_.front().row == newest)) return;
  std::vector<Entry> live = entries_;
  const auto own = std::find_if(live.rbegin(), live.rend(), [newest](const Entry& entry) {
    return !entry.retracted && !newest.empty() && is_same_row(entry.row, newest);
  });
  if (own != live.rend()) live.erase(std::prev(own.base()));
  for (const Entry& entry : entries_) {
    const auto victim = entry.retracted ? victim_of(entry, live) : live.end();
    if (victim != live.end()) live.erase(victim);
  }
  for (const Entry& entry : live) {
    if (!entry.retracted) rows.push_back(entry.row);
  }
}

void Census::append(std::string& out, Bytes newest) const {
  floor_.append(out);
  out.push_back(snapshot_ ? 1 : 0);
  if (snapshot_) snapshot_->append(out);
  cdc::append_sized(out, marks_);
  for (const Entry& entry : entries_) {
    out.push_back(entry.retracted ? 1 : 0);
    entry.rank.append(out);
    cdc::append_sized(out, entry.row == newest ? Bytes() : entry.row);
  }
}

void Census::read(cdc::StoredReader& reader, Bytes newest) {
  clear(Rank::read(reader));
  if (reader.byte() != 0) snapshot_ = Rank::read(reader);
  marks_ = reader.sized();
  reader.require(marks_.size() % kMarkBytes == 0);
  while (!reader.at_end()) {
    const bool retracted = reader.byte() != 0;
    const Rank rank = Rank::read(reader);
    const Bytes row = take_cells(reader);
    entries_.push_back({row.empty() ? newest : row, rank, retracted});
  }
}

}  // namespace weir::latest
