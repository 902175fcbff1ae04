// Sessions: a record joins the open sessions within the gap of it into one.

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "operators/windows/aggregate.h"

namespace weir::detail {
namespace {

WindowTiming timing_of(const Session& shape) {
  return {.grace = shape.grace,
          .idle_timeout = shape.idle_timeout,
          .reach = bounded(shape.gap) + kTick};
}

class SessionAggregate final : public WindowAggregate {
 public:
  SessionAggregate(Context& context, const WindowAggregation& how, const Session& shape)
      : WindowAggregate(context, how, timing_of(shape)), gap_(shape.gap) {}

 private:
  struct Neighbour {
    Window window;
    std::string total;
  };

  bool add(Bytes key, const AnyRecord& record) override {
    find_neighbours(key, record.time);
    Window window{record.time, record.time};
    for (const Neighbour& each : neighbours_) {
      window = {std::min(window.start, each.window.start), std::max(window.end, each.window.end)};
    }
    if (window.end <= horizon()) return false;

    const NullableBytes merged = merged_total();
    const bool keeps_its_key = window.start == window.end;
    if (!keeps_its_key) {
      for (const auto& [old, total] : neighbours_) remove(key, {old, total, old.end}, record);
    }
    write(key, {window, folded(merged, record), window.end}, keeps_its_key ? merged : std::nullopt,
          record);
    return true;
  }

  // Open sessions are more than the gap apart, so their starts are in order too.
  void find_neighbours(Bytes key, Timestamp time) {
    neighbours_.clear();
    const Window ends{std::max(time - gap_, horizon() + kTick), kFarAhead};
    entries().scan(key, ends, false, [&](const Entry& entry) {
      if (entry.window.start > time + gap_) return false;
      neighbours_.push_back({entry.window, std::string(entry.value)});
      return true;
    });
  }

  NullableBytes merged_total() {
    NullableBytes total;
    for (const Neighbour& each : neighbours_) {
      std::string buffer;
      total = total ? merged_.assign(how().merge(*total, each.total, buffer)) : each.total;
    }
    return total;
  }

  Duration gap_;
  std::vector<Neighbour> neighbours_;
  std::string merged_;
};

}  // namespace

AnyTable aggregate_windows(const WindowAggregation& how, const Session& shape, Where at) {
  check_span(*how.graph, "gap", shape.gap, kTick, at);
  const auto make = [shape](Context& context, const WindowAggregation& shared) {
    return std::make_unique<SessionAggregate>(context, shared, shape);
  };
  return add_aggregate(how, timing_of(shape),
                       fmt::format("sessions with a gap of {} ms", shape.gap.count()), make, at);
}

}  // namespace weir::detail
