// A processor's window or session store, whose entries expire by the task's stream time.

#include <algorithm>
#include <memory>
#include <string>

#include <weir/window_store.h>

#include "operators/stores/agenda.h"
#include "operators/stores/keys.h"
#include "operators/windows/bounds.h"
#include "operators/windows/window_entries.h"

namespace weir::detail {

// The agenda goes by due times, which no other index of these stores does.
constexpr char kDueForErasingTag = 'd';

struct WindowValues::Parts {
  Context& context;
  Store& store;
  StoreKind kind;
  Duration retention;
  WindowEntries entries{store, kind};
  std::shared_ptr<Agenda> agenda{};

  Timestamp expiry_of(Window window) const { return saturated_sum(window.end, retention + kTick); }
  bool has_expired(Window window) const { return expiry_of(window) <= agenda->now(); }

  std::string item_for(Bytes key, Window window) {
    std::string item;
    append_time(item, window.end);
    return item.append(entries.item_for(key, window));
  }
};

WindowValues::WindowValues(Context& context, std::string_view name, StoreKind kind,
                           Duration retention)
    : parts_(std::make_shared<Parts>(Parts{context, context.store(name), kind,
                                           std::clamp(retention, Duration::zero(), kLongestSpan)})),
      owns_(context.creates_store(name)) {
  // The agenda's timer may outlive this object, if the handle was only a temporary.
  parts_->agenda =
      std::make_shared<Agenda>(context, name, kDueForErasingTag, TimeDomain::kStreamTime,
                               [entries = parts_->entries](Timestamp /*due*/, Bytes item) mutable {
                                 const Timestamp end = take_time(item);
                                 const auto [key, window] = WindowEntries::parse_item(end, item);
                                 entries.erase(key, window);
                               });
  if (owns_) parts_->agenda->start();
}

NullableBytes WindowValues::get(Bytes key, Window window) {
  const auto entry = parts_->entries.get(key, window);
  if (!entry || is_gone(window)) return std::nullopt;
  return entry->value;
}

bool WindowValues::put(Bytes key, Window window, Bytes value) {
  if (window.end < window.start) throw BadRecord("a window cannot end before it starts");
  if (parts_->has_expired(window)) {
    parts_->context.count_drop("late");
    return false;
  }
  parts_->entries.put(key, {window, value, parts_->context.stream_time().value_or(kEpoch)});
  parts_->agenda->add(parts_->expiry_of(window), parts_->item_for(key, window));
  return true;
}

void WindowValues::erase(Bytes key, Window window) {
  parts_->entries.erase(key, window);
  parts_->agenda->remove(parts_->expiry_of(window), parts_->item_for(key, window));
}

void WindowValues::scan(const KeyRange& keys, Window during, StoreLayout::Visitor visit) {
  window_layout(parts_->kind)
      .read(parts_->store, {.keys = keys, .during = during},
            [&](const StoreEntry& entry) { return is_gone(*entry.window) || visit(entry); });
}

// A store that is only shared may be an aggregate's, whose windows last until they close.
bool WindowValues::is_gone(Window window) const { return owns_ && parts_->has_expired(window); }

}  // namespace weir::detail
