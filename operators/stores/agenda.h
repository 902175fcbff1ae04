#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include <weir/processor.h>

#include "operators/stores/time_index.h"

namespace weir::detail {

/// For a timer that a store sets. It is above every id of the operator's own.
std::uint64_t timer_id_for(std::string_view store, char tag);

/// A TimeIndex that wakes its operator, by a timer of its own, to deal with the items that are due.
/// They are all dealt with before the task reads another record. It must be in a shared_ptr.
class Agenda : public std::enable_shared_from_this<Agenda> {
 public:
  using OnDue = std::function<void(Timestamp due, Bytes item)>;

  Agenda(Context& context, std::string_view store, char tag, TimeDomain clock, OnDue on_due);

  /// Takes up the items that the store already holds.
  void start();
  void add(Timestamp due, Bytes item);
  void remove(Timestamp due, Bytes item) { index_.remove(due, item); }

  Timestamp now() const;

 private:
  void wake_by(std::optional<Timestamp> due);
  void wake();

  Context& context_;
  TimeIndex index_;
  TimeDomain clock_;
  OnDue on_due_;
  std::uint64_t timer_id_;
  std::optional<Timestamp> wakes_at_;
};

}  // namespace weir::detail
