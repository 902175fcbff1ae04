#pragma once

#include <optional>
#include <string>

#include <weir/record.h>
#include <weir/store.h>

#include "operators/windows/join_rows.h"
#include "operators/windows/packing.h"

namespace weir::detail {

/// The records of one side of a left or outer join that have yet to find a partner, in the order of
/// their times, then of their keys, and then as they arrived.
class Unmatched {
 public:
  /// Where a record is in that order.
  struct Place {
    Timestamp time;
    std::string stored_key;
  };

  Unmatched(Store& store, char tag) : store_(store), tag_(tag) {}

  void add(const RawRecord& record, JoinStamp stamp);
  void remove(Bytes key, JoinStamp stamp);
  Unpacked take(const Place& place);

  std::optional<Place> first_from(Timestamp time);
  std::optional<Place> first_after(const Place& place);
  std::optional<Place> last();

 private:
  Bytes stored_key(Bytes key, JoinStamp stamp);
  std::optional<Place> first_in(const KeyRange& range);

  Store& store_;
  char tag_;
  std::string buffer_;
};

}  // namespace weir::detail
