#include "operators/windows/packing.h"

#include <cstddef>

#include <weir/codec.h>

#include "operators/stores/keys.h"

namespace weir::detail {
namespace {

constexpr char kPackingVersion = 1;
constexpr char kInboxTag = 'i';
constexpr std::int32_t kNullLength = -1;

std::string inbox_key(std::int64_t number) {
  std::string key(1, kInboxTag);
  append_sorted(key, number);
  return key;
}

}  // namespace

void append_sized(std::string& out, NullableBytes bytes) {
  std::string length;
  out += Codec<std::int32_t>::encode(bytes ? static_cast<std::int32_t>(bytes->size()) : kNullLength,
                                     length);
  out += bytes.value_or("");
}

NullableBytes take_sized(Bytes& bytes) {
  const std::int32_t length = Codec<std::int32_t>::decode(bytes.substr(0, sizeof(std::int32_t)));
  bytes.remove_prefix(sizeof length);
  if (length == kNullLength) return std::nullopt;
  const Bytes taken = bytes.substr(0, static_cast<std::size_t>(length));
  bytes.remove_prefix(taken.size());
  return taken;
}

std::string pack(const RawRecord& record, NullableBytes attachment) {
  std::string packed(1, kPackingVersion);
  append_time(packed, record.time);
  append_sized(packed, record.key);
  append_sized(packed, record.value);
  append_sized(packed, attachment);
  for (const Header& header : record.headers) {
    append_sized(packed, header.name);
    append_sized(packed, header.value);
  }
  return packed;
}

Unpacked::Unpacked(Bytes packed) : bytes_(packed) {
  Bytes rest = bytes_;
  take_version(rest, kPackingVersion);
  record_.time = take_time(rest);
  record_.key = take_sized(rest);
  record_.value = take_sized(rest);
  attachment_ = take_sized(rest);
  while (!rest.empty()) headers_.push_back({take_sized(rest).value_or(""), take_sized(rest)});
  record_.headers = headers_;
}

void Inbox::push(Store& store, Bytes packed) { store.put(inbox_key(added++), packed); }

Unpacked Inbox::front(Store& store) const { return Unpacked(store.get(inbox_key(taken)).value()); }

void Inbox::pop(Store& store) { store.erase(inbox_key(taken++)); }

}  // namespace weir::detail
