#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/actor.h"
#include "engine/admin_client.h"
#include "engine/restore/sweeper.h"
#include "engine/services.h"

namespace weir::engine {

/// The chores that can block, and that nothing else should wait for. One that fails is tried again.
class Housekeeper final : public Actor {
 public:
  explicit Housekeeper(const Services& services);

  Result<bool> step() override;
  Duration patience() const override { return Duration{500}; }
  Status finish() override;

  // Any thread may call these three.
  void on_grant(std::shared_ptr<const Grant> grant) { sweeper_.on_grant(std::move(grant)); }
  void on_commit(const log::Checkpoints& offsets);
  /// Aborts the open transactions of members that have gone, so that no reader waits them out.
  void fence(const std::vector<std::string>& transactional_ids);

 private:
  bool is_due(Instant& at, Duration interval) const;
  bool fence_departed();
  bool record_started_inputs();
  Status refresh_catalog();
  void purge_repartitions();

  const Services& services_;
  AdminClient admin_;
  Sweeper sweeper_{services_};
  Backoff recording_backoff_;
  bool topics_were_unfit_ = false;
  Instant refresh_at_;
  Instant purge_at_;
  Instant flush_at_;

  std::mutex mutex_;
  std::set<std::string> departed_;
  std::set<TopicPartition> started_;
  std::set<TopicPartition> unrecorded_;
  std::map<TopicPartition, NextOffset> purgeable_;
};

}  // namespace weir::engine
