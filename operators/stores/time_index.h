#pragma once

#include <optional>
#include <string>

#include <weir/detail/function_ref.h>
#include <weir/store.h>

namespace weir::detail {

/// Items in the order of a time and then of their bytes, in the keys of a store that start with
/// one tag. It is how a store finds what is due without reading the rest.
class TimeIndex {
 public:
  TimeIndex(Store& store, char tag) : store_(&store), tag_(tag) {}

  void add(Timestamp time, Bytes item) { store_->put(key_for(time, item), {}); }
  void remove(Timestamp time, Bytes item) { store_->erase(key_for(time, item)); }

  /// Removes the first items at or before `until`, as many as one call should, and hands each to
  /// `take`, which may use the store freely. Returns the time of the first item that is left.
  std::optional<Timestamp> take_some(Timestamp until,
                                     FunctionRef<void(Timestamp, Bytes item)> take);

  std::optional<Timestamp> first() { return outermost(false); }
  std::optional<Timestamp> last() { return outermost(true); }

 private:
  std::optional<Timestamp> outermost(bool descending);
  Bytes key_for(Timestamp time, Bytes item);

  Store* store_;
  char tag_;
  std::string buffer_;
};

}  // namespace weir::detail
