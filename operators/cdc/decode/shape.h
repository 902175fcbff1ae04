// What a schema, or the user's declaration, says about a value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/cell.h>
#include <weir/result.h>

namespace weir::cdc {

enum class TimeUnit : std::uint8_t { kUnstated, kMillis, kMicros, kNanos };

/// How bytes are spelled when they arrive as text.
enum class Spelling : std::uint8_t { kBase64, kBase64Url, kHex };

struct Shape {
  std::string name{};
  /// What the value is to become. kUnknown leaves it as it arrived.
  CellType type = CellType::kUnknown;
  TimeUnit unit = TimeUnit::kUnstated;
  Spelling spelling = Spelling::kBase64;
  /// Of a decimal that arrives as the bytes of its unscaled integer.
  std::optional<std::int32_t> scale{};
  /// A struct's members. An array or a map has one, which stands for all.
  std::vector<Shape> members{};
  bool is_map = false;

  /// The member of that name, or a shape that says nothing.
  const Shape& member(std::string_view wanted) const;
  /// `member` needs this once a struct has all its members.
  void sort_members();
};

/// The shape that says nothing.
const Shape& any_shape();

/// From the JSON form of a Kafka Connect schema. Throws BadRecord.
Shape connect_shape(const Cell& schema);

/// Gives `shape` the meaning of a Connect logical type, if Weir knows it. Throws BadRecord.
void apply_logical_type(Shape& shape, std::string_view name, const Cell& parameters);

/// From an entry of TableOptions::column_types.
Result<Shape> declared_shape(std::string_view declaration);

}  // namespace weir::cdc
