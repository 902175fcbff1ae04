// Timers that belong to keys, and that commit and recover with the rest of a task's state.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/key_value_store.h>
#include <weir/processor.h>
#include <weir/store_spec.h>

namespace weir {
namespace detail {

const StoreLayout& timer_layout();

class Agenda;

/// A TimerStore on encoded keys. See docs/formats/stores.md.
class KeyTimers {
 public:
  KeyTimers(Context& context, std::string_view name, TimeDomain clock,
            std::function<void(Bytes key, Timestamp due)> on_due);

  void set(Bytes key, Timestamp due);
  void cancel(Bytes key);
  std::optional<Timestamp> due(Bytes key);

 private:
  Store* store_;
  std::shared_ptr<Agenda> agenda_;
};

}  // namespace detail

/// At most one timer for each key. Each fires exactly once, also across crashes, in the order of
/// the due times and then of the encoded keys. Any number may be due at once.
///
///     constexpr weir::TimerStore<std::string> kDeadlines{"deadlines"};
///
///     weir::TimerStore<std::string>::Handle deadlines_ =
///         store(kDeadlines, [this](const std::string& key, weir::Timestamp due) { ... });
template <class K>
struct TimerStore {
  using Key = K;
  using Value = std::int64_t;  ///< To a test or a query: when it is due, in Unix milliseconds.
  class Handle;

  std::string_view name;
  TimeDomain clock = TimeDomain::kStreamTime;
  bool queryable = false;

  operator StoreSpec() const {
    return StoreSpec::of<K, Value>(name, detail::timer_layout(), queryable);
  }
};

/// A member of the one processor that creates the store. `on_due` may use stores, forward and set
/// timers, as Operator::on_timer may.
template <class K>
class TimerStore<K>::Handle {
 public:
  Handle(Context& context, const TimerStore& declared,
         std::function<void(const K& key, Timestamp due)> on_due)
      : timers_(context, declared.name, declared.clock,
                [on_due = std::move(on_due)](Bytes key, Timestamp due) {
                  on_due(Codec<K>::decode(key), due);
                }) {}

  /// Replaces the key's timer, if it has one.
  void set(const K& key, Timestamp due) { timers_.set(detail::encode_into(key, buffer_), due); }
  void cancel(const K& key) { timers_.cancel(detail::encode_into(key, buffer_)); }
  std::optional<Timestamp> due(const K& key) {
    return timers_.due(detail::encode_into(key, buffer_));
  }

 private:
  detail::KeyTimers timers_;
  std::string buffer_;
};

}  // namespace weir
