// Windows of one size that start at regular times. Tumbling ones advance by their size.

#include <algorithm>
#include <cstdint>
#include <memory>

#include <fmt/core.h>

#include "operators/windows/aggregate.h"

namespace weir::detail {
namespace {

// A record is added to all its windows in one call.
constexpr std::int64_t kMostWindowsPerRecord = 10'000;

WindowTiming timing_of(const Hopping& shape) { return {shape.grace, shape.idle_timeout}; }

class HoppingAggregate final : public WindowAggregate {
 public:
  HoppingAggregate(Context& context, const WindowAggregation& how, const Hopping& shape)
      : WindowAggregate(context, how, timing_of(shape)),
        shape_(shape),
        first_start_(last_start_by(kEpoch)) {}

 private:
  bool add(Bytes key, const AnyRecord& record) override {
    const Timestamp must_end_after = std::max(record.time, horizon());
    const Timestamp first =
        std::max(first_start_, last_start_by(must_end_after - shape_.size) + shape_.advance);
    for (Timestamp start = first; start <= record.time; start += shape_.advance) {
      const Window window{start, start + shape_.size};
      fold(key, window, entries().get(key, window), record);
    }
    return first <= record.time;
  }

  Timestamp last_start_by(Timestamp time) const {
    const Duration past = (time - shape_.offset).time_since_epoch() % shape_.advance;
    return time - (past < Duration::zero() ? past + shape_.advance : past);
  }

  Hopping shape_;
  Timestamp first_start_;  // No window before the one that holds the epoch is made.
};

AnyTable add_hopping(const WindowAggregation& how, const Hopping& shape, Where at) {
  check_span(*how.graph, "the window's size", shape.size, kTick, at);
  check_span(*how.graph, "offset", shape.offset, -kLongestSpan, at);
  const auto make = [shape](Context& context, const WindowAggregation& shared) {
    return std::make_unique<HoppingAggregate>(context, shared, shape);
  };
  return add_aggregate(how, timing_of(shape),
                       fmt::format("windows of {} ms, every {} ms from {}", shape.size.count(),
                                   shape.advance.count(), shape.offset.count()),
                       make, at);
}

}  // namespace

AnyTable aggregate_windows(const WindowAggregation& how, const Hopping& shape, Where at) {
  if (shape.advance < kTick || shape.advance > shape.size) {
    how.graph->report(fmt::format("advance is {} ms; make it from 1 ms to the window's size",
                                  shape.advance.count()),
                      at);
  } else if (shape.size / shape.advance > kMostWindowsPerRecord) {
    how.graph->report(
        fmt::format("each record would be in {} windows, and {} is the most; raise advance",
                    shape.size / shape.advance, kMostWindowsPerRecord),
        at);
  }
  return add_hopping(how, shape, at);
}

AnyTable aggregate_windows(const WindowAggregation& how, const Tumbling& shape, Where at) {
  return add_hopping(how, {shape.size, shape.size, shape.grace, shape.offset, shape.idle_timeout},
                     at);
}

}  // namespace weir::detail
