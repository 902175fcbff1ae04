// The canonical key. Partitions and stores depend on these bytes, so they never change.
#include <fmt/core.h>

#include <weir/row.h>

#include "operators/cdc/rows/stored.h"

namespace weir {
namespace {

constexpr char kKeyVersion = 1;

enum class Tag : char {
  kEnd = 0,
  kNull = 1,
  kFalse = 2,
  kTrue = 3,
  kMinusInfinity = 4,
  kNumber = 5,
  kInfinity = 6,
  kNan = 7,
  kText = 8,
  kBytes = 9,
  kDate = 10,
  kTime = 11,
  kDateTime = 12,
  kInstant = 13,
  kDuration = 14,
  kArray = 15,
  kStruct = 16,
};

void append(std::string& out, Tag tag) { out += static_cast<char>(tag); }

// Two's complement images of one length sort rightly once the sign is settled, so sign and length
// lead: the longer, the further from the middle.
void append_integer(std::string& out, Bytes image) {
  constexpr std::size_t kLongestInOneByte = 126;
  const std::size_t flip = cdc::is_negative(image) ? ~std::size_t{0} : 0;
  if (image.size() <= kLongestInOneByte) {
    out += static_cast<char>((0x80U + image.size()) ^ flip);
  } else {
    out += static_cast<char>(0xFFU ^ flip);
    out += static_cast<char>((image.size() >> 8U) ^ flip);
    out += static_cast<char>(image.size() ^ flip);
  }
  out += image;
}

// The floor, then the digits of what is left.
void append_key_number(std::string& out, const Decimal& number) {
  if (number.is_nan()) return append(out, Tag::kNan);
  if (!number.is_finite()) {
    return append(out, number.sign() < 0 ? Tag::kMinusInfinity : Tag::kInfinity);
  }
  Decimal floor = number.rescaled(0, Rounding::kTowardZero);
  if (floor > number) floor -= 1;
  append(out, Tag::kNumber);
  append_integer(out, floor.unscaled());
  if (floor != number) {
    const std::string fraction = (number - floor).to_string();
    out.append(fraction, 2, fraction.find_last_not_of('0') - 1);
  }
  append(out, Tag::kEnd);
}

void append_string(std::string& out, Tag tag, Bytes bytes) {
  append(out, tag);
  for (const char byte : bytes) {
    out += byte;
    if (byte == '\0') out += '\xFF';
  }
  append(out, Tag::kEnd);
}

void append_count(std::string& out, Tag tag, const Cell& cell) {
  append(out, tag);
  append_integer(out, cell.stored());
}

void append_key_cell(std::string& out, const Cell& cell) {
  if (cell.is_null()) return append(out, Tag::kNull);
  if (cell.is_unchanged()) {
    throw BadRecord(
        fmt::format("column \"{}\" cannot be part of a key, since PostgreSQL left it "
                    "out as unchanged; make the table REPLICA IDENTITY FULL",
                    cell.name()));
  }
  switch (cell.type()) {
    case CellType::kBool:
      return append(out, cell.as<bool>() ? Tag::kTrue : Tag::kFalse);
    case CellType::kInteger:
      append_count(out, Tag::kNumber, cell);
      return append(out, Tag::kEnd);
    case CellType::kFloat:
    case CellType::kDouble:
      return append_key_number(out, Decimal(cell.to_string()));
    case CellType::kDecimal:
    case CellType::kNumber:
      return append_key_number(out, cell.as<Decimal>());
    case CellType::kBytes:
      return append_string(out, Tag::kBytes, cell.stored());
    case CellType::kDate:
      return append_count(out, Tag::kDate, cell);
    case CellType::kTime:
      return append_count(out, Tag::kTime, cell);
    case CellType::kDateTime:
      return append_count(out, Tag::kDateTime, cell);
    case CellType::kInstant:
      return append_count(out, Tag::kInstant, cell);
    case CellType::kDuration:
      return append_count(out, Tag::kDuration, cell);
    case CellType::kArray:
    case CellType::kStruct:
      append(out, cell.type() == CellType::kArray ? Tag::kArray : Tag::kStruct);
      for (const Cell& part : cell.cells()) {
        if (cell.type() == CellType::kStruct) append_string(out, Tag::kText, part.name());
        append_key_cell(out, part);
      }
      return append(out, Tag::kEnd);
    default:
      return append_string(out, Tag::kText, cell.stored());
  }
}

}  // namespace

void Row::append_key(std::string& out) const {
  out += kKeyVersion;
  for (const Cell& cell : *this) append_key_cell(out, cell);
}

std::string Row::to_key() const {
  std::string key;
  append_key(key);
  return key;
}

}  // namespace weir
