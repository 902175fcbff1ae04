#pragma once

#include <optional>
#include <string>

#include <weir/record.h>
#include <weir/store.h>

#include "operators/windows/join_rows.h"
#include "operators/windows/packing.h"

namespace weir::detail {

/// Records that a join holds back, for a partner or for a table to catch up. They are in the order
/// of their times, then of their keys, and then as they arrived.
class WaitingRecords {
 public:
  /// Where a record is in that order.
  struct Place {
    Timestamp time;
    std::string stored_key;
  };

  WaitingRecords(Store& store, char tag) : store_(store), tag_(tag) {}

  /// Makes a record's entry in an Inbox as large as any that it will need later. So one that is too
  /// large for the store is refused as it arrives, while it can still be blamed.
  static std::string padding_for(const RawRecord& record, char filler);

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
