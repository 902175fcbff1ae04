// Holds each key's latest update in a store until its time has come. A key waits under the end of
// its window, or else under the time of its first update, and keys leave in that order.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <weir/suppress.h>

#include "operators/stores/idle_watch.h"
#include "operators/stores/keys.h"
#include "operators/stores/time_index.h"
#include "operators/windows/bounds.h"
#include "operators/windows/notes.h"
#include "operators/windows/packing.h"

namespace weir::detail {
namespace {

constexpr char kHeldTag = 'h';
constexpr char kWaitingTag = 'o';
constexpr Port kIdleInput{1};

struct Suppression {
  std::string store;
  Duration wait{};
  Duration idle_timeout{};
  bool by_window = false;
};

std::string held_key(Bytes key) { return std::string(1, kHeldTag).append(key); }

class Suppress final : public Operator {
 public:
  Suppress(Context& context, Suppression how)
      : context_(context),
        how_(std::move(how)),
        store_(context.store(how_.store)),
        idle_(context, how_.idle_timeout) {}

  void process(const AnyRecord& erased, Port input) override {
    Progress progress = notes_.load();
    if (input == kIdleInput) {
      progress.horizon = std::max(progress.horizon, erased.time);
    } else {
      check_record_time(erased.time);
      idle_.hear();
      const auto update = assume_types<Bytes, TableUpdate>(erased);
      const RawRecord record{*update.key, update.value->value, update.time, update.headers};
      if (progress.is_busy()) {
        progress.inbox.push(store_, pack(record, update.value->previous));
      } else {
        hold(record, update.value->previous, progress);
      }
    }
    notes_.save(progress);
    if (progress.is_busy()) context_.request_resume();
  }

  // Updates leave only from here, so that a failure downstream is blamed on the right one.
  void resume() override {
    Progress progress = notes_.load();
    if (progress.first <= progress.horizon) {
      const auto take = [&](Timestamp /*since*/, Bytes key) { release(key); };
      progress.first = waiting_.take_some(progress.horizon, take).value_or(kFarAhead);
    } else if (!progress.inbox.empty()) {
      const Unpacked next = progress.inbox.front(store_);
      progress.inbox.pop(store_);
      hold(next.record(), next.attachment(), progress);
    } else if (const auto time = idle_.advance([&] { return deadlines(); })) {
      progress.horizon = *time - how_.wait;
    } else {
      return;
    }
    notes_.save(progress);
    context_.request_resume();
  }

 private:
  struct Progress {
    Timestamp horizon = kLongAgo;  ///< Keys that wait under this time or an earlier one are due.
    Timestamp first = kFarAhead;   ///< The earliest that any waits under.
    Inbox inbox{};

    bool is_busy() const { return first <= horizon || !inbox.empty(); }
  };

  void hold(const RawRecord& update, NullableBytes previous, Progress& progress) {
    progress.horizon = std::max(progress.horizon, update.time - how_.wait);
    const Bytes key = *update.key;
    const std::string stored_key = held_key(key);
    const RawRecord keyless{{}, update.value, update.time, update.headers};
    if (const NullableBytes held = store_.get(stored_key)) {
      return store_.put(stored_key, pack(keyless, Unpacked(*held).attachment()));
    }
    const Timestamp since =
        how_.by_window ? Codec<Windowed<Bytes>>::decode(key).window.end : update.time;
    store_.put(stored_key, pack(keyless, previous));
    waiting_.add(since, key);
    progress.first = std::min(progress.first, since);
  }

  void release(Bytes key) {
    const std::string stored_key = held_key(key);
    const Unpacked held(store_.get(stored_key).value());
    store_.erase(stored_key);
    const RawRecord& update = held.record();
    if (how_.by_window && !update.value) return;  // Nobody has seen the window that it deletes.
    forward_update(context_, key, {update.value, held.attachment()}, update.time,
                   {.headers = update.headers});
  }

  std::optional<Deadlines> deadlines() {
    const std::optional<Timestamp> first = waiting_.first();
    if (!first) return std::nullopt;
    return Deadlines{*first + how_.wait, waiting_.last().value() + how_.wait};
  }

  Context& context_;
  Suppression how_;
  Store& store_;
  TimeIndex waiting_{store_, kWaitingTag};
  Notes<Progress> notes_{store_};
  IdleWatch idle_;
};

/// A row whose update is held is still what it was before.
class SuppressedReader final : public TableReader {
 public:
  SuppressedReader(Store& store, std::unique_ptr<TableReader> source)
      : store_(store), source_(std::move(source)) {}

  std::optional<Row> find(Bytes key, std::optional<Timestamp> time) override {
    const NullableBytes held = store_.get(held_key(key));
    if (!held) return source_->find(key, time);
    const NullableBytes previous = held_.emplace(*held).attachment();
    if (!previous) return std::nullopt;
    return Row{*previous, kEpoch};
  }

 private:
  Store& store_;
  std::unique_ptr<TableReader> source_;
  std::optional<Unpacked> held_;
};

AnyTable add_suppress(const AnyTable& table, const Suppression& how, Where at) {
  StoreSpec store(how.store);
  store.shape = how.by_window ? "updates held by window" : "updates held by time";
  OperatorSpec spec{
      .label = "suppress " + how.store,
      .inputs = {table.edge},
      .make = [how](Context& context) { return std::make_unique<Suppress>(context, how); },
      .stores = {store},
      .forgetful = true,
      .groups_by_key = true};
  if (how.by_window && table.closing) spec.inputs.push_back(table.closing->idle_clock);

  AnyTable result{.graph = table.graph,
                  .edge = table.graph->add(forwarding_updates(std::move(spec)), at),
                  .stores = table.stores};
  result.stores.push_back(how.store);
  if (table.open) {
    result.open = [name = how.store, open = table.open](Context& context) {
      return std::make_unique<SuppressedReader>(context.store(name), open(context));
    };
  }
  return result;
}

}  // namespace

AnyTable suppress(std::string_view name, const AnyTable& table, UntilWindowCloses /*rule*/,
                  Where at) {
  if (!table.closing) {
    table.graph->report(
        "UntilWindowCloses is for a windowed aggregate, with only filter() and map() after it; "
        "for any other table use UntilTimeLimit",
        at);
  }
  const Duration wait = table.closing ? table.closing->after_end : Duration::zero();
  return add_suppress(table, {.store = std::string(name), .wait = wait, .by_window = true}, at);
}

AnyTable suppress(std::string_view name, const AnyTable& table, const UntilTimeLimit& rule,
                  Where at) {
  check_span(*table.graph, "limit", rule.limit, Duration::zero(), at);
  check_span(*table.graph, "idle_timeout", rule.idle_timeout, Duration::zero(), at);
  if (table.history) {
    table.graph->report(
        "suppress() would leave holes in a versioned table's history; materialize() it in a "
        "KeyValueStore first",
        at);
  }
  return add_suppress(table, {std::string(name), rule.limit, rule.idle_timeout}, at);
}

}  // namespace weir::detail
