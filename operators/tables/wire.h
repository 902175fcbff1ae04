// The pieces of what tables send through internal topics. See docs/formats/tables.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <weir/processor.h>
#include <weir/result.h>

#include "operators/stores/keys.h"

namespace weir::detail {

constexpr char kTableWireVersion = 1;

inline void append_nullable(std::string& out, NullableBytes bytes) {
  append_sorted(out, bytes ? std::ssize(*bytes) : -1);
  out.append(bytes.value_or(""));
}

/// Reads the value of such a record from the front.
class WireReader {
 public:
  explicit WireReader(const Bytes* value) : rest_(value != nullptr ? *value : Bytes()) {
    if (rest_.empty()) refuse();
    if (rest_.front() > kTableWireVersion) {
      throw Fatal("a newer Weir wrote this internal topic; run that version or a later one");
    }
    if (rest_.front() != kTableWireVersion) refuse();
    rest_.remove_prefix(1);
  }

  NullableBytes nullable() {
    if (rest_.size() < kSortedBytes) refuse();
    const std::int64_t size = take_sorted(rest_);
    if (size == -1) return std::nullopt;
    if (size < 0 || size > std::ssize(rest_)) refuse();
    const Bytes bytes = rest_.substr(0, static_cast<std::size_t>(size));
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  Bytes bytes() {
    const NullableBytes read = nullable();
    if (!read) refuse();
    return *read;
  }

  bool at_end() const { return rest_.empty(); }

 private:
  [[noreturn]] static void refuse() {
    throw BadRecord("Weir did not write this record; let nothing else write to its topics");
  }

  Bytes rest_;
};

/// Forwards a Record<Bytes, Bytes> with the headers and origin of `cause`.
inline void forward_bytes(Context& context, Bytes key, NullableBytes value, Timestamp time,
                          const AnyRecord& cause) {
  context.forward({&key, pointer_to(value), time, cause.headers, cause.origin}, Port{});
}

}  // namespace weir::detail
