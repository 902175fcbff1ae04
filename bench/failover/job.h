// The job that both contenders of the failover benchmark do. Instance.java is its twin.
//
// An input record with an empty value fills its key's entry. Any other is a probe: it adds one to
// the entry's count, and is answered with its own value followed by the entry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <weir/codec.h>

namespace weir::bench::failover {

inline constexpr std::size_t kKeyBytes = 8;
inline constexpr std::size_t kEntryBytes = 504;

inline std::string big_endian(std::uint64_t number) {
  std::string bytes;
  Codec<std::uint64_t>::encode(number, bytes);
  return bytes;
}

/// A count, and then the xorshift64 sequence that starts from the key, which does not compress.
inline std::string entry_of(std::uint64_t key, std::uint64_t count) {
  std::string entry = big_endian(count);
  entry.reserve(kEntryBytes);
  while (entry.size() < kEntryBytes) {
    key ^= key << 13U;
    key ^= key >> 7U;
    key ^= key << 17U;
    entry += big_endian(key);
  }
  return entry;
}

}  // namespace weir::bench::failover
