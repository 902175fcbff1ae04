#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <boost/endian/conversion.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "state/by_key.h"

namespace weir::state {

/// Sorts entries by eight bytes of their keys at a time. Those lie beside the pointers, so an entry
/// is fetched from memory once for each word that matters, and not once for each comparison.
template <class Entry>
class KeySort {
 public:
  static void sort(std::span<const Entry*> entries) {
    std::vector<Item> items(entries.size());
    std::ranges::transform(entries, items.begin(), [](const Entry* entry) { return Item{entry}; });
    sort_from(0, items);
    std::ranges::transform(items, entries.begin(), &Item::entry);
  }

 private:
  struct Item {
    const Entry* entry;
    std::uint64_t word = 0;
  };

  static constexpr std::size_t kFewItems = 8;
  static constexpr std::size_t kDeepestOffset = 64;

  /// Past its end, a key counts as zeros.
  static std::uint64_t word_at(std::size_t offset, Bytes key) {
    std::uint64_t word = 0;
    if (offset < key.size()) key.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
    return boost::endian::big_to_native(word);
  }

  /// The items' words before `offset` are equal.
  static void sort_from(std::size_t offset, std::span<Item> items) {
    if (items.size() <= kFewItems || offset == kDeepestOffset) {
      std::ranges::sort(items, ByKey::Less{}, &Item::entry);
      return;
    }
    for (Item& item : items) item.word = word_at(offset, ByKey::key_of(item.entry));
    boost::sort::pdqsort_branchless(items.begin(), items.end(),
                                    [](const Item& a, const Item& b) { return a.word < b.word; });
    for (auto tie = items.begin(); tie != items.end();) {
      const auto past =
          std::find_if(tie, items.end(), [&](const Item& item) { return item.word != tie->word; });
      if (past - tie > 1) sort_from(offset + sizeof(std::uint64_t), {tie, past});
      tie = past;
    }
  }
};

}  // namespace weir::state
