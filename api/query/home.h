#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <type_traits>

#include "engine/serving/served_state.h"

namespace weir::query {

/// The way to this process's instance, which a query may outlive. Safe to use from any thread.
class Home {
 public:
  /// Null lets go of the instance, and returns once nothing is using it.
  void attach(engine::ServedState* state) {
    attached_ = false;
    const std::unique_lock lock(mutex_);
    state_ = state;
    attached_ = state != nullptr;
  }

  bool attached() const { return attached_; }

  /// Returns what `use(ServedState&)` does, or an empty value if there is no instance. `use` must
  /// not wait for anything but the disk.
  template <class Use>
  std::invoke_result_t<Use, engine::ServedState&> with(const Use& use) const {
    if (!attached_) return {};  // So that readers cannot keep attach() waiting for ever.
    const std::shared_lock lock(mutex_);
    if (state_ == nullptr) return {};
    return use(*state_);
  }

 private:
  mutable std::shared_mutex mutex_;
  engine::ServedState* state_ = nullptr;
  std::atomic<bool> attached_ = false;
};

}  // namespace weir::query
