// Cells and names as PostgreSQL reads them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weir/cell.h>

#include "operators/postgres/table.h"

namespace weir::postgres {

/// Throws BadRecord for a name that PostgreSQL would cut short or cannot hold.
std::string quote_name(std::string_view name);

/// The cell in the text form of the column's type, or none for a null. Throws BadRecord if the
/// server would misread it.
std::optional<std::string> to_text(const Cell& cell, const TargetColumn& column);

/// A type that takes any value of the cell's. None if a cell with no value does not tell.
std::optional<std::string> type_for(const Cell& cell);

/// Appends one field of COPY's text format.
void append_copy_field(std::string& out, const std::optional<std::string>& text);

}  // namespace weir::postgres
