// Listing, replaying and discarding the letters of a dead-letter topic.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/detail/function_ref.h>

#include "engine/log/log.h"
#include "tools/letter.h"

namespace weir::tools {

/// The dead-letter topics that Weir has made for an application: its own, and its effects'.
std::vector<TopicInfo> letter_topics_of(std::string_view app_id, std::span<const TopicInfo> all);

/// Visits each letter that the topic holds at this moment, with its fate.
log::Outcome<> read_letters(log::Log& log, const TopicInfo& topic,
                            detail::FunctionRef<log::Outcome<>(const Letter&)> visit);

struct Settlement {
  Fate fate = Fate::kReplayed;
  /// Whether to take letters that have been replayed or discarded before.
  bool again = false;
  /// If not empty, letters are replayed to this topic, and not to where they were read.
  std::string to{};
};

/// What came of one letter.
struct Verdict {
  std::string id{};
  /// The letter's fate now. If it is still waiting, `detail` says why.
  Fate fate = Fate::kWaiting;
  bool changed = false;
  std::string detail{};
};

/// Gives the chosen letters their fate. A replayed record and its receipt commit in one
/// transaction, and a second run fences the first, so however a run ends, the next does exactly
/// what is left. A letter is reported once that has committed.
log::Outcome<> settle_letters(log::Log& log, const TopicInfo& topic, const Settlement& settlement,
                              detail::FunctionRef<bool(const Letter&)> chosen,
                              detail::FunctionRef<void(const Verdict&)> report);

}  // namespace weir::tools
