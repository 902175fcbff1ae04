#include "operators/cdc/google/bigtable_entry.h"

#include <tuple>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"

namespace weir::cdc {
namespace {

/// Avro's JSON puts the value of a union inside an object that names its type.
Cell unwrapped(const Cell& field) {
  return holds(field, CellType::kStruct) && field.cells().size() == 1 ? *field.cells().begin()
                                                                      : field;
}

// Protobuf's JSON quotes a 64-bit number, and leaves out one that is zero.
std::int64_t number_in(const Cell& field) {
  const Cell cell = unwrapped(field);
  if (!cell.has_value()) return 0;
  if (cell.type() == CellType::kInteger) return integer_of(cell);
  std::int64_t number = 0;
  if (!absl::SimpleAtoi(cell.to_string(), &number)) refuse_field(field, "an integer");
  return number;
}

std::string bytes_in(const Cell& field, BigtableEncoding encoding) {
  const Cell cell = unwrapped(field);
  if (!cell.has_value() || cell.type() == CellType::kBytes) return std::string(cell.stored());
  if (cell.type() != CellType::kText) refuse_field(field, "text");
  const Bytes text = cell.stored();
  std::string bytes;
  if (encoding == BigtableEncoding::kAvroJson || cell.name() == "bytes") {
    for (const char32_t code :
         boost::locale::conv::utf_to_utf<char32_t>(text.data(), text.data() + text.size())) {
      if (code > 0xFF) refuse_field(field, "bytes, with a character for each");
      bytes.push_back(static_cast<char>(code));
    }
  } else if (encoding == BigtableEncoding::kText) {
    bytes = text;
  } else if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) {
    throw BadRecord(fmt::format("field \"{}\" is not base64; check `encoding`", field.name()));
  }
  return bytes;
}

void append_optional(std::string& out, const std::optional<std::string>& bytes) {
  out.push_back(bytes ? 1 : 0);
  if (bytes) append_sized(out, *bytes);
}

std::optional<std::string> take_optional(StoredReader& reader) {
  if (reader.byte() == 0) return std::nullopt;
  return std::string(reader.sized());
}

}  // namespace

// Nothing orders the entries of one mutation. Programs delete and then set, so the set wins.
bool Mutation::supersedes(const Mutation& other) const {
  const bool covers = family == other.family && (!column || column == other.column) &&
                      from <= other.from && other.last <= last && (!value || other.value);
  return covers && std::tie(committed, tie_breaker, value) >=
                       std::tie(other.committed, other.tie_breaker, other.value);
}

void Mutation::append(std::string& out) const {
  for (const std::int64_t number : {committed, tie_breaker, from, last}) {
    append_varint(out, static_cast<std::uint64_t>(number));
  }
  append_sized(out, family);
  append_optional(out, column);
  append_optional(out, value);
}

Mutation Mutation::read(StoredReader& reader) {
  Mutation read;
  for (std::int64_t* number : {&read.committed, &read.tie_breaker, &read.from, &read.last}) {
    *number = static_cast<std::int64_t>(reader.varint());
  }
  read.family = reader.sized();
  read.column = take_optional(reader);
  read.value = take_optional(reader);
  return read;
}

BigtableEntry BigtableEntry::decode(Cells fields, BigtableEncoding encoding) {
  if (!is_entry(fields)) {
    throw BadRecord("it has no field \"modType\", so it is no entry of a Bigtable change stream");
  }
  for (const std::string_view required : {"rowKey", "commitTimestamp"}) {
    if (!fields[required].has_value()) refuse_field(fields[required], "given");
  }
  Mutation mutation{.committed = number_in(fields["commitTimestamp"]),
                    .tie_breaker = number_in(fields["tieBreaker"]),
                    .family = std::string(text_of(fields["columnFamily"]))};
  const std::string_view type = text_of(fields["modType"]);
  if (type == "SET_CELL") {
    mutation.column = bytes_in(fields["column"], encoding);
    mutation.from = mutation.last = number_in(fields["timestamp"]);
    mutation.value = bytes_in(fields["value"], encoding);
  } else if (type == "DELETE_CELLS") {
    mutation.column = bytes_in(fields["column"], encoding);
    mutation.from = number_in(fields["timestampFrom"]);
    if (const std::int64_t end = number_in(fields["timestampTo"]); end > 0) mutation.last = end - 1;
  } else if (type != "DELETE_FAMILY") {
    throw BadRecord(fmt::format(
        "the entry is of type \"{:.40}\"; Weir can apply SET_CELL, DELETE_CELLS and DELETE_FAMILY",
        type));
  }
  return {bytes_in(fields["rowKey"], encoding), std::move(mutation)};
}

}  // namespace weir::cdc
