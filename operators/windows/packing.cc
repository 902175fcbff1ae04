#include "operators/windows/packing.h"

#include "operators/stores/keys.h"

namespace weir::detail {
namespace {

constexpr char kPackingVersion = 1;
constexpr char kInboxTag = 'i';

std::string inbox_key(std::int64_t number) {
  std::string key(1, kInboxTag);
  append_sorted(key, number);
  return key;
}

}  // namespace

std::string pack(const RawRecord& record, NullableBytes attachment) {
  std::string packed(1, kPackingVersion);
  append_time(packed, record.time);
  append_field(packed, record.key);
  append_field(packed, record.value);
  append_field(packed, attachment);
  for (const Header& header : record.headers) {
    append_field(packed, header.name);
    append_field(packed, header.value);
  }
  return packed;
}

Unpacked::Unpacked(Bytes packed) : bytes_(packed) {
  Bytes rest = bytes_;
  take_version(rest, kPackingVersion);
  record_.time = take_time(rest);
  record_.key = take_field(rest);
  record_.value = take_field(rest);
  attachment_ = take_field(rest);
  while (!rest.empty()) headers_.push_back({take_field(rest).value_or(""), take_field(rest)});
  record_.headers = headers_;
}

void Inbox::push(Store& store, Bytes packed) { store.put(inbox_key(added++), packed); }

Unpacked Inbox::front(Store& store) const { return Unpacked(store.get(inbox_key(taken)).value()); }

void Inbox::pop(Store& store) { store.erase(inbox_key(taken++)); }

}  // namespace weir::detail
