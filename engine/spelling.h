#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::engine {

/// How many characters must be inserted, deleted or replaced to make one of the other.
inline std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

/// The known word that was most likely meant: a close one, or else one that was cut short.
inline std::optional<std::string> likely_meant(std::string_view typed,
                                               const std::vector<std::string>& known) {
  constexpr std::size_t kLongest = 100;
  constexpr std::size_t kShortestStem = 4;
  if (known.empty() || typed.size() > kLongest) return std::nullopt;
  const auto distance = [&](const std::string& word) { return edit_distance(typed, word); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::clamp<std::size_t>(typed.size() / 3, 1, 3)) return nearest;
  const auto longer = std::ranges::find_if(known, [&](const std::string& word) {
    return std::min(typed.size(), word.size()) >= kShortestStem &&
           (word.starts_with(typed) || typed.starts_with(word));
  });
  if (longer == known.end()) return std::nullopt;
  return *longer;
}

}  // namespace weir::engine
