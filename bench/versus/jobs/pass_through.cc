// Copies records of 100 bytes: what the runtime costs over its Kafka client.
#include <fmt/core.h>

#include "bench/versus/job.h"

namespace weir::bench {
namespace {

Event confirmation(std::int64_t index) {
  const std::string user = fmt::format("user-{:06}", draw(index, 0, 1'000'000));
  return {"records", user,
          fmt::format(
              R"({{"id":"{:010}","user":"{}","cents":{},"status":"confirmed","trace":"{:014x}"}})",
              index, user, 10'000 + draw(index, 1, 90'000), draw(index, 2, 1LL << 56U))};
}

}  // namespace

Job pass_through() {
  return {.name = "pass_through",
          .events = 8'000'000,
          .quick_events = 3'000'000,
          .source = source_of({"records"}, confirmation),
          .topology =
              [](Builder& builder, const std::string& prefix, const std::string& output) {
                builder.stream(Topic<Bytes, Bytes>{prefix + ".records"}).to({output});
              },
          .model =
              [](std::int64_t events, Tally& tally) {
                for (std::int64_t index = 0; index < events; ++index) {
                  const Event event = confirmation(index);
                  tally.add(event.key, event.value);
                }
              }};
}

}  // namespace weir::bench
