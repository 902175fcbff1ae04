// The input is tried as a stored change, row and position.
#include <optional>

#include "tests/fuzz/fuzz.h"

namespace weir {
namespace {

template <class T>
std::optional<T> accepted(T (*read)(Bytes), Bytes input) {
  try {
    return read(input);
  } catch (const BadRecord&) {
    return std::nullopt;
  } catch (const Fatal&) {  // A newer version.
    return std::nullopt;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Bytes input = fuzz::as_bytes(data, size);
  if (const auto change = accepted(Codec<Change>::decode, input)) fuzz::exercise(*change);
  if (const auto row = accepted(Row::from_stored, input)) fuzz::exercise(*row);
  if (const auto position = accepted(Position::from_bytes, input)) (void)position->to_string();
  return 0;
}

}  // namespace weir
