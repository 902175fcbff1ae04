// Records that have to wait in a store.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weir/record.h>
#include <weir/store.h>
#include <weir/types.h>

namespace weir::detail {

/// A record, and one thing more that its operator wants back with it.
std::string pack(const RawRecord& record, NullableBytes attachment = {});

/// A copy of what `pack` made, which lasts whatever happens to the store.
class Unpacked {
 public:
  explicit Unpacked(Bytes packed);
  Unpacked(const Unpacked&) = delete;

  const RawRecord& record() const { return record_; }
  NullableBytes attachment() const { return attachment_; }

 private:
  std::string bytes_;
  std::vector<Header> headers_;
  RawRecord record_;
  NullableBytes attachment_;
};

/// Records that arrived while their operator had long work to finish. One call upstream may forward
/// many, and each has to meet the state that those before it leave. It is a part of the operator's
/// Notes.
struct Inbox {
  std::int64_t taken = 0;
  std::int64_t added = 0;

  bool empty() const { return taken == added; }
  void push(Store& store, Bytes packed);
  Unpacked front(Store& store) const;
  void pop(Store& store);
};

}  // namespace weir::detail
