#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <weir/detail/any_window.h>
#include <weir/processor.h>

#include "operators/stores/idle_watch.h"
#include "operators/stores/time_index.h"
#include "operators/windows/bounds.h"
#include "operators/windows/notes.h"
#include "operators/windows/window_entries.h"

namespace weir::detail {

/// When the windows of one kind close, and when they can be erased.
struct WindowTiming {
  Duration grace{};
  Duration idle_timeout{};
  Duration reach{};   ///< From a window's end to the first time that could not belong in it.
  Duration needed{};  ///< How long the operator still reads a window that has closed.

  Duration open_after_end() const { return reach + bounded(grace); }
};

/// What every kind of windowed aggregate does: it keeps its stream time, closes windows in the
/// order of their ends, and erases them. A kind only has to say which windows a record changes.
///
/// Windows close in `resume`, some at a time. Records may come in between, but none can change a
/// window that is waiting to be emitted.
class WindowAggregate : public Operator {
 public:
  using Entry = WindowEntries::Entry;

  WindowAggregate(Context& context, const WindowAggregation& how, const WindowTiming& timing);

  void process(const AnyRecord& record, Port input) final;
  void resume() final;

 protected:
  /// Returns whether any window took the record.
  virtual bool add(Bytes key, const AnyRecord& record) = 0;

  const WindowAggregation& how() const { return how_; }
  WindowEntries& entries() { return entries_; }
  /// A window is closed if it ends at or before this.
  Timestamp horizon() const { return horizon_; }

  /// The total after a record. It lasts until the next call.
  Bytes folded(NullableBytes total, const AnyRecord& record);
  /// Adds the record to a window, which is open and holds `old`.
  void fold(Bytes key, Window window, const std::optional<Entry>& old, const AnyRecord& record);

  // These two also forward the update.
  void write(Bytes key, const Entry& entry, NullableBytes previous, const AnyRecord& cause);
  void remove(Bytes key, const Entry& entry, const AnyRecord& cause);

 private:
  struct Progress {
    Timestamp horizon = kLongAgo;
  };

  void close(Bytes key, Window window);
  std::optional<Deadlines> deadlines();
  Bytes windowed(Bytes key, Window window);

  Context& context_;
  const WindowAggregation& how_;
  Duration open_after_end_;
  Duration kept_after_close_;
  Store& store_;
  WindowEntries entries_;
  TimeIndex open_{store_, kOpenTag};
  TimeIndex expiring_{store_, kExpiringTag};
  Notes<Progress> notes_{store_};
  IdleWatch idle_;

  Timestamp horizon_;  // As the notes have it, during a call.
  // No entry of either index is earlier.
  Timestamp first_open_ = kLongAgo;
  Timestamp first_expiring_ = kLongAgo;

  std::string key_buffer_;
  std::string windowed_buffer_;
  std::string total_buffer_;
  std::string previous_buffer_;
};

using MakeAggregate = std::function<std::unique_ptr<Operator>(Context&, const WindowAggregation&)>;

/// Adds the operator to the graph. `shape` is for StoreSpec::shape.
AnyTable add_aggregate(WindowAggregation how, const WindowTiming& timing, std::string shape,
                       MakeAggregate make, Where at);

}  // namespace weir::detail
