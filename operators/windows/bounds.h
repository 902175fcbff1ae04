// Bounds on times and spans, within which no sum of a few of them can overflow.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>

#include <weir/graph.h>
#include <weir/result.h>
#include <weir/types.h>

namespace weir::detail {

constexpr Duration kTick{1};
constexpr Duration kLongestSpan = std::chrono::days(365'000);
constexpr Timestamp kEpoch{};
constexpr Timestamp kLatestTime{Duration::max() / 4};
/// Before and after every record, by more than any span.
constexpr Timestamp kLongAgo{Duration::min() / 2};
constexpr Timestamp kFarAhead{Duration::max() / 2};

inline void check_record_time(Timestamp time) {
  if (time >= kEpoch && time <= kLatestTime) return;
  throw BadRecord("its time, " + std::to_string(time.time_since_epoch().count()) +
                  ", is not one that a window can hold; give the stream a time of milliseconds "
                  "since 1970");
}

/// The graph goes on being built after an option is reported, so its sums need this.
constexpr Duration bounded(Duration span) { return std::clamp(span, -kLongestSpan, kLongestSpan); }

/// Reports an option that is out of range.
inline void check_span(Graph& graph, std::string_view option, Duration span, Duration least,
                       Where at) {
  if (span >= least && span <= kLongestSpan) return;
  graph.report(std::string(option) + " is " + std::to_string(span.count()) + " ms; make it from " +
                   std::to_string(least.count()) + " ms to 1,000 years",
               at);
}

}  // namespace weir::detail
