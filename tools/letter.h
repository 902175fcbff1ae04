// The two kinds of record on a dead-letter topic. See docs/formats/dead-letters.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weir/record.h>
#include <weir/types.h>

namespace weir::tools {

enum class Fate : std::uint8_t { kWaiting, kReplayed, kDiscarded };

std::string_view to_string(Fate fate);

/// A view of a dead letter.
struct Letter {
  /// Where the letter itself is: "topic/partition/offset".
  std::string id{};
  /// As it was before it became a letter.
  RawRecord record{};
  std::string_view kind{};
  std::string_view reason{};
  std::string_view step{};
  std::string_view app_id{};
  std::optional<Origin> origin{};
  Fate fate = Fate::kWaiting;

  /// None if the record is no letter. Throws Fatal if a newer Weir wrote it.
  static std::optional<Letter> read(const Origin& place, const RawRecord& record);
};

/// Says what has become of the letter whose id is its key. The latest counts.
struct Receipt {
  std::string_view letter_id{};
  Fate fate = Fate::kReplayed;

  /// A view that lasts as long as `letter_id`.
  RawRecord to_record(Timestamp now) const;
  /// None if the record is no receipt. Throws Fatal if a newer Weir wrote it.
  static std::optional<Receipt> read(const RawRecord& record);
};

}  // namespace weir::tools
