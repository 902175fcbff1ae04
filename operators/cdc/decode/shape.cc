#include "operators/cdc/decode/shape.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"

namespace weir::cdc {
namespace {

struct Meaning {
  std::string_view name;
  CellType type;
  TimeUnit unit = TimeUnit::kUnstated;
  Spelling spelling = Spelling::kBase64;
};

using enum CellType;
using enum TimeUnit;

constexpr auto kConnectTypes = std::to_array<Meaning>({
    {"boolean", kBool},
    {"int8", kInteger},
    {"int16", kInteger},
    {"int32", kInteger},
    {"int64", kInteger},
    {"float", kFloat},
    {"double", kDouble},
    {"float32", kFloat},  // These two are how Debezium itself prints a schema.
    {"float64", kDouble},
    {"string", kText},
    {"bytes", kBytes},
    {"array", kArray},
    {"map", kStruct},
    {"struct", kStruct},
});

// Every other logical type is best left as its underlying type.
constexpr auto kLogicalTypes = std::to_array<Meaning>({
    {"org.apache.kafka.connect.data.Decimal", kDecimal},
    {"org.apache.kafka.connect.data.Date", kDate},
    {"org.apache.kafka.connect.data.Time", kTime, kMillis},
    {"org.apache.kafka.connect.data.Timestamp", kDateTime, kMillis},
    {"io.debezium.data.VariableScaleDecimal", kDecimal},
    {"io.debezium.data.Json", kJson},
    {"io.debezium.data.Uuid", kUuid},
    {"io.debezium.time.Date", kDate},
    {"io.debezium.time.IsoDate", kDate},
    {"io.debezium.time.StructuredDate", kDate},
    {"io.debezium.time.Time", kTime, kMillis},
    {"io.debezium.time.MicroTime", kTime, kMicros},
    {"io.debezium.time.NanoTime", kTime, kNanos},
    {"io.debezium.time.IsoTime", kTime},
    {"io.debezium.time.StructuredTime", kTime},
    {"io.debezium.time.Timestamp", kDateTime, kMillis},
    {"io.debezium.time.MicroTimestamp", kDateTime, kMicros},
    {"io.debezium.time.NanoTimestamp", kDateTime, kNanos},
    {"io.debezium.time.IsoTimestamp", kDateTime},
    {"io.debezium.time.StructuredTimestamp", kDateTime},
    {"io.debezium.time.ZonedTimestamp", kInstant},
    {"io.debezium.time.StructuredZonedTimestamp", kInstant},
    {"io.debezium.time.MicroDuration", kDuration, kMicros},
    {"io.debezium.time.NanoDuration", kDuration, kNanos},
});

constexpr auto kDeclarations = std::to_array<Meaning>({
    {"bool", kBool},
    {"integer", kInteger},
    {"float", kFloat},
    {"double", kDouble},
    {"decimal", kDecimal},
    {"text", kText},
    {"json", kJson},
    {"uuid", kUuid},
    {"bytes", kBytes},
    {"bytes(base64url)", kBytes, kUnstated, Spelling::kBase64Url},
    {"bytes(hex)", kBytes, kUnstated, Spelling::kHex},
    {"date", kDate},
    {"time", kTime},
    {"datetime", kDateTime},
    {"instant", kInstant},
    {"duration", kDuration},
    {"raw", kUnknown},
});

// Any order would do, and this one seldom has to look at the letters.
constexpr auto kShorterFirst = [](std::string_view left, std::string_view right) {
  return left.size() != right.size() ? left.size() < right.size() : left < right;
};

bool give_meaning(Shape& shape, std::span<const Meaning> meanings, std::string_view name) {
  const auto meaning = std::ranges::find(meanings, name, &Meaning::name);
  if (meaning == meanings.end()) return false;
  shape.type = meaning->type;
  shape.unit = meaning->unit;
  shape.spelling = meaning->spelling;
  return true;
}

std::optional<std::int32_t> parse_scale(std::string_view text) {
  std::int32_t scale = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), scale);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return scale;
}

std::optional<Shape> parse_declaration(std::string_view text) {
  Shape shape;
  if (give_meaning(shape, kDeclarations, text)) return shape;
  constexpr std::string_view kScaled = "decimal(base64,";
  if (text.starts_with(kScaled) && text.ends_with(')')) {
    shape.type = kDecimal;
    shape.scale = parse_scale(text.substr(kScaled.size(), text.size() - kScaled.size() - 1));
    return shape.scale ? std::optional(shape) : std::nullopt;
  }
  for (const auto& [suffix, unit] :
       {std::pair("(ms)", kMillis), std::pair("(us)", kMicros), std::pair("(ns)", kNanos)}) {
    if (text.ends_with(suffix) &&
        give_meaning(shape, kDeclarations, text.substr(0, text.size() - 4)) &&
        shape.type >= kTime) {
      shape.unit = unit;
      return shape;
    }
  }
  return std::nullopt;
}

}  // namespace

const Shape& any_shape() {
  static const Shape kAny;
  return kAny;
}

const Shape& Shape::member(std::string_view wanted) const {
  if (members.empty()) return any_shape();
  if (is_map || type == kArray) return members.front();
  const auto found = std::ranges::lower_bound(members, wanted, kShorterFirst, &Shape::name);
  return found != members.end() && found->name == wanted ? *found : any_shape();
}

void Shape::sort_members() { std::ranges::sort(members, kShorterFirst, &Shape::name); }

void apply_logical_type(Shape& shape, std::string_view name, const Cell& parameters) {
  const bool is_bytes = shape.type == kBytes;
  if (give_meaning(shape, kLogicalTypes, name)) {
    if (shape.type != kDecimal || !is_bytes) return;
    // Without a scale the column is refused when it has a value, unless the user declares it.
    shape.scale = parse_scale(text_or_empty(members_of(parameters)["scale"]));
  } else if (shape.type == kText) {
    // With column.propagate.source.type, a decimal sent as a string can be told from text.
    const std::string_view source =
        text_or_empty(members_of(parameters)["__debezium.source.column.type"]);
    for (const std::string_view decimal : {"NUMERIC", "DECIMAL", "FIXED"}) {
      if (source.substr(0, source.find(' ')) == decimal) shape.type = kDecimal;
    }
  }
}

Shape connect_shape(const Cell& schema) {
  Shape shape;
  if (!schema.has_value()) return shape;
  const Cells fields = members_of(schema);
  const std::string_view type = text_of(fields["type"]);
  if (!give_meaning(shape, kConnectTypes, type)) {
    throw BadRecord(fmt::format("the schema has a type \"{:.40}\", which Connect has not", type));
  }
  shape.name = text_or_empty(fields["field"]);
  if (type == "struct") {
    for (const Cell& member : elements_of(fields["fields"])) {
      shape.members.push_back(connect_shape(member));
    }
    shape.sort_members();
  } else if (type == "array") {
    shape.members.push_back(connect_shape(fields["items"]));
  } else if (type == "map") {
    shape.is_map = true;
    shape.members.push_back(connect_shape(fields["values"]));
    // Connect writes any other map as an array of pairs.
    if (connect_shape(fields["keys"]).type != kText) shape.type = kUnknown;
  }
  apply_logical_type(shape, text_or_empty(fields["name"]), fields["parameters"]);
  return shape;
}

Result<Shape> declared_shape(std::string_view declaration) {
  std::string text(declaration);
  std::erase(text, ' ');
  const bool is_array = text.ends_with("[]");
  std::optional<Shape> shape = parse_declaration(is_array ? text.erase(text.size() - 2) : text);
  if (!shape) {
    return Error{fmt::format(
        "\"{}\" is not a type; the types are bool, integer, float, double, decimal, "
        "decimal(base64, SCALE), text, json, uuid, bytes, bytes(base64url), bytes(hex), date, raw, "
        "and time, datetime, instant and duration, which take (ms), (us) or (ns); add [] for an "
        "array",
        declaration)};
  }
  if (is_array) return Shape{.type = kArray, .members = {*shape}};
  return *std::move(shape);
}

}  // namespace weir::cdc
