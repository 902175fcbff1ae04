#include "bench/versus/tally.h"

#include <absl/hash/hash.h>
#include <fmt/core.h>

namespace weir::bench {

void Tally::add(Bytes key, NullableBytes value) {
  std::size_t hash = absl::HashOf(key, value);
  if (kind_ == Kind::kTable) {
    if (!value) hash = 0;
    const std::size_t replaced = std::exchange(last_[absl::HashOf(key)], hash);
    sum_ -= replaced;
    if (replaced != 0) --results_;
  }
  sum_ += hash;
  if (hash != 0) ++results_;
}

std::string Tally::summary() const {
  return fmt::format("{} results, which hash to {:016x}", results_, sum_);
}

}  // namespace weir::bench
