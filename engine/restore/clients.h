#pragma once

#include <memory>
#include <set>
#include <utility>

#include "engine/admin_client.h"
#include "engine/deploy/manifest.h"
#include "engine/services.h"

namespace weir::engine {

/// The ways to the broker that all of a restorer's jobs share.
class RestoreClients {
 public:
  RestoreClients(const Services& services, log::Waker waker)
      : services_(services),
        waker_(std::move(waker)),
        admin_(services.log),
        started_(services.deployment.started),
        started_read_at_(services.clock.instant()) {}

  AdminClient& admin() { return admin_; }

  log::Consumer& consumer() {
    if (!consumer_) consumer_ = services_.log.consumer(log::ReadPattern::kRestore, waker_);
    return *consumer_;
  }

  bool consumer_has_failed() { return consumer_ && !consumer_->serve(); }
  /// Its feeds must have been closed.
  void drop_consumer() { consumer_.reset(); }

  /// Whether the manifest says that the input has been committed. Many tasks ask at once, and
  /// offsets do not vanish within moments of their first commit, so an answer is kept that long.
  log::Outcome<bool> was_started(const TopicPartition& input) {
    constexpr Duration kFreshFor{2'000};
    if (services_.clock.instant() > started_read_at_ + kFreshFor) {
      auto deployed = admin_.call([&](log::Admin& admin) {
        return read_deployed(services_.log, admin, services_.settings.names());
      });
      if (!deployed) return deployed.error();
      started_ = std::move(deployed->started);
      started_read_at_ = services_.clock.instant();
    }
    return started_.contains(input);
  }

 private:
  const Services& services_;
  log::Waker waker_;
  AdminClient admin_;
  std::unique_ptr<log::Consumer> consumer_;
  std::set<TopicPartition> started_;
  Instant started_read_at_;
};

}  // namespace weir::engine
