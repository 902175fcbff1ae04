#include "operators/windows/window_entries.h"

#include <weir/window_store.h>

#include "operators/stores/keys.h"

namespace weir::detail {
namespace {

constexpr char kEntryVersion = 1;

char tag_of(StoreKind kind) { return kind == StoreKind::kSession ? 's' : 'w'; }

WindowEntries::Entry parse_entry(StoreKind kind, Bytes stored_key, Bytes value) {
  Bytes times = stored_key.substr(stored_key.size() - (2 * kSortedBytes));
  Window window{take_time(times), take_time(times)};
  if (kind == StoreKind::kSession) std::swap(window.start, window.end);
  take_version(value, kEntryVersion);
  const Timestamp time = take_time(value);
  return {window, value, time};
}

/// The entries of one key whose leading time is within `span`.
KeyRange range_of(StoreKind kind, Bytes key, Window span, bool descending) {
  std::string from(1, tag_of(kind));
  append_delimited(from, key);
  std::string last = from;
  append_time(from, span.start);
  append_time(last, span.end);
  return {std::move(from), KeyRange::with_prefix(last).until, descending};
}

class WindowLayout final : public StoreLayout {
 public:
  explicit WindowLayout(StoreKind kind) : kind_(kind) {}

  StoreKind kind() const override { return kind_; }

  void read(StoreReader& store, const StoreSelection& selection, Visitor visit) const override {
    const Window& during = selection.during;
    store.scan(after_cursor(range_for(selection), selection.after), [&](Bytes stored, Bytes value) {
      const WindowEntries::Entry entry = parse_entry(kind_, stored, value);
      const Timestamp reach = kind_ == StoreKind::kSession ? entry.window.end : entry.window.start;
      if (reach < during.start || entry.window.start > during.end) return true;
      return visit({*key_of(stored), entry.value, entry.time, entry.window, stored});
    });
  }

  std::optional<std::string> key_of(Bytes stored_key) const override {
    if (!stored_key.starts_with(tag_of(kind_))) return std::nullopt;
    stored_key.remove_prefix(1);
    return take_delimited(stored_key);
  }

 private:
  KeyRange range_for(const StoreSelection& selection) const {
    const KeyRange& keys = selection.keys;
    if (keys.until != keys.from + '\0') return tagged_and_delimited(tag_of(kind_), keys);
    Window span = selection.during;
    if (kind_ == StoreKind::kSession) span.end = Timestamp::max();
    return range_of(kind_, keys.from, span, keys.descending);
  }

  StoreKind kind_;
};

}  // namespace

const StoreLayout& window_layout(StoreKind kind) {
  static const WindowLayout kWindows(StoreKind::kWindow);
  static const WindowLayout kSessions(StoreKind::kSession);
  return kind == StoreKind::kSession ? kSessions : kWindows;
}

Bytes WindowEntries::stored_key(Bytes key, Window window) {
  if (kind_ == StoreKind::kSession) std::swap(window.start, window.end);
  key_buffer_.assign(1, tag_of(kind_));
  append_delimited(key_buffer_, key);
  append_time(key_buffer_, window.start);
  append_time(key_buffer_, window.end);
  return key_buffer_;
}

std::optional<WindowEntries::Entry> WindowEntries::get(Bytes key, Window window) {
  const NullableBytes value = store_.get(stored_key(key, window));
  if (!value) return std::nullopt;
  return parse_entry(kind_, key_buffer_, *value);
}

void WindowEntries::put(Bytes key, const Entry& entry) {
  value_buffer_.assign(1, kEntryVersion);
  append_time(value_buffer_, entry.time);
  store_.put(stored_key(key, entry.window), value_buffer_.append(entry.value));
}

void WindowEntries::erase(Bytes key, Window window) { store_.erase(stored_key(key, window)); }

void WindowEntries::scan(Bytes key, Window span, bool descending,
                         FunctionRef<bool(const Entry&)> visit) {
  store_.scan(range_of(kind_, key, span, descending),
              [&](Bytes stored, Bytes value) { return visit(parse_entry(kind_, stored, value)); });
}

Bytes WindowEntries::item_for(Bytes key, Window window) {
  key_buffer_.clear();
  append_time(key_buffer_, window.start);
  return key_buffer_.append(key);
}

std::pair<Bytes, Window> WindowEntries::parse_item(Timestamp end, Bytes item) {
  const Timestamp start = take_time(item);
  return {item, {start, end}};
}

}  // namespace weir::detail
