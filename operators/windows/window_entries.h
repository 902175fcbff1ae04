// How window and session stores keep their entries. See docs/formats/windows.md.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include <weir/detail/function_ref.h>
#include <weir/store.h>
#include <weir/store_spec.h>

namespace weir::detail {

/// The indexes beside the entries, both by the windows' ends.
constexpr char kOpenTag = 'o';
constexpr char kExpiringTag = 'e';

/// One value for each key and window. A key's windows are in the order of their starts, and its
/// sessions in that of their ends, since that is how each is looked for.
class WindowEntries {
 public:
  struct Entry {
    Window window;
    Bytes value;  ///< Lasts until the next call on the store.
    Timestamp time;
  };

  WindowEntries(Store& store, StoreKind kind) : store_(store), kind_(kind) {}

  std::optional<Entry> get(Bytes key, Window window);
  void put(Bytes key, const Entry& entry);
  void erase(Bytes key, Window window);

  /// Visits those of a key's windows that start, or of its sessions that end, within `span`.
  void scan(Bytes key, Window span, bool descending, FunctionRef<bool(const Entry&)> visit);

  /// What stands for an entry in an index by end. It lasts until the next call.
  Bytes item_for(Bytes key, Window window);
  static std::pair<Bytes, Window> parse_item(Timestamp end, Bytes item);

 private:
  Bytes stored_key(Bytes key, Window window);

  Store& store_;
  StoreKind kind_;
  std::string key_buffer_;
  std::string value_buffer_;
};

}  // namespace weir::detail
