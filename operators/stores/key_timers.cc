#include <memory>
#include <string>
#include <utility>

#include <weir/timer_store.h>

#include "operators/stores/agenda.h"
#include "operators/stores/keys.h"

namespace weir::detail {
namespace {

constexpr char kTimerTag = 't';
constexpr char kDueTag = 'e';
constexpr char kTimerVersion = 1;

std::string timer_key(Bytes key) { return std::string(1, kTimerTag).append(key); }

Timestamp parse_due(Bytes value) {
  take_version(value, kTimerVersion);
  return take_time(value);
}

class TimerLayout final : public StoreLayout {
 public:
  StoreKind kind() const override { return StoreKind::kTimers; }

  void read(StoreReader& store, const StoreSelection& selection, Visitor visit) const override {
    std::string buffer;
    const KeyRange range = after_cursor(tagged(kTimerTag, selection.keys), selection.after);
    store.scan(range, [&](Bytes key, Bytes value) {
      const Timestamp due = parse_due(value);
      const std::int64_t milliseconds = due.time_since_epoch().count();
      return visit({key.substr(1), encode_into(milliseconds, buffer), due, {}, key});
    });
  }

  std::optional<std::string> key_of(Bytes stored_key) const override {
    if (!stored_key.starts_with(kTimerTag)) return std::nullopt;
    return std::string(stored_key.substr(1));
  }
};

}  // namespace

const StoreLayout& timer_layout() {
  static const TimerLayout kLayout;
  return kLayout;
}

KeyTimers::KeyTimers(Context& context, std::string_view name, TimeDomain clock,
                     std::function<void(Bytes key, Timestamp due)> on_due)
    : store_(&context.store(name)),
      agenda_(std::make_shared<Agenda>(
          context, name, kDueTag, clock,
          [store = store_, on_due = std::move(on_due)](Timestamp due, Bytes key) {
            store->erase(timer_key(key));
            on_due(key, due);
          })) {
  agenda_->start();
}

void KeyTimers::set(Bytes key, Timestamp due) {
  cancel(key);
  std::string value(1, kTimerVersion);
  append_time(value, due);
  store_->put(timer_key(key), value);
  agenda_->add(due, key);
}

void KeyTimers::cancel(Bytes key) {
  const std::optional<Timestamp> old = due(key);
  if (!old) return;
  agenda_->remove(*old, key);
  store_->erase(timer_key(key));
}

std::optional<Timestamp> KeyTimers::due(Bytes key) {
  const NullableBytes value = store_->get(timer_key(key));
  if (!value) return std::nullopt;
  return parse_due(*value);
}

}  // namespace weir::detail
