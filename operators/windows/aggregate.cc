#include "operators/windows/aggregate.h"

#include <algorithm>
#include <utility>

#include <weir/detail/steps.h>

#include "operators/stores/keys.h"

namespace weir::detail {
namespace {

StoreKind kind_of(const StoreSpec& store) { return store.layout->kind(); }

class WindowReader final : public TableReader {
 public:
  WindowReader(Store& store, StoreKind kind) : entries_(store, kind) {}

  std::optional<Row> find(Bytes key, std::optional<Timestamp> /*time*/) override {
    const auto windowed = Codec<Windowed<Bytes>>::decode(key);
    const auto entry = entries_.get(windowed.key, windowed.window);
    if (!entry) return std::nullopt;
    return Row{entry->value, entry->time};
  }

 private:
  WindowEntries entries_;
};

}  // namespace

WindowAggregate::WindowAggregate(Context& context, const WindowAggregation& how,
                                 const WindowTiming& timing)
    : context_(context),
      how_(how),
      open_after_end_(timing.open_after_end()),
      kept_after_close_(std::max(timing.needed, how.retention - open_after_end_)),
      store_(context.store(how.store.name)),
      entries_(store_, kind_of(how.store)),
      idle_(context, timing.idle_timeout) {}

void WindowAggregate::process(const AnyRecord& record, Port /*input*/) {
  const NullableBytes key = how_.encode_key(record.key, key_buffer_);
  if (!key) return context_.count_drop("null key");
  if (record.value == nullptr && !how_.takes_nulls) return context_.count_drop("null value");
  check_record_time(record.time);

  idle_.hear();
  horizon_ = std::max(notes_.load().horizon, record.time - open_after_end_);
  notes_.save({horizon_});
  if (!add(*key, record)) {
    context_.count_drop("late");
    context_.forward(record, kLatePort);
  }
  if (std::min(first_open_, first_expiring_ + kept_after_close_) <= horizon_) {
    context_.request_resume();
  }
}

Bytes WindowAggregate::folded(NullableBytes total, const AnyRecord& record) {
  return how_.add(total, record, total_buffer_).value();
}

void WindowAggregate::fold(Bytes key, Window window, const std::optional<Entry>& old,
                           const AnyRecord& record) {
  if (!old) return write(key, {window, folded({}, record), record.time}, {}, record);
  const Bytes previous = previous_buffer_.assign(old->value);
  write(key, {window, folded(previous, record), std::max(old->time, record.time)}, previous,
        record);
}

void WindowAggregate::write(Bytes key, const Entry& entry, NullableBytes previous,
                            const AnyRecord& cause) {
  entries_.put(key, entry);
  if (!previous) {
    open_.add(entry.window.end, entries_.item_for(key, entry.window));
    first_open_ = std::min(first_open_, entry.window.end);
  }
  forward_update(context_, windowed(key, entry.window), {entry.value, previous}, entry.time, cause);
}

void WindowAggregate::remove(Bytes key, const Entry& entry, const AnyRecord& cause) {
  entries_.erase(key, entry.window);
  open_.remove(entry.window.end, entries_.item_for(key, entry.window));
  forward_update(context_, windowed(key, entry.window), {{}, entry.value}, entry.time, cause);
}

void WindowAggregate::resume() {
  horizon_ = notes_.load().horizon;
  if (first_open_ <= horizon_) {
    const auto take = [&](Timestamp end, Bytes item) {
      const auto [key, window] = WindowEntries::parse_item(end, item);
      close(key, window);
    };
    first_open_ = open_.take_some(horizon_, take).value_or(kFarAhead);
  } else if (first_expiring_ + kept_after_close_ <= horizon_) {
    const auto take = [&](Timestamp end, Bytes item) {
      const auto [key, window] = WindowEntries::parse_item(end, item);
      entries_.erase(key, window);
    };
    first_expiring_ = expiring_.take_some(horizon_ - kept_after_close_, take).value_or(kFarAhead);
  } else if (const auto time = idle_.advance([&] { return deadlines(); })) {
    notes_.save({*time - open_after_end_});
    context_.forward({.time = *time - open_after_end_}, kIdlePort);
  } else {
    return;
  }
  context_.request_resume();
}

void WindowAggregate::close(Bytes key, Window window) {
  const std::optional<Entry> entry = entries_.get(key, window);
  if (!entry) return;  // A processor that shares the store has erased it.
  const Bytes total = total_buffer_.assign(entry->value);
  if (window.end + kept_after_close_ <= horizon_) {
    entries_.erase(key, window);
  } else {
    expiring_.add(window.end, entries_.item_for(key, window));
    first_expiring_ = std::min(first_expiring_, window.end);
  }
  const Bytes windowed_key = windowed(key, window);
  context_.forward({&windowed_key, &total, entry->time}, kClosedPort);
}

std::optional<Deadlines> WindowAggregate::deadlines() {
  const std::optional<Timestamp> first = open_.first();
  if (!first) return std::nullopt;
  return Deadlines{*first + open_after_end_, open_.last().value() + open_after_end_};
}

Bytes WindowAggregate::windowed(Bytes key, Window window) {
  return encode_into(Windowed<Bytes>{key, window}, windowed_buffer_);
}

AnyTable add_aggregate(WindowAggregation how, const WindowTiming& timing, std::string shape,
                       MakeAggregate make, Where at) {
  Graph& graph = *how.graph;
  check_span(graph, "grace", timing.grace, Duration::zero(), at);
  check_span(graph, "idle_timeout", timing.idle_timeout, Duration::zero(), at);
  check_span(graph, "the store's retention", how.retention, Duration::zero(), at);
  how.store.shape = std::move(shape);
  how.store.keyed_by_record = true;

  const auto shared = std::make_shared<const WindowAggregation>(std::move(how));
  const StoreSpec& store = shared->store;
  const Edge edge =
      graph.add(OperatorSpec{.label = std::string(shared->verb) + " " + store.name,
                             .inputs = {shared->input},
                             .make = [shared, make = std::move(make)](
                                         Context& context) { return make(context, *shared); },
                             .stores = {store},
                             .forgetful = true,
                             .groups_by_key = true,
                             .encode_key = encoder_of<Bytes>(),
                             .encode_value = encoder_of<Bytes>()},
                at);
  const auto open = [shared](Context& context) {
    return std::make_unique<WindowReader>(context.store(shared->store.name),
                                          kind_of(shared->store));
  };
  return {.graph = &graph,
          .edge = edge,
          .open = open,
          .stores = {store.name},
          .closing = Closing{timing.open_after_end(), {edge.node, kIdlePort}}};
}

}  // namespace weir::detail
