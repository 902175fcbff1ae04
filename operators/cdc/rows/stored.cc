#include "operators/cdc/rows/stored.h"

#include <cstring>

#include <fmt/core.h>

#include "operators/cdc/rows/iso8601.h"
#include "operators/cdc/rows/json_reader.h"

namespace weir::cdc {
namespace {

// A stored decimal begins with one of these, or with its scale plus kFirstScale.
constexpr std::array<std::string_view, 3> kSpecialDecimals = {"NaN", "Infinity", "-Infinity"};
constexpr std::uint64_t kFirstScale = kSpecialDecimals.size();

bool is_integer_image(Bytes stored) { return !stored.empty() && stored.size() <= 8; }

bool is_well_formed(CellType type, Bytes stored, int depth) {
  switch (type) {
    case CellType::kBool:
      return stored.size() == 1 && static_cast<std::uint8_t>(stored.front()) <= 1;
    case CellType::kDate:
      return is_integer_image(stored) && is_date(integer_of(stored));
    case CellType::kInteger:
    case CellType::kTime:
    case CellType::kDateTime:
    case CellType::kInstant:
    case CellType::kDuration:
      return is_integer_image(stored);
    case CellType::kFloat:
      return stored.size() == sizeof(float);
    case CellType::kDouble:
      return stored.size() == sizeof(double);
    case CellType::kDecimal:
      decimal_of(stored);
      return true;
    case CellType::kNumber:
      return is_json_number(stored);
    case CellType::kText:
    case CellType::kJson:
    case CellType::kUuid:
    case CellType::kBytes:
      return true;
    case CellType::kArray:
    case CellType::kStruct:
      check_cells(stored, depth + 1);
      return true;
    case CellType::kUnknown:
      break;
  }
  return false;
}

}  // namespace

void StoredReader::expect_version(std::uint8_t known) {
  // Versions stay below the printable characters, so that text is not taken for a newer format.
  constexpr std::uint8_t kHighestEver = 0x1F;
  const std::uint8_t version = byte();
  require(version != 0 && version <= kHighestEver);
  if (version > known) {
    throw Fatal(
        fmt::format("a stored {} has format version {}, and this build reads only up to {}; "
                    "run the newer Weir that wrote it",
                    what_, version, known));
  }
}

void StoredReader::refuse() const {
  throw BadRecord(fmt::format("the {} is cut short or damaged, or the bytes are not one", what_));
}

void check_cells(Bytes stored, int depth) {
  if (depth > Row::kMaxDepth) {
    throw BadRecord(fmt::format("the row nests more than {} levels deep", Row::kMaxDepth));
  }
  for (StoredReader reader(stored, "row"); !reader.at_end();) {
    reader.sized();
    const std::uint8_t tag = reader.byte();
    const auto type = static_cast<CellType>(tag & 0x3FU);
    const auto state = static_cast<CellState>(tag >> 6U);
    const Bytes value = reader.sized();
    reader.require(type <= CellType::kStruct && state != CellState::kAbsent);
    reader.require(state == CellState::kValue ? is_well_formed(type, value, depth) : value.empty());
  }
}

Decimal decimal_of(Bytes stored) {
  StoredReader reader(stored, "decimal");
  const std::uint64_t lead = reader.varint();
  if (lead < kFirstScale) return Decimal(kSpecialDecimals.at(lead));
  reader.require(lead - kFirstScale <= Decimal::kMaxScale);
  return Decimal::from_unscaled(reader.rest(), static_cast<std::int32_t>(lead - kFirstScale));
}

void CellWriter::put_float(std::string_view name, float value) {
  std::string buffer;
  put(name, CellType::kFloat, Codec<float>::encode(value, buffer));
}

void CellWriter::put_double(std::string_view name, double value) {
  std::string buffer;
  put(name, CellType::kDouble, Codec<double>::encode(value, buffer));
}

void CellWriter::put_decimal(std::string_view name, const Decimal& value) {
  std::string stored;
  if (value.is_finite()) {
    append_varint(stored, kFirstScale + static_cast<std::uint64_t>(value.scale()));
    stored.append(value.unscaled());
  } else {
    const auto* special = std::ranges::find(kSpecialDecimals, value.to_string());
    append_varint(stored, static_cast<std::uint64_t>(special - kSpecialDecimals.begin()));
  }
  put(name, CellType::kDecimal, stored);
}

// `open` left one byte for the size, so longer contents have to move up.
void CellWriter::close(std::size_t opened) {
  const std::size_t size = used_ - opened;
  if (const std::size_t extra = static_cast<std::size_t>(std::bit_width(size | 1U) - 1) / 7) {
    if (used_ + extra > out_.size()) grow(used_ + extra);
    std::memmove(out_.data() + opened + extra, out_.data() + opened, size);
    used_ += extra;
  }
  put_varint(out_.data() + opened - 1, size);
}

void CellWriter::grow(std::size_t least) {
  if (least > limit_) {
    throw BadRecord(
        fmt::format("the record unfolds to more than {} bytes; raise max_record_bytes", limit_));
  }
  out_.resize(std::min(2 * least + 64, limit_));
}

}  // namespace weir::cdc
