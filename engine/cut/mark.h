#pragma once

#include <optional>
#include <string>

#include <weir/commit.h>

namespace weir::engine {

/// Never empty.
std::string encode_mark(const CommitMark& mark);
/// None if the bytes are empty or damaged.
std::optional<CommitMark> decode_mark(Bytes bytes);

}  // namespace weir::engine
