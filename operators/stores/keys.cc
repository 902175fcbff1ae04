#include "operators/stores/keys.h"

#include <cstring>

#include <boost/endian/conversion.hpp>

#include <weir/codec.h>
#include <weir/result.h>

namespace weir::detail {
namespace {

constexpr std::uint64_t kSignOfSorted = std::uint64_t{1} << 63U;

// A zero byte inside a key is followed by 0xFF, and the one that ends it by 0x01.
constexpr char kZeroInside = '\xff';
constexpr char kZeroAtEnd = '\x01';

using Length = std::int32_t;
constexpr Length kNullLength = -1;

[[noreturn]] void refuse_damaged() {
  throw Fatal("a store holds an entry of another kind of store; give each store a name of its own");
}

}  // namespace

void append_sorted(std::string& out, std::int64_t number) {
  const auto bits =
      boost::endian::native_to_big(static_cast<std::uint64_t>(number) ^ kSignOfSorted);
  out.append(reinterpret_cast<const char*>(&bits), sizeof bits);
}

std::int64_t take_sorted(Bytes& bytes) {
  std::uint64_t bits = 0;
  if (bytes.size() < sizeof bits) refuse_damaged();
  std::memcpy(&bits, bytes.data(), sizeof bits);
  bytes.remove_prefix(sizeof bits);
  return static_cast<std::int64_t>(boost::endian::big_to_native(bits) ^ kSignOfSorted);
}

// A byte at a time, because keys are short, and those that are numbers are mostly zeros.
void append_delimited(std::string& out, Bytes key) {
  const std::size_t start = out.size();
  out.resize(start + key.size() + static_cast<std::size_t>(std::ranges::count(key, '\0')) + 2);
  char* at = out.data() + start;
  for (const char byte : key) {
    *at++ = byte;
    if (byte == '\0') *at++ = kZeroInside;
  }
  out.back() = kZeroAtEnd;
}

std::string take_delimited(Bytes& bytes) {
  std::string key;
  for (;;) {
    const std::size_t zero = bytes.find('\0');
    if (zero == Bytes::npos || zero + 1 == bytes.size()) refuse_damaged();
    const bool ends = bytes[zero + 1] == kZeroAtEnd;
    key.append(bytes, 0, ends ? zero : zero + 1);
    bytes.remove_prefix(zero + 2);
    if (ends) return key;
  }
}

void append_field(std::string& out, NullableBytes bytes) {
  std::string length;
  out += Codec<Length>::encode(bytes ? static_cast<Length>(bytes->size()) : kNullLength, length);
  out += bytes.value_or("");
}

bool starts_with_field(Bytes bytes) {
  if (bytes.size() < sizeof(Length)) return false;
  const Length length = Codec<Length>::decode(bytes.substr(0, sizeof(Length)));
  return length >= kNullLength && length <= std::ssize(bytes.substr(sizeof(Length)));
}

NullableBytes take_field(Bytes& bytes) {
  if (!starts_with_field(bytes)) refuse_damaged();
  const Length length = Codec<Length>::decode(bytes.substr(0, sizeof(Length)));
  bytes.remove_prefix(sizeof(Length));
  if (length == kNullLength) return std::nullopt;
  const Bytes taken = bytes.substr(0, static_cast<std::size_t>(length));
  bytes.remove_prefix(taken.size());
  return taken;
}

KeyRange tagged(char tag, const KeyRange& keys) {
  return {tag + keys.from,
          keys.until ? tag + *keys.until : std::string(1, static_cast<char>(tag + 1)),
          keys.descending};
}

KeyRange tagged_and_delimited(char tag, const KeyRange& keys) {
  KeyRange delimited{.descending = keys.descending};
  append_delimited(delimited.from, keys.from);
  if (keys.until) append_delimited(delimited.until.emplace(), *keys.until);
  return tagged(tag, delimited);
}

KeyRange after_cursor(KeyRange range, Bytes cursor) {
  if (cursor.empty()) return range;
  if (!range.descending) {
    range.from = std::max(range.from, std::string(cursor) + '\0');
  } else if (!range.until || cursor < *range.until) {
    range.until = cursor;
  }
  return range;
}

void take_version(Bytes& value, char known) {
  if (value.empty()) refuse_damaged();
  if (value.front() != known)
    throw Fatal("a newer Weir wrote this store; run that version or a later one");
  value.remove_prefix(1);
}

}  // namespace weir::detail
