// The pieces of what tables send through internal topics. See docs/formats/tables.md.
#pragma once

#include <weir/processor.h>
#include <weir/result.h>

#include "operators/stores/keys.h"

namespace weir::detail {

constexpr char kTableWireVersion = 1;

/// Reads the value of such a record from the front: its version, and then fields.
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
    if (!starts_with_field(rest_)) refuse();
    return take_field(rest_);
  }

  Bytes bytes() {
    const NullableBytes read = nullable();
    if (!read) refuse();
    return *read;
  }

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
