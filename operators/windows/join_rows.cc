#include "operators/windows/join_rows.h"

#include <algorithm>
#include <cstddef>

#include "operators/stores/keys.h"
#include "operators/tables/piece.h"

namespace weir::detail {
namespace {

constexpr char kRowsVersion = 1;

// Each new row rewrites its bucket.
constexpr std::size_t kLargestBucket = 1024;

void append_stamp(std::string& out, JoinStamp stamp) {
  append_time(out, stamp.time);
  append_sorted(out, stamp.serial);
}

void append_row(std::string& out, const JoinRows::Row& row) {
  append_stamp(out, row.stamp);
  out.push_back(row.was_unmatched ? 1 : 0);
  append_field(out, row.value);
}

JoinRows::Row take_row(Bytes& rows) {
  const JoinStamp stamp{take_time(rows), take_sorted(rows)};
  const bool was_unmatched = rows.at(0) != 0;
  rows.remove_prefix(1);
  return {stamp, take_field(rows).value(), was_unmatched};
}

Bytes rows_in(Bytes stored) {
  take_version(stored, kRowsVersion);
  return stored;
}

}  // namespace

Timestamp JoinRows::segment_of(Timestamp time) const {
  return time - (time.time_since_epoch() % segment_);
}

const std::string& JoinRows::bucket_key(Timestamp segment, Bytes key) {
  bucket_key_.assign(1, tag_);
  append_time(bucket_key_, segment);
  append_delimited(bucket_key_, key);
  return bucket_key_;
}

// A bucket with no rows says that they have entries of their own.
void JoinRows::add(Bytes key, const Row& row) {
  const NullableBytes stored = store_.get(bucket_key(segment_of(row.stamp.time), key));
  const Bytes rows = stored ? rows_in(*stored) : Bytes();
  if (stored && rows.empty()) return put_alone(row);

  Bytes later = rows;
  for (Bytes rest = rows; !rest.empty() && take_row(rest).stamp < row.stamp;) later = rest;
  bucket_.assign(1, kRowsVersion).append(rows, 0, rows.size() - later.size());
  append_row(bucket_, row);
  bucket_.append(later);
  if (bucket_.size() > kLargestBucket && stored) {
    for (Bytes rest = rows_in(bucket_); !rest.empty();) put_alone(take_row(rest));
    bucket_.resize(1);
  }
  store_.put(bucket_key_, bucket_);
}

void JoinRows::put_alone(const Row& row) {
  std::string key = bucket_key_;
  append_stamp(key, row.stamp);
  std::string value(1, kRowsVersion);
  append_row(value, row);
  store_.put(key, value);
}

bool JoinRows::scan(Bytes key, JoinStamp from, Timestamp until,
                    FunctionRef<bool(const Row&)> visit) {
  if (until < from.time) return true;
  for (Timestamp segment = segment_of(std::max(from.time, kEpoch)); segment <= until;
       segment += segment_) {
    const NullableBytes stored = store_.get(bucket_key(segment, key));
    if (!stored) continue;
    Bytes rows = bucket_.assign(rows_in(*stored));
    if (rows.empty() && !scan_alone(from, until, visit)) return false;
    while (!rows.empty()) {
      const Row row = take_row(rows);
      if (row.stamp >= from && row.stamp.time <= until && !visit(row)) return false;
    }
  }
  return true;
}

bool JoinRows::scan_alone(JoinStamp from, Timestamp until, FunctionRef<bool(const Row&)> visit) {
  KeyRange range{bucket_key_, bucket_key_};
  append_stamp(range.from, from);
  append_time(*range.until, until + kTick);
  bool going = true;
  store_.scan(range, [&](Bytes /*key*/, Bytes stored) {
    Bytes rows = rows_in(stored);
    return going = visit(take_row(rows));
  });
  return going;
}

void JoinRows::erase_before(Timestamp time) {
  KeyRange range{std::string(1, tag_), std::string(1, tag_)};
  append_time(range.from, erased_before_);
  append_time(*range.until, segment_of(time));
  Piece piece;
  bool has_room = true;
  store_.scan(range, [&](Bytes key, Bytes /*rows*/) {
    has_room = piece.add(key.size());
    store_.erase(key);
    return has_room;
  });
  if (has_room) erased_before_ = segment_of(time);
}

}  // namespace weir::detail
