#include "operators/cdc/decode/convert.h"

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/time/civil_time.h>
#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"
#include "operators/cdc/rows/iso8601.h"

namespace weir::cdc {
namespace {

[[noreturn]] void refuse(const Cell& raw, const Shape& shape) {
  throw BadRecord(
      fmt::format("this value of type {} is no {}; declare the right type in column_types, or "
                  "\"raw\" to keep the column as it arrives",
                  to_string(raw.type()), to_string(shape.type)));
}

std::optional<std::string> bytes_of(const Cell& raw, Spelling spelling) {
  if (holds(raw, CellType::kBytes)) return std::string(raw.stored());
  if (!holds(raw, CellType::kText)) return std::nullopt;
  const absl::string_view text(raw.stored().data(), raw.stored().size());
  std::string bytes;
  switch (spelling) {
    case Spelling::kBase64:
      // Abseil would also take a dot for padding, and no padding at all: "12.5" is not base64.
      if (text.size() % 4 != 0 || text.find('.') != absl::string_view::npos) return std::nullopt;
      return absl::Base64Unescape(text, &bytes) ? std::optional(bytes) : std::nullopt;
    case Spelling::kBase64Url:
      return absl::WebSafeBase64Unescape(text, &bytes) ? std::optional(bytes) : std::nullopt;
    case Spelling::kHex:
      if (text.size() % 2 != 0 || !std::ranges::all_of(text, absl::ascii_isxdigit)) break;
      return absl::HexStringToBytes(text);
  }
  return std::nullopt;
}

Decimal decimal_from(const Cell& raw, const Shape& shape) {
  if (raw.type() == CellType::kStruct) {
    const std::optional<std::string> unscaled = bytes_of(raw.cells()["value"], Spelling::kBase64);
    if (!unscaled) refuse(raw, shape);
    return Decimal::from_unscaled(*unscaled, raw.cells()["scale"].as<std::int32_t>());
  }
  if (shape.scale) {
    const std::optional<std::string> unscaled = bytes_of(raw, Spelling::kBase64);
    if (unscaled) return Decimal::from_unscaled(*unscaled, *shape.scale);
    if (raw.type() == CellType::kText) {
      throw BadRecord("the decimal is not base64; if it is plain text, declare it as \"decimal\"");
    }
  }
  const bool is_number = raw.type() >= CellType::kInteger && raw.type() <= CellType::kText;
  const std::optional<Decimal> number = is_number ? Decimal::parse(raw.to_string()) : std::nullopt;
  if (number) return shape.scale > number->scale() ? number->rescaled(*shape.scale) : *number;
  if (!bytes_of(raw, Spelling::kBase64)) refuse(raw, shape);
  throw BadRecord(
      "the decimal is in binary and its scale is not in the record; declare it in column_types as "
      "\"decimal(base64, SCALE)\"");
}

template <class Floating>
Floating floating_from(const Cell& raw, const Shape& shape) {
  Floating value = 0;
  const std::string text = raw.to_string();
  if constexpr (std::is_same_v<Floating, float>) {
    if (!absl::SimpleAtof(text, &value)) refuse(raw, shape);
  } else {
    if (!absl::SimpleAtod(text, &value)) refuse(raw, shape);
  }
  return value;
}

std::int64_t micros_from(std::int64_t count, const Shape& shape) {
  // PostgreSQL's driver stands in for the infinities with numbers near the ends, in any unit.
  constexpr std::int64_t kDriverInfinity = 9'223'372'036'825'200'000;
  const bool is_moment = shape.type == CellType::kDateTime || shape.type == CellType::kInstant;
  if (is_moment && count >= kDriverInfinity) return kInfinity;
  if (is_moment && count <= -kDriverInfinity) return kMinusInfinity;
  switch (shape.unit) {
    case TimeUnit::kMillis:
      if (!__builtin_mul_overflow(count, 1000, &count)) return count;
      throw BadRecord("the time is out of range; check its unit");
    case TimeUnit::kMicros:
      return count;
    case TimeUnit::kNanos:
      if (count % 1000 == 0) return count / 1000;
      throw BadRecord(
          "the time is finer than a microsecond; declare it in column_types as \"raw\"");
    case TimeUnit::kUnstated:
      break;
  }
  throw BadRecord(
      fmt::format("the record does not give the unit; declare the column as \"{0}(ms)\", "
                  "\"{0}(us)\" or \"{0}(ns)\"",
                  to_string(shape.type)));
}

// From time.precision.mode=structured.
std::optional<std::int64_t> count_from_parts(Cells parts, CellType type) {
  const std::string_view special = text_or_empty(parts["specialValue"]);
  if (special == "POSITIVE_INFINITY") return kInfinity;
  if (special == "NEGATIVE_INFINITY") return kMinusInfinity;
  // A point in time has an `hour`, and a span of time has `hours`.
  const auto part = [&parts](const std::string& name) -> std::int64_t {
    const Cell cell = parts[name].has_value() ? parts[name] : parts[name + 's'];
    return cell.as<std::optional<std::int32_t>>().value_or(0);
  };
  std::int64_t days = part("day");
  if (type == CellType::kTime || type == CellType::kDuration) {
    if (part("year") != 0 || part("month") != 0) return std::nullopt;
  } else {
    const absl::CivilDay day(part("year"), part("month"), part("day"));
    if (day.month() != part("month") || day.day() != part("day")) return std::nullopt;
    days = day - absl::CivilDay(1970, 1, 1);
    if (type == CellType::kDate) return days;
  }
  const std::int64_t seconds = ((days * 24 + part("hour")) * 60 + part("minute")) * 60 +
                               part("second") - part("offsetSeconds");
  return (Decimal(seconds) * kMicrosPerSecond + Decimal(part("nanos"), 3)).to_integer();
}

// What becomes of PostgreSQL's infinities in Debezium's `isostring` mode, and as dates in any.
std::optional<std::int64_t> count_from_text(std::string_view text, CellType type) {
  if (type == CellType::kDateTime && text == "+292278994-08-16T23:00:00Z") return kInfinity;
  if (type == CellType::kDateTime && text == "-292275055-05-16T23:00:00Z") return kMinusInfinity;
  return parse_iso8601(type, text);
}

std::int64_t days_from(std::int64_t days) {
  if (days == 2'146'033'979) return kInfinity;
  return days == -2'147'472'691 ? kMinusInfinity : days;
}

std::int64_t count_from(const Cell& raw, const Shape& shape) {
  const bool wants_date = shape.type == CellType::kDate;
  std::optional<std::int64_t> count;
  if (raw.type() == CellType::kInteger) {
    const bool in_days = wants_date && shape.unit == TimeUnit::kUnstated;
    count = in_days ? integer_of(raw) : micros_from(integer_of(raw), shape);
    if (wants_date && !in_days) {
      count = *count % kMicrosPerDay == 0 ? std::optional(*count / kMicrosPerDay) : std::nullopt;
    }
  } else if (raw.type() == CellType::kText) {
    count = count_from_text(raw.stored(), shape.type);
  } else if (raw.type() == CellType::kStruct) {
    count = count_from_parts(raw.cells(), shape.type);
  }
  if (!count || (wants_date && !is_date(*count))) refuse(raw, shape);
  return wants_date ? days_from(*count) : *count;
}

void convert_nested(const Cell& raw, const Shape& shape, CellWriter& out) {
  const std::size_t opened = out.open(raw.name(), raw.type());

  for (const Cell& part : raw.cells()) convert(part, shape.member(part.name()), out);
  out.close(opened);
}

}  // namespace

void convert(const Cell& raw, const Shape& shape, CellWriter& out) {
  const std::string_view name = raw.name();
  if (!raw.has_value()) return out.put_null(name, shape.type);
  if (shape.type == CellType::kUnknown || (shape.type == raw.type() && shape.members.empty())) {
    return out.put(name, raw);
  }
  switch (shape.type) {
    case CellType::kBool:
      if (raw.type() == CellType::kInteger) return out.put_bool(name, raw.as<bool>());
      break;
    case CellType::kInteger:
      if (raw.type() == CellType::kNumber) return out.put_integer(name, raw.as<std::int64_t>());
      break;
    case CellType::kFloat:
      return out.put_float(name, floating_from<float>(raw, shape));
    case CellType::kDouble:
      return out.put_double(name, floating_from<double>(raw, shape));
    case CellType::kDecimal:
      return out.put_decimal(name, decimal_from(raw, shape));
    case CellType::kBytes:
      if (const auto bytes = bytes_of(raw, shape.spelling))
        return out.put(name, shape.type, *bytes);
      break;
    case CellType::kText:
    case CellType::kJson:
    case CellType::kUuid:
      if (raw.type() == CellType::kText) return out.put(name, shape.type, raw.stored());
      break;
    case CellType::kArray:
    case CellType::kStruct:
      if (raw.type() == shape.type) return convert_nested(raw, shape, out);
      break;
    default:
      return out.put_integer(name, count_from(raw, shape), shape.type);
  }
  refuse(raw, shape);
}

}  // namespace weir::cdc
