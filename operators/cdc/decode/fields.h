// Reading the fields of an envelope or a schema, with errors that name them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/cell.h>
#include <weir/result.h>

#include "operators/cdc/rows/stored.h"

namespace weir::cdc {

inline bool holds(const Cell& cell, CellType type) {
  return cell.has_value() && cell.type() == type;
}

[[noreturn]] inline void refuse_field(const Cell& field, std::string_view wanted) {
  std::string message = "field \"" + std::string(field.name()) + "\" should be ";
  message.append(wanted).append(" but is ");
  if (field.has_value()) {
    message.append("of type ").append(to_string(field.type()));
  } else {
    message.append(field.is_null() ? "null" : "missing");
  }
  throw BadRecord(message + "; check that no transform or converter alters it");
}

inline std::string_view text_of(const Cell& field) {
  if (!holds(field, CellType::kText)) refuse_field(field, "text");
  return field.stored();
}

inline std::string_view text_or_empty(const Cell& field) {
  return field.has_value() ? text_of(field) : std::string_view();
}

inline std::int64_t integer_of(const Cell& field) {
  if (!holds(field, CellType::kInteger)) refuse_field(field, "an integer");
  return integer_of(field.stored());
}

inline std::int64_t count_of(const Cell& field) {
  const std::int64_t count = integer_of(field);
  if (count < 0) refuse_field(field, "zero or more");
  return count;
}

/// None if the field is null or missing.
inline Cells members_of(const Cell& field) {
  if (field.has_value() && field.type() != CellType::kStruct) refuse_field(field, "an object");
  return RowAccess::cells(field.stored());
}

/// None if the field is null or missing.
inline Cells elements_of(const Cell& field) {
  if (field.has_value() && field.type() != CellType::kArray) refuse_field(field, "an array");
  return RowAccess::cells(field.stored());
}

}  // namespace weir::cdc
