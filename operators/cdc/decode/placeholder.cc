#include "operators/cdc/decode/placeholder.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <boost/uuid/detail/md5.hpp>
#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"
#include "operators/cdc/rows/json_writer.h"

namespace weir::cdc {
namespace {

// Java's UUID.nameUUIDFromBytes. Boost's public generator insists on hashing a namespace first.
std::string uuid_named(const std::string& name) {
  boost::uuids::detail::md5 hash;
  hash.process_bytes(name.data(), name.size());
  boost::uuids::detail::md5::digest_type words{};
  hash.get_digest(words);
  static_assert(sizeof(words[0]) == 4);
  return fmt::format("{:08x}-{:04x}-3{:03x}-{:04x}-{:04x}{:08x}", words[0], words[1] >> 16U,
                     words[1] & 0xFFFU, (words[2] >> 16U & 0x3FFFU) | 0x8000U, words[2] & 0xFFFFU,
                     words[3]);
}

}  // namespace

Placeholder::Placeholder(std::string_view setting) {
  std::string bytes(setting);
  if (bytes.starts_with("hex:")) bytes = absl::HexStringToBytes(bytes.substr(4));
  std::string quoted;
  append_json_string(quoted, bytes);
  std::string url_safe = absl::Base64Escape(bytes);
  std::ranges::replace(url_safe, '+', '-');
  std::ranges::replace(url_safe, '/', '_');
  scalars_ = {bytes,
              absl::Base64Escape(bytes),
              url_safe,
              absl::BytesToHexString(bytes),
              fmt::format("{{{0}:{0}}}", quoted),  // An hstore, sent as JSON.
              uuid_named(bytes)};
  CellWriter out(byte_values_);
  for (const char byte : bytes) out.put_integer({}, static_cast<std::int8_t>(byte));
}

bool Placeholder::matches_scalar(const Cell& raw) const {
  return (holds(raw, CellType::kText) || holds(raw, CellType::kBytes)) &&
         std::ranges::find(scalars_, raw.stored()) != scalars_.end();
}

bool Placeholder::matches(const Cell& raw) const {
  if (!holds(raw, CellType::kArray) && !holds(raw, CellType::kStruct)) return matches_scalar(raw);
  if (raw.stored() == byte_values_) return true;
  Cells::Iterator part = raw.cells().begin();
  const bool first_matches =
      matches_scalar(*part) && (raw.type() == CellType::kArray || part->name() == scalars_.front());
  return first_matches && ++part == Cells::end();
}

}  // namespace weir::cdc
