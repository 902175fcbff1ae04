#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <weir/cell.h>

#include "operators/cdc/decode/shape.h"

namespace weir::cdc {

/// An Avro schema, and the reader of what was written with it. Immutable.
///
/// avro-c is not used here: it trusts the lengths and counts in a record, so six bytes can make
/// it allocate half a gigabyte, and deep nesting overflows its stack. It drops logical types too.
class AvroSchema {
 public:
  /// The last text is the schema, and those before it define the names that it refers to. Throws
  /// BadRecord.
  explicit AvroSchema(std::span<const std::string> texts);

  const Shape& shape() const { return shape_; }

  /// One datum in the binary encoding, as a view of `cells`. Throws BadRecord, also if the cells
  /// would pass `limit`: a null takes no bytes, so a short datum can claim any number of them.
  Cell read(Bytes body, std::size_t limit, std::string& cells) const;
  /// The same for the first of several, which is taken off `body`.
  Cell take(Bytes& body, std::size_t limit, std::string& cells) const;

  enum class Kind : std::uint8_t {
    kNull,
    kBoolean,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kFixed,
    kEnum,
    kArray,
    kMap,
    kUnion,
    kRecord
  };

  struct Node {
    Kind kind = Kind::kNull;
    std::size_t size = 0;              ///< Of a fixed.
    std::vector<std::size_t> parts{};  ///< The nodes of the fields, branches or elements.
    std::vector<std::string> names{};  ///< Of the fields or symbols.
    Shape meaning{};                   ///< With no members, because a node can contain itself.
  };

 private:
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
  Shape shape_;
};

}  // namespace weir::cdc
