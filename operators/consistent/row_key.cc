// RowKeys as JSON, for queries. The encoding is in docs/formats/rows.md.
#include <optional>

#include <absl/strings/escaping.h>

#include <weir/row_key.h>

#include "operators/cdc/rows/stored.h"

namespace weir {
namespace {

constexpr std::uint8_t kRowKeyVersion = 1;

std::optional<std::string> number_json(cdc::StoredReader& reader) {
  const std::uint8_t lead = reader.byte();
  if (lead == 0 || lead == 0xFF) return std::nullopt;  // Hundreds of digits.
  const std::size_t size = (lead < 0x80U ? lead ^ 0xFFU : lead) - 0x80U;
  reader.require(size > 0);
  Decimal number = Decimal::from_unscaled(reader.take(size), 0);
  const Bytes fraction = reader.take(reader.rest().find('\0'));
  reader.byte();
  if (!fraction.empty()) number += Decimal("0." + std::string(fraction));
  return number.to_string();
}

std::string text_json(cdc::StoredReader& reader) {
  std::string text(reader.take(reader.rest().find('\0')));
  for (reader.byte(); reader.rest().starts_with('\xFF'); reader.byte()) {
    reader.byte();
    text.append(1, '\0').append(reader.take(reader.rest().find('\0')));
  }
  return Row().set("", text)[""].to_json();
}

/// None for a value that JSON could not give back.
std::optional<std::string> value_json(cdc::StoredReader& reader) {
  switch (reader.byte()) {
    case 1:
      return "null";
    case 2:
      return "false";
    case 3:
      return "true";
    case 5:
      return number_json(reader);
    case 8:
      return text_json(reader);
    default:
      return std::nullopt;
  }
}

}  // namespace

RowKey Codec<RowKey>::decode(Bytes bytes) {
  cdc::StoredReader(bytes, "key").expect_version(kRowKeyVersion);
  return RowKey(bytes);
}

std::string Codec<RowKey>::to_json(const RowKey& key) {
  cdc::StoredReader reader(key.bytes().substr(1), "key");
  std::string values;
  while (!reader.at_end()) {
    const std::optional<std::string> value = value_json(reader);
    if (!value) return '"' + absl::Base64Escape(std::string(key.bytes())) + '"';
    values += (values.empty() ? "" : ",") + *value;
  }
  return "[" + values + "]";
}

RowKey Codec<RowKey>::from_json(std::string_view json) {
  const Row wrapped = Row::from_json("{\"key\":" + std::string(json) + "}");
  const Cell given = wrapped["key"];
  if (wrapped.size() == 1 && given.has_value() && given.type() == CellType::kArray) {
    Row row;
    std::size_t column = 0;
    for (const Cell& cell : given.cells()) row.set(std::to_string(column++), cell);
    return RowKey(row);
  }
  std::string bytes;
  if (wrapped.size() != 1 || !given.has_value() ||
      !absl::Base64Unescape(given.to_string(), &bytes) || !bytes.starts_with(kRowKeyVersion)) {
    throw BadRecord("a key of columns is an array of their values, such as [119,null]");
  }
  return decode(bytes);
}

}  // namespace weir
