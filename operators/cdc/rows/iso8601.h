// Dates, counted in days, and times, counted in microseconds, to and from ISO 8601.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/cell.h>

namespace weir::cdc {

inline constexpr std::int64_t kInfinity = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t kMinusInfinity = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;
inline constexpr std::int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

inline bool is_date(std::int64_t days) {
  return std::in_range<std::int32_t>(days) || days == kInfinity || days == kMinusInfinity;
}

/// `type` is one of kDate, kTime, kDateTime, kInstant and kDuration.
void append_iso8601(std::string& out, CellType type, std::int64_t count);

/// Nothing if `text` is malformed, out of range or finer than a microsecond. A duration must be in
/// seconds alone, since months and days have no fixed length.
std::optional<std::int64_t> parse_iso8601(CellType type, std::string_view text);

}  // namespace weir::cdc
