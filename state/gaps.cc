#include "state/gaps.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

namespace weir::state {
namespace {

constexpr std::size_t kMaxGaps = 256;

/// Orders the ends of ranges, where none is the greatest.
bool ends_before(const std::optional<std::string>& a, const std::optional<std::string>& b) {
  return a && (!b || *a < *b);
}

}  // namespace

void Gaps::add(KeyRange stretch) {
  if (is_empty(stretch)) return;
  make_room();

  auto other = by_start_.upper_bound(stretch.from);
  if (other != by_start_.begin()) {
    const auto& until = std::prev(other)->second.until;
    if (!until || *until >= stretch.from) stretch.from = (--other)->first;
  }
  Gap gap{.until = std::move(stretch.until)};
  while (other != by_start_.end() && (!gap.until || other->first <= *gap.until)) {
    if (ends_before(gap.until, other->second.until)) gap.until = std::move(other->second.until);
    gap.used = gap.used || other->second.used;
    other = by_start_.erase(other);
  }
  by_start_.emplace_hint(other, std::move(stretch.from), std::move(gap));
}

std::optional<KeyRange> Gaps::skip(const KeyRange& range) {
  auto after = by_start_.end();
  if (!range.descending) {
    after = by_start_.upper_bound(range.from);
  } else if (range.until) {
    after = by_start_.lower_bound(*range.until);
  }
  if (after == by_start_.begin()) return std::nullopt;
  auto& [from, gap] = *std::prev(after);

  const bool inside = range.descending ? !ends_before(gap.until, range.until)
                                       : !gap.until || range.from < *gap.until;
  if (!inside) return std::nullopt;
  gap.used = true;
  if (range.descending) return KeyRange{.from = range.from, .until = from, .descending = true};
  if (gap.until) return KeyRange{.from = *gap.until, .until = range.until};
  return KeyRange{.until = ""};
}

void Gaps::exclude(std::span<const Bytes> keys) {
  Map rest;
  for (auto& [from, gap] : by_start_) {
    const auto first = std::lower_bound(keys.begin(), keys.end(), from);
    const auto end = gap.until ? std::lower_bound(first, keys.end(), *gap.until) : keys.end();
    if (first == end) {
      rest.emplace(from, std::move(gap));
      continue;
    }
    if (from < *first) rest.emplace(from, Gap{.until = std::string(*first), .used = gap.used});
    std::string after_last = std::string(*std::prev(end)) + '\0';
    if (!gap.until || after_last < *gap.until) rest.emplace(std::move(after_last), std::move(gap));
  }
  by_start_ = std::move(rest);
  make_room();
}

void Gaps::make_room() {
  while (by_start_.size() >= kMaxGaps) {
    std::erase_if(by_start_, [](const auto& entry) { return !entry.second.used; });
    for (auto& [from, gap] : by_start_) gap.used = false;
  }
}

}  // namespace weir::state
