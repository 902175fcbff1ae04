// Sliding windows. The set of records in a window changes only where one enters or leaves, so each
// record marks two windows: one that ends at it, and one that starts just after it and exists only
// once it holds a later record. No record is stored. A new window copies the total of the one
// before it, and a window's time tells which record is its latest.
//
// Updates are forwarded in the order that Kafka Streams forwards them.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>

#include "operators/windows/aggregate.h"

namespace weir::detail {
namespace {

WindowTiming timing_of(const Sliding& shape) {
  return {.grace = shape.grace,
          .idle_timeout = shape.idle_timeout,
          .reach = kTick,
          .needed = 2 * bounded(shape.size)};
}

class SlidingAggregate final : public WindowAggregate {
 public:
  SlidingAggregate(Context& context, const WindowAggregation& how, const Sliding& shape)
      : WindowAggregate(context, how, timing_of(shape)), size_(shape.size) {}

 private:
  /// A window as it was before the record at hand.
  struct Before {
    explicit Before(const Entry& entry) : total(entry.value), latest(entry.time) {}

    std::string total;
    Timestamp latest;
  };

  bool add(Bytes key, const AnyRecord& record) override {
    taken_ = false;
    if (record.time + size_ <= horizon()) return false;
    if (record.time < kEpoch + size_) {
      add_near_epoch(key, record);
    } else {
      add_later(key, record);
    }
    return taken_;
  }

  void add_later(Bytes key, const AnyRecord& record) {
    const Timestamp time = record.time;
    std::optional<Before> last_holding;
    std::optional<Before> last_ended;
    std::optional<Timestamp> predecessor;
    bool has_own_window = false;
    bool is_repeat = false;
    entries().scan(key, {time - (2 * size_), time}, true, [&](const Entry& entry) {
      if (entry.window.end <= time) predecessor = entry.time;
      if (entry.window.end < time) {
        last_ended.emplace(entry);
        return false;
      }
      if (entry.window.end > time && !last_holding) last_holding.emplace(entry);
      has_own_window = entry.window.end == time;
      is_repeat = has_own_window && entry.time == time;
      fold_if_open(key, entry.window, entry, record);
      return !is_repeat;
    });
    if (is_repeat) return;

    if (predecessor && *predecessor + kTick + size_ >= time) open_after(key, *predecessor, record);
    if (!has_own_window && time > horizon()) {
      const Window own = starting(time - size_);
      if (last_ended && last_ended->latest >= own.start) {
        write(key, {own, folded(last_ended->total, record), time}, {}, record);
      } else {
        // If the predecessor has only just left, its window is this one, and already has the
        // record.
        const std::optional<Entry> same = entries().get(key, own);
        const std::optional<std::string> previous(same ? NullableBytes(same->value) : std::nullopt);
        write(key, {own, folded({}, record), time}, previous, record);
      }
      taken_ = true;
    }
    copy_later_records(key, last_holding, record);
  }

  // No window starts before the epoch, so these records share the first one.
  void add_near_epoch(Bytes key, const AnyRecord& record) {
    std::optional<Before> first;
    std::optional<Before> last_holding;
    entries().scan(key, {kEpoch, record.time}, false, [&](const Entry& entry) {
      (entry.window.start == kEpoch ? first : last_holding).emplace(entry);
      if (entry.window.start != kEpoch) fold_if_open(key, entry.window, entry, record);
      return true;
    });
    copy_later_records(key, last_holding ? last_holding : first, record);
    if (first && first->latest < record.time) open_after(key, first->latest, record);
    fold_if_open(key, starting(kEpoch), entries().get(key, starting(kEpoch)), record);
  }

  /// Makes the window after an earlier record, now that this one is the first in it.
  void open_after(Bytes key, Timestamp earlier, const AnyRecord& record) {
    const Window window = starting(earlier + kTick);
    if (!entries().get(key, window)) fold_if_open(key, window, std::nullopt, record);
  }

  /// Makes the window after this record, if it came out of order and so that one is not empty.
  void copy_later_records(Bytes key, const std::optional<Before>& holding,
                          const AnyRecord& record) {
    const Window window = starting(record.time + kTick);
    if (!holding || holding->latest <= record.time || entries().get(key, window)) return;
    write(key, {window, holding->total, holding->latest}, {}, record);
  }

  void fold_if_open(Bytes key, Window window, const std::optional<Entry>& old,
                    const AnyRecord& record) {
    if (window.end <= horizon()) return;
    fold(key, window, old, record);
    taken_ = true;
  }

  Window starting(Timestamp start) const { return {start, start + size_}; }

  Duration size_;
  bool taken_ = false;  // Of the record at hand.
};

}  // namespace

AnyTable aggregate_windows(const WindowAggregation& how, const Sliding& shape, Where at) {
  check_span(*how.graph, "the window's size", shape.size, Duration::zero(), at);
  const auto make = [shape](Context& context, const WindowAggregation& shared) {
    return std::make_unique<SlidingAggregate>(context, shared, shape);
  };
  WindowAggregation without_nulls = how;
  without_nulls.takes_nulls = false;
  return add_aggregate(std::move(without_nulls), timing_of(shape),
                       fmt::format("sliding windows of {} ms", shape.size.count()), make, at);
}

}  // namespace weir::detail
