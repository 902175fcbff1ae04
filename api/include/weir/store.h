// State that commits with the input that caused it.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include <weir/detail/function_ref.h>
#include <weir/types.h>

namespace weir {

/// Keys from `from` up to but not including `until`, in the order of their unsigned bytes.
struct KeyRange {
  std::string from{};
  std::optional<std::string> until{};  ///< None: to the end of the store.
  bool descending = false;

  static KeyRange only(Bytes key) { return {std::string(key), std::string(key) + '\0'}; }

  /// Every key that starts with `prefix`.
  static KeyRange with_prefix(Bytes prefix) {
    const auto last = prefix.find_last_not_of('\xff');
    if (last == Bytes::npos) return {.from = std::string(prefix)};
    std::string until(prefix.substr(0, last + 1));
    ++until.back();
    return {.from = std::string(prefix), .until = std::move(until)};
  }
};

/// An ordered map of bytes, to read. A disk that fails throws Fatal. It belongs to whoever gave it,
/// and is for one thread at a time.
class StoreReader {
 public:
  /// Returns whether to go on. The views last until it returns, or until it writes that key.
  using Visitor = detail::FunctionRef<bool(Bytes key, Bytes value)>;

  virtual ~StoreReader() = default;

  /// The view lasts until the next call on this store, and may be passed to that call.
  virtual NullableBytes get(Bytes key) = 0;
  /// The visitor may read, scan and forward, and may write any key that the scan is not still to
  /// reach, the current one included.
  virtual void scan(const KeyRange& range, Visitor visit) = 0;
};

/// One task's share of a store. Reads see this task's own uncommitted writes. It belongs to the
/// task, and is used only inside the calls that the task makes.
class Store : public StoreReader {
 public:
  /// Throws BadRecord if key and value together are larger than a Kafka record may be.
  virtual void put(Bytes key, Bytes value) = 0;
  virtual void erase(Bytes key) = 0;
};

}  // namespace weir
