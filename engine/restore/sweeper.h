#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "engine/placement/grant.h"
#include "engine/services.h"

namespace weir::engine {

/// Removes the local copies that no grant has had a use for during Config::copy_lifetime.
class Sweeper {
 public:
  explicit Sweeper(const Services& services) : services_(services) {}

  /// Any thread may call this. With no grant nothing is removed, since any copy may be wanted next.
  void on_grant(std::shared_ptr<const Grant> grant);
  void sweep();

 private:
  const Services& services_;
  std::map<state::CopyId, Instant> unused_since_;

  std::mutex mutex_;
  std::shared_ptr<const Grant> grant_;
};

}  // namespace weir::engine
