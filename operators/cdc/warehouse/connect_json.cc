#include "operators/cdc/warehouse/connect_json.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "operators/cdc/rows/json_writer.h"
#include "operators/cdc/rows/stored.h"

namespace weir::warehouse {
namespace {

// That of BigQuery's NUMERIC. A null has no scale of its own, and this keeps the schema still.
constexpr std::int32_t kLeastScale = 9;

bool is_exact(CellType type) { return type == CellType::kDecimal || type == CellType::kNumber; }

std::int32_t scale_of(const Cell& cell) {
  return std::max(kLeastScale, cell.has_value() ? cell.as<Decimal>().scale() : 0);
}

// Connect's own times stop at milliseconds. The BigQuery sink knows Debezium's too.
std::string connect_type(const Cell& cell) {
  switch (cell.type()) {
    case CellType::kBool:
      return R"("boolean")";
    case CellType::kInteger:
    case CellType::kDuration:
      return R"("int64")";
    case CellType::kFloat:
    case CellType::kDouble:
      return R"("double")";
    case CellType::kDecimal:
    case CellType::kNumber:
      return fmt::format(R"("bytes","name":"org.apache.kafka.connect.data.Decimal","version":1,)"
                         R"("parameters":{{"scale":"{}"}})",
                         scale_of(cell));
    case CellType::kBytes:
      return R"("bytes")";
    case CellType::kDate:
      return R"("int32","name":"org.apache.kafka.connect.data.Date","version":1)";
    case CellType::kTime:
      return R"("int64","name":"io.debezium.time.MicroTime","version":1)";
    case CellType::kDateTime:
    case CellType::kInstant:
      return R"("int64","name":"io.debezium.time.MicroTimestamp","version":1)";
    default:
      return R"("string")";
  }
}

[[noreturn]] void refuse(const Cell& cell) {
  throw BadRecord(fmt::format(
      "column \"{}\" is {}, which Kafka Connect cannot take; declare it as \"raw\" in column_types",
      cell.name(), cell.to_string()));
}

void append_base64(std::string& out, Bytes bytes) {
  out.append(1, '"').append(absl::Base64Escape({bytes.data(), bytes.size()})).append(1, '"');
}

void append_value(std::string& out, const Cell& cell) {
  const CellType type = cell.type();
  if (!cell.has_value()) {
    out += "null";
  } else if (is_exact(type)) {
    const auto number = cell.as<Decimal>();
    if (!number.is_finite()) refuse(cell);
    append_base64(out, number.rescaled(std::max(kLeastScale, number.scale())).unscaled());
  } else if (type == CellType::kInteger ||
             (type >= CellType::kDate && type <= CellType::kDuration)) {
    const std::int64_t count = cdc::integer_of(cell.stored());
    if (type == CellType::kDate && !std::in_range<std::int32_t>(count)) refuse(cell);
    const fmt::format_int digits(count);
    out.append(digits.data(), digits.size());
  } else if (type >= CellType::kText && type <= CellType::kUuid) {
    cdc::append_json_string(out, cell.stored());
  } else if (type >= CellType::kArray) {
    cdc::append_json_string(out, cell.to_json());
  } else {
    const bool is_floating = type == CellType::kFloat || type == CellType::kDouble;
    if (is_floating && !std::isfinite(cell.as<double>())) refuse(cell);
    out += cell.to_json();
  }
}

}  // namespace

Bytes ConnectJson::key(std::string_view text) {
  key_ = R"({"schema":{"type":"struct","optional":false,"fields":[{"field":"_key","type":"string",)"
         R"("optional":false}]},"payload":{"_key":)";
  cdc::append_json_string(key_, text);
  return key_.append("}}");
}

Bytes ConnectJson::value(Cells row, Cells added) {
  shape_.clear();
  payload_.clear();
  for (const Cells cells : {row, added}) {
    for (const Cell& cell : cells) put(cell);
  }
  if (shape_ != described_) describe(row, added);
  return value_.assign(schema_).append(payload_).append(family_.empty() ? "}}" : "}}}");
}

// A null of no known type is left out: any guess would clash with the column's first value.
void ConnectJson::put(const Cell& cell) {
  if (cell.is_unchanged()) {
    throw BadRecord(fmt::format(
        "PostgreSQL left column \"{}\" out as unchanged, and no earlier row has it; take the "
        "changes of whole transactions, or make the table REPLICA IDENTITY FULL",
        cell.name()));
  }
  if (cell.type() == CellType::kUnknown) return;
  cdc::append_sized(shape_, cell.name());
  shape_.push_back(static_cast<char>(cell.type()));
  if (is_exact(cell.type())) cdc::append_varint(shape_, static_cast<std::uint64_t>(scale_of(cell)));

  if (!payload_.empty()) payload_ += ',';
  cdc::append_json_string(payload_, cell.name());
  payload_ += ':';
  append_value(payload_, cell);
}

void ConnectJson::describe(Cells row, Cells added) {
  for (const Cell& cell : added) {
    if (row[cell.name()].is_absent()) continue;
    throw BadRecord(
        fmt::format("the row has a column \"{}\", which Weir adds itself; rename it", cell.name()));
  }
  std::string fields;
  for (const Cells cells : {row, added}) {
    for (const Cell& cell : cells) {
      if (cell.type() == CellType::kUnknown) continue;
      fields += fields.empty() ? R"({"field":)" : R"(,{"field":)";
      cdc::append_json_string(fields, cell.name());
      fields += R"(,"type":)" + connect_type(cell) + R"(,"optional":true})";
    }
  }
  std::string family;
  if (!family_.empty()) {
    cdc::append_json_string(family, family_);
    fields = fmt::format(R"({{"field":{},"type":"struct","optional":false,"fields":[{}]}})", family,
                         fields);
    family += ":{";
  }
  schema_ =
      fmt::format(R"({{"schema":{{"type":"struct","optional":false,"fields":[{}]}},"payload":{{{})",
                  fields, family);
  described_ = shape_;
}

}  // namespace weir::warehouse
