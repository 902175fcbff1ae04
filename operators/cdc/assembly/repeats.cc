#include "operators/cdc/assembly/repeats.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "operators/cdc/rows/place.h"

namespace weir::cdc {
namespace {

constexpr std::size_t kMaxGtidRanges = 32;
constexpr std::int64_t kPageEntries = 32;

/// The place of a commit: its LSN, or what "file=binlog.000001,pos=4" says.
std::optional<Spot> commit_spot(const Marker& end) {
  if (end.lsn) return Spot{.offset = *end.lsn};
  constexpr std::string_view kPos = ",pos=";
  const std::string_view id = end.id;
  const std::size_t comma = id.rfind(kPos);
  if (comma == std::string_view::npos) return std::nullopt;
  const std::optional<std::uint64_t> offset = parse_number(id.substr(comma + kPos.size()));
  if (!offset) return std::nullopt;
  return Spot{.file = binlog_number(id.substr(0, comma)), .offset = *offset};
}

/// Returns whether `number` is new. Gaps are left by DDL, so the oldest are closed to make room.
bool insert(std::map<std::uint64_t, std::uint64_t>& ranges, std::uint64_t number) {
  const auto above = ranges.upper_bound(number);
  if (above != ranges.begin()) {
    std::uint64_t& last = std::prev(above)->second;
    if (number <= last) return false;
    if (number == last + 1) {
      last = number;
      return true;
    }
  }
  ranges.emplace(number, number);
  if (ranges.size() > kMaxGtidRanges) {
    const auto second = std::next(ranges.begin());
    ranges.begin()->second = second->second;
    ranges.erase(second);
  }
  return true;
}

}  // namespace

EndOrder::Kind EndOrder::admit(const Marker& end, std::uint32_t epoch) {
  if (!epoch_) epoch_ = epoch;
  const Kind kind = advance(end);
  if (kind != Kind::kSeen) {
    newest_ = std::max(newest_, end.time);
    return kind;
  }
  if (end.count == 0 || end.time <= newest_) return kind;
  start_afresh(end, epoch);
  return Kind::kNew;
}

void EndOrder::start_afresh(const Marker& end, std::uint32_t epoch) {
  if (epoch <= epoch_) {
    throw Fatal(
        "transaction " + end.id +
        " lies before others in the database's log, yet is no repeat: the database has been "
        "restored or replaced. If that is so, have the connector take a new snapshot, and "
        "raise DecodeOptions::epoch above " +
        std::to_string(epoch_.value_or(0)));
  }
  *this = EndOrder();
  epoch_ = epoch;
  newest_ = end.time;
  advance(end);
}

EndOrder::Kind EndOrder::advance(const Marker& end) {
  if (const std::optional<Spot> spot = commit_spot(end)) {
    if (highest_ && *spot <= *highest_) return Kind::kSeen;
    highest_ = spot;
    return Kind::kNew;
  }
  // MySQL's GTIDs end in ":N", and MariaDB's in "-N".
  const std::string_view id = end.id;
  const std::size_t cut = id.find_last_of(":-");
  if (cut == std::string_view::npos) return Kind::kUnordered;
  const std::optional<std::uint64_t> number = parse_number(id.substr(cut + 1));
  if (!number) return Kind::kUnordered;
  auto server = gtids_.find(id.substr(0, cut));
  if (server == gtids_.end()) server = gtids_.try_emplace(std::string(id.substr(0, cut))).first;
  return insert(server->second, *number) ? Kind::kNew : Kind::kSeen;
}

FinishedSet::FinishedSet(Store& store, std::size_t capacity)
    : store_(&store),
      capacity_(static_cast<std::int64_t>(capacity)),
      state_(store, "F"),
      stored_first_(state_->first),
      stored_end_(state_->end) {
  for (std::int64_t at = state_->first; at < state_->end; at += kPageEntries) {
    for (const Entry& entry :
         wire::decode_stored<std::vector<Entry>>(store.get(wire::key('f', at)))) {
      entries_.push_back(entry);
      times_[entry.id] = std::max(times_[entry.id], entry.time);
    }
  }
}

void FinishedSet::add(std::string_view id, Timestamp source_time, const Position& position) {
  const Entry& entry = entries_.emplace_back(Entry{wire::fingerprint(id), source_time});
  Timestamp& time = times_[entry.id];
  time = std::max(time, source_time);
  ++state_->end;
  if (!position.empty() && !(position < state_->highest)) state_->highest = position;
  while (std::ssize(entries_) >= capacity_ + kPageEntries) forget_oldest_page();
}

void FinishedSet::forget_oldest_page() {
  for (std::int64_t i = 0; i < kPageEntries; ++i) {
    const Entry& entry = entries_.front();
    const auto found = times_.find(entry.id);
    if (found != times_.end() && found->second <= entry.time) times_.erase(found);
    state_->forgotten = std::max(state_->forgotten, entry.time);
    entries_.pop_front();
  }
  state_->first += kPageEntries;
}

void FinishedSet::start_at(Timestamp source_time) {
  state_->forgotten = std::max(state_->forgotten, source_time);
}

bool FinishedSet::contains(std::string_view id, Timestamp source_time) const {
  const auto found = times_.find(wire::fingerprint(id));
  return found != times_.end() && source_time <= found->second;
}

void FinishedSet::flush() {
  const std::int64_t first = state_->first;
  const std::int64_t end = state_->end;
  for (std::int64_t at = stored_first_; at < std::min(first, stored_end_); at += kPageEntries) {
    store_->erase(wire::key('f', at));
  }
  if (end > stored_end_) {
    const std::int64_t open_page = stored_end_ - stored_end_ % kPageEntries;
    for (std::int64_t at = std::max(first, open_page); at < end; at += kPageEntries) {
      const auto from = entries_.begin() + (at - first);
      const std::vector<Entry> page(from, from + std::min(kPageEntries, end - at));
      store_->put(wire::key('f', at), wire::encode(page));
    }
  }
  stored_first_ = first;
  stored_end_ = end;
  state_.save();
}

}  // namespace weir::cdc
