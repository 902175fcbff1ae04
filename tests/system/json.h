// Reads what the programs print, with none of Weir's own code.
#pragma once

#include <string>

#include <simdjson.h>

#include "tests/support/database.h"

namespace weir::live {

/// A JSON object's members, written as the database would print them.
inline SqlRow to_sql_row(simdjson::dom::element object) {
  SqlRow row;
  for (const auto [name, value] : simdjson::dom::object(object)) {
    row[std::string(name)] =
        value.is_string() ? std::string(std::string_view(value)) : simdjson::minify(value);
  }
  return row;
}

}  // namespace weir::live
