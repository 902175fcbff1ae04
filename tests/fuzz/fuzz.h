// What the fuzz targets share.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <weir/change.h>
#include <weir/detail/check.h>

namespace weir::fuzz {

inline Bytes as_bytes(const std::uint8_t* data, std::size_t size) {
  return {std::bit_cast<const char*>(data), size};
}

inline Bytes take_line(Bytes& input) {
  const Bytes line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

template <class T>
void try_reading(const Cell& cell) {
  try {
    (void)cell.as<T>();
  } catch (const BadRecord&) {
    return;
  }
}

/// Whatever was accepted must store, print and read with no surprise. A BadRecord from storing
/// escapes from here, and ends the run.
inline void exercise(const Row& row) {
  std::string stored;
  row.append_stored(stored);
  detail::check(Row::from_stored(stored) == row, "a row survives being stored");
  (void)row.to_json();
  // Exceptions are slow, so only the first cell is read as what it probably is not.
  const Cell first = *row.begin();
  try_reading<std::uint64_t>(first);
  try_reading<double>(first);
  try_reading<Instant>(first);
  try_reading<std::chrono::microseconds>(first);
  try {
    (void)row.to_key();
  } catch (const BadRecord&) {
    return;
  }
}

inline void exercise(const Change& change) {
  std::string stored;
  change.append_stored(stored);
  detail::check(Codec<Change>::decode(stored) == change, "a change survives being stored");
  (void)change.position.to_string();
  exercise(change.key);
  exercise(change.after);
}

}  // namespace weir::fuzz
