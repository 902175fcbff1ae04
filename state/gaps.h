#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <weir/store.h>
#include <weir/types.h>

namespace weir::state {

inline bool is_empty(const KeyRange& range) { return range.until && *range.until <= range.from; }

/// Stretches of keys that a scan was slow to cross and found nothing in. A store used as a queue
/// has one at its head, and without this memory every scan would step over all that was ever
/// erased there. Only a few are kept: forgetting one costs time, never correctness.
class Gaps {
 public:
  void add(KeyRange stretch);
  /// If `range` sets out inside a gap: the part of it beyond that gap, which may be empty.
  std::optional<KeyRange> skip(const KeyRange& range);

  /// Takes out keys that have come to exist, given in order. Only the two ends of a gap are kept,
  /// so the number of gaps does not grow with the number of keys.
  void exclude(std::span<const Bytes> keys);

  bool empty() const { return by_start_.empty(); }
  void clear() { by_start_.clear(); }

 private:
  struct Gap {
    std::optional<std::string> until;
    bool used = false;  ///< Since the last time that room was made.
  };
  using Map = std::map<std::string, Gap, std::less<>>;

  void make_room();

  Map by_start_;  ///< No two overlap or touch.
};

}  // namespace weir::state
