#include "operators/windows/waiting_records.h"

#include <cstddef>

#include "operators/stores/keys.h"

namespace weir::detail {

std::string WaitingRecords::padding_for(const RawRecord& record, char filler) {
  constexpr std::size_t kStampAndDelimiter = 18;
  return std::string((2 * record.key.value_or("").size()) + kStampAndDelimiter, filler);
}

Bytes WaitingRecords::stored_key(Bytes key, JoinStamp stamp) {
  buffer_.assign(1, tag_);
  append_time(buffer_, stamp.time);
  append_delimited(buffer_, key);
  append_sorted(buffer_, stamp.serial);
  return buffer_;
}

void WaitingRecords::add(const RawRecord& record, JoinStamp stamp) {
  store_.put(stored_key(*record.key, stamp), pack(record));
}

void WaitingRecords::remove(Bytes key, JoinStamp stamp) { store_.erase(stored_key(key, stamp)); }

Unpacked WaitingRecords::take(const Place& place) {
  buffer_ = store_.get(place.stored_key).value();
  store_.erase(place.stored_key);
  return Unpacked(buffer_);
}

std::optional<WaitingRecords::Place> WaitingRecords::first_from(Timestamp time) {
  KeyRange times;
  append_time(times.from, time);
  return first_in(tagged(tag_, times));
}

std::optional<WaitingRecords::Place> WaitingRecords::first_after(const Place& place) {
  return first_in(after_cursor(tagged(tag_, {}), place.stored_key));
}

std::optional<WaitingRecords::Place> WaitingRecords::last() {
  return first_in(tagged(tag_, {.descending = true}));
}

std::optional<WaitingRecords::Place> WaitingRecords::first_in(const KeyRange& range) {
  std::optional<Place> place;
  store_.scan(range, [&](Bytes key, Bytes /*record*/) {
    Bytes rest = key.substr(1);
    place = Place{take_time(rest), std::string(key)};
    return false;
  });
  return place;
}

}  // namespace weir::detail
