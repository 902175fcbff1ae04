// The records of a sink's topic. See docs/formats/exits.md.
#pragma once

#include <optional>
#include <string>

#include <weir/result.h>
#include <weir/types.h>

#include "operators/stores/keys.h"

namespace weir::exits {

/// The key of a record whose value is an encoded chunk, or a piece of one.
struct PieceKey {
  static constexpr char kVersion = 1;

  /// The transaction that was sent before this chunk's.
  std::optional<CommitNumber> previous{};
  /// Whether the next record goes on with the same chunk.
  bool continued = false;

  std::string encode() const {
    std::string bytes{kVersion, static_cast<char>(continued)};
    detail::append_sorted(bytes, previous.value_or(CommitNumber{-1}).value);
    return bytes;
  }

  static PieceKey decode(Bytes bytes) {
    if (!bytes.empty()) detail::take_version(bytes, kVersion);
    if (bytes.size() != 1 + detail::kSortedBytes) {
      throw Fatal("a sink's topic holds a record that Weir did not write; reset the application");
    }
    PieceKey key{.continued = bytes.front() != 0};
    bytes.remove_prefix(1);
    if (const std::int64_t commit = detail::take_sorted(bytes); commit >= 0) {
      key.previous = CommitNumber{commit};
    }
    return key;
  }
};

}  // namespace weir::exits
