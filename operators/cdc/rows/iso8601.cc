#include "operators/cdc/rows/iso8601.h"

#include <array>
#include <charconv>
#include <span>

#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/core.h>

namespace weir::cdc {
namespace {

constexpr absl::CivilDay kEpoch(1970, 1, 1);
constexpr std::size_t kLongestText = 64;
constexpr std::uint64_t kSecond = kMicrosPerSecond;

std::uint64_t magnitude(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return value < 0 ? 0 - bits : bits;
}

void append_date(std::string& out, std::int64_t days) {
  const absl::CivilDay day = kEpoch + days;
  if (day.year() < 0) out += '-';
  if (day.year() > 9999) out += '+';
  out += fmt::format("{:04}-{:02}-{:02}", magnitude(day.year()), day.month(), day.day());
}

void append_fraction(std::string& out, std::uint64_t micros) {
  if (micros % kSecond == 0) return;
  out += fmt::format(".{:06}", micros % kSecond);
  out.erase(out.find_last_not_of('0') + 1);
}

void append_time(std::string& out, std::int64_t micros) {
  const std::uint64_t seconds = magnitude(micros) / kSecond;
  out += fmt::format("{}{:02}:{:02}:{:02}", micros < 0 ? "-" : "", seconds / 3600,
                     seconds / 60 % 60, seconds % 60);
  append_fraction(out, magnitude(micros));
}

std::optional<absl::Duration> parse_since_epoch(std::string_view text, bool needs_zone) {
  // Debezium's `isostring` mode ends even dates and zoneless times with Z.
  static constexpr std::array kFormats = {"%Y-%m-%d%ET%H:%M:%E*S%E*z",
                                          "%Y-%m-%d %H:%M:%E*S%E*z",
                                          "%Y-%m-%d%ET%H:%M:%E*S",
                                          "%Y-%m-%d %H:%M:%E*S",
                                          "%Y-%m-%dZ",
                                          "%Y-%m-%d"};
  if (text.size() > kLongestText || text.find('\0') != std::string_view::npos) return std::nullopt;
  if (text.starts_with('+')) text.remove_prefix(1);
  for (const char* format : std::span(kFormats).first(needs_zone ? 2 : kFormats.size())) {
    absl::Time time;
    if (absl::ParseTime(format, {text.data(), text.size()}, &time, nullptr)) {
      return time - absl::UnixEpoch();
    }
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_seconds(std::string_view text) {
  const std::optional<Decimal> seconds =
      text.size() <= kLongestText ? Decimal::parse(text) : std::nullopt;
  return seconds ? (*seconds * kMicrosPerSecond).to_integer() : std::nullopt;
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  const bool minus = text.starts_with('-');
  if (minus) text.remove_prefix(1);
  if (text.ends_with('Z')) text.remove_suffix(1);
  std::int64_t minutes = 0;
  for (int part = 0; part < 2; ++part) {
    std::uint16_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    if (error != std::errc() || !text.starts_with(':') || (part == 1 && count >= 60)) return {};
    text.remove_prefix(1);
    minutes = minutes * 60 + count;
  }
  const std::optional<std::int64_t> rest = parse_seconds(text);
  if (!rest || *rest < 0 || *rest >= 60 * kMicrosPerSecond) return std::nullopt;
  return (minus ? -1 : 1) * (minutes * 60 * kMicrosPerSecond + *rest);
}

}  // namespace

void append_iso8601(std::string& out, CellType type, std::int64_t count) {
  if (type == CellType::kTime) return append_time(out, count);
  if (type == CellType::kDuration) {
    out += fmt::format("PT{}{}", count < 0 ? "-" : "", magnitude(count) / kSecond);
    append_fraction(out, magnitude(count));
    out += 'S';
  } else if (count == kInfinity || count == kMinusInfinity) {
    out += count < 0 ? "-infinity" : "infinity";
  } else if (type == CellType::kDate) {
    append_date(out, count);
  } else {
    const std::int64_t rest = count % kMicrosPerDay;
    append_date(out, count / kMicrosPerDay - (rest < 0 ? 1 : 0));
    out += 'T';
    append_time(out, rest < 0 ? rest + kMicrosPerDay : rest);
    if (type == CellType::kInstant) out += 'Z';
  }
}

std::optional<std::int64_t> parse_iso8601(CellType type, std::string_view text) {
  if (type == CellType::kTime) return parse_time(text);
  if (type == CellType::kDuration) {
    if (!text.starts_with("PT") || !text.ends_with('S')) return std::nullopt;
    return parse_seconds(text.substr(2, text.size() - 3));
  }
  if (text == "infinity") return kInfinity;
  if (text == "-infinity") return kMinusInfinity;
  const std::optional<absl::Duration> span = parse_since_epoch(text, type == CellType::kInstant);
  if (!span) return std::nullopt;
  const absl::Duration unit = type == CellType::kDate ? absl::Hours(24) : absl::Microseconds(1);
  const std::int64_t count = *span / unit;
  return count * unit == *span ? std::optional(count) : std::nullopt;
}

}  // namespace weir::cdc
