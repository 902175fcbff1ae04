// Counts records by key. The keys come in a scattered order, and each comes once before any comes
// again, which is the worst case for a cache.
#include <algorithm>

#include <fmt/core.h>

#include <weir/table.h>

#include "bench/versus/job.h"

namespace weir::bench {
namespace {

std::string user_of(std::int64_t index, std::int64_t keys) {
  constexpr std::int64_t kStride = 7'368'787;  // A prime, so every key is reached.
  return fmt::format("user-{:08}", index * kStride % keys);
}

Job count_over(std::int64_t keys, Job job) {
  job.source = source_of({"visits"}, [keys](std::int64_t index) {
    return Event{"visits", user_of(index, keys),
                 fmt::format(R"({{"page":"/items/{}"}})", draw(index, 0, 100'000))};
  });
  job.topology = [](Builder& builder, const std::string& prefix, const std::string& output) {
    builder.stream(Topic<std::string, Bytes>{prefix + ".visits"}).count({"counts"}).to({output});
  };
  job.kind = Tally::Kind::kTable;
  job.model = [keys](std::int64_t events, Tally& tally) {
    for (std::int64_t first = 0; first < std::min(keys, events); ++first) {
      tally.add(user_of(first, keys), big_endian((events - first + keys - 1) / keys));
    }
  };
  return job;
}

}  // namespace

Job count() {
  return count_over(1'000'000, {.name = "count", .events = 4'000'000, .quick_events = 1'200'000});
}

Job count_large() {
  return count_over(20'000'000,
                    {.name = "count_large", .events = 24'000'000, .quick_events = 1'500'000});
}

}  // namespace weir::bench
