#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

#include <weir/store.h>

#include "operators/stores/keys.h"

namespace weir::detail {

/// The few numbers that an operator must not forget, such as its stream time, as one entry of its
/// store. Members would not do: a record that fails further down has to leave no trace.
///
/// `Fields` has only members of 64 bits, and their order is a stored format.
template <class Fields>
class Notes {
 public:
  explicit Notes(Store& store) : store_(store) {}

  Fields load() {
    NullableBytes bytes = store_.get(kKey);
    if (!bytes) return {};
    take_version(*bytes, kVersion);
    Numbers numbers{};
    for (std::int64_t& number : numbers) number = take_sorted(*bytes);
    return std::bit_cast<Fields>(numbers);
  }

  /// Saving for each record, changed or not, keeps the next `load` off the disk.
  void save(const Fields& fields) {
    buffer_.assign(1, kVersion);
    for (const std::int64_t number : std::bit_cast<Numbers>(fields)) append_sorted(buffer_, number);
    store_.put(kKey, buffer_);
  }

 private:
  using Numbers = std::array<std::int64_t, sizeof(Fields) / sizeof(std::int64_t)>;

  static constexpr Bytes kKey = "n";
  static constexpr char kVersion = 1;

  Store& store_;
  std::string buffer_;
};

}  // namespace weir::detail
