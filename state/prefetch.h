#pragma once

namespace weir::state {

/// Visits each of a range of pointers to entries. Those lie all over the heap, so the processor is
/// asked for each a few visits before it is needed.
void for_each_prefetched(const auto& pointers, auto visit) {
  constexpr int kLead = 8;
  constexpr int kCacheLine = 64;
  auto ahead = pointers.begin();
  const auto fetch_next = [&] {
    if (ahead == pointers.end()) return;
    const auto* entry = reinterpret_cast<const char*>(*ahead++);
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + kCacheLine);
  };
  for (int lead = 0; lead < kLead; ++lead) fetch_next();
  for (auto* entry : pointers) {
    fetch_next();
    visit(entry);
  }
}

}  // namespace weir::state
