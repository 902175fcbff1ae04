#pragma once

#include <string>
#include <string_view>

namespace weir::cdc {

/// Appends UTF-8 text, quoted and escaped.
void append_json_string(std::string& out, std::string_view text);

}  // namespace weir::cdc
