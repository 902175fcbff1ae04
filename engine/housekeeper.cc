#include "engine/housekeeper.h"

#include <utility>

#include "engine/deploy/manifest.h"

namespace weir::engine {
namespace {

constexpr Duration kRefreshInterval{5'000};
constexpr Duration kPurgeInterval{10'000};
// Bounds what a restart after a crash has to replay.
constexpr Duration kFlushInterval{30'000};

}  // namespace

Housekeeper::Housekeeper(const Services& services)
    : services_(services),
      admin_(services.log),
      refresh_at_(services.clock.instant() + kRefreshInterval),
      purge_at_(services.clock.instant() + kPurgeInterval),
      flush_at_(services.clock.instant() + kFlushInterval),
      started_(services.deployment.started) {}

void Housekeeper::on_commit(const log::Checkpoints& offsets) {
  const Names names = services_.settings.names();
  const std::scoped_lock lock(mutex_);
  for (const auto& [input, checkpoint] : offsets) {
    if (names.is_repartition(input.topic)) purgeable_[input] = checkpoint.next;
    if (started_.insert(input).second) unrecorded_.insert(input);
  }
}

void Housekeeper::fence(const std::vector<std::string>& transactional_ids) {
  {
    const std::scoped_lock lock(mutex_);
    departed_.insert(transactional_ids.begin(), transactional_ids.end());
  }
  bell().ring();
}

Result<bool> Housekeeper::step() {
  if (fence_departed() || record_started_inputs()) return true;

  if (is_due(refresh_at_, kRefreshInterval)) {
    if (Status fit = refresh_catalog(); !fit) return fit.error();
    return true;
  }
  if (is_due(purge_at_, kPurgeInterval)) {
    purge_repartitions();
    sweeper_.sweep();
    return true;
  }
  if (is_due(flush_at_, kFlushInterval)) {
    services_.local_state.disk().flush();
    return true;
  }
  return false;
}

Status Housekeeper::finish() {
  record_started_inputs();
  return {};
}

bool Housekeeper::is_due(Instant& at, Duration interval) const {
  const Instant now = services_.clock.instant();
  if (now < at) return false;
  at = now + interval;
  return true;
}

// If this fails, the transaction's own timeout does the same a little later.
bool Housekeeper::fence_departed() {
  std::unique_lock lock(mutex_);
  if (departed_.empty()) return false;
  const std::string id = departed_.extract(departed_.begin()).value();
  lock.unlock();

  if (const log::Outcome<> fenced = services_.log.transactional_producer(id)->init(); !fenced) {
    services_.logger(LogLevel::kWarning, "could not fence {}: {}", id, fenced.error().message);
  }
  return true;
}

bool Housekeeper::record_started_inputs() {
  std::unique_lock lock(mutex_);
  if (unrecorded_.empty() || !recording_backoff_.ready(services_.clock.instant())) return false;
  std::set<TopicPartition> inputs = std::exchange(unrecorded_, {});
  lock.unlock();

  const log::Outcome<> written = write_started(services_.log, services_.settings.names(), inputs);
  if (written) {
    recording_backoff_.succeeded();
    return true;
  }
  services_.logger(LogLevel::kWarning, "could not write to the manifest: {}",
                   written.error().message);
  recording_backoff_.failed(services_.clock.instant());
  lock.lock();
  unrecorded_.merge(inputs);
  return false;
}

// Topics that are unfit get one interval's grace, since two cannot be given partitions at once.
Status Housekeeper::refresh_catalog() {
  const log::Outcome<> refreshed =
      admin_.call([&](log::Admin& admin) { return services_.catalog.refresh(admin); });
  const bool unfit = !refreshed && refreshed.error().fault == log::Fault::kPermanent;
  if (std::exchange(topics_were_unfit_, unfit) && unfit) return Error{refreshed.error().message};
  if (!refreshed) services_.logger(LogLevel::kWarning, "{}", refreshed.error().message);
  return {};
}

void Housekeeper::purge_repartitions() {
  std::unique_lock lock(mutex_);
  std::map<TopicPartition, NextOffset> starts = std::exchange(purgeable_, {});
  lock.unlock();
  if (starts.empty()) return;

  const log::Outcome<> purged =
      admin_.call([&](log::Admin& admin) { return admin.delete_before(starts); });
  if (purged) return;
  services_.logger(LogLevel::kWarning, "could not purge repartition topics: {}",
                   purged.error().message);
  lock.lock();
  purgeable_.merge(starts);
}

}  // namespace weir::engine
