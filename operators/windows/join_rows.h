#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include <weir/detail/function_ref.h>
#include <weir/store.h>

#include "operators/windows/bounds.h"

namespace weir::detail {

/// Puts a join's records in order: by time, and then as they arrived.
struct JoinStamp {
  Timestamp time{};
  std::int64_t serial = 0;

  friend auto operator<=>(const JoinStamp&, const JoinStamp&) = default;
};

/// The records that one side of a join keeps for the other to find.
///
/// Time is cut into segments as long as the join's window, so a search looks in two at most, and
/// old records are erased a segment at a time with no index. A key's records in a segment share one
/// entry, so that a search is a lookup and not a scan. When they outgrow it, each gets its own.
class JoinRows {
 public:
  struct Row {
    JoinStamp stamp;
    Bytes value;
    bool was_unmatched = false;  ///< It found no partner when it arrived.
  };

  JoinRows(Store& store, char tag, Duration segment)
      : store_(store), tag_(tag), segment_(segment) {}

  void add(Bytes key, const Row& row);

  /// Visits a key's rows in order, from `from` to the last at `until`. Returns false as soon as
  /// `visit` does. The visitor may use the store, but not this object.
  bool scan(Bytes key, JoinStamp from, Timestamp until, FunctionRef<bool(const Row&)> visit);

  /// Whether some segment that ends by `time` may not yet have been erased.
  bool has_segment_before(Timestamp time) const { return erased_before_ + segment_ <= time; }
  /// Erases a piece of those segments.
  void erase_before(Timestamp time);

 private:
  Timestamp segment_of(Timestamp time) const;
  const std::string& bucket_key(Timestamp segment, Bytes key);
  void put_alone(const Row& row);
  bool scan_alone(JoinStamp from, Timestamp until, FunctionRef<bool(const Row&)> visit);

  Store& store_;
  char tag_;
  Duration segment_;
  Timestamp erased_before_ = kEpoch;
  std::string bucket_key_;
  std::string bucket_;
};

}  // namespace weir::detail
