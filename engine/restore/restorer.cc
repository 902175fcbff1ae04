#include "engine/restore/restorer.h"

#include <algorithm>
#include <utility>

#include "engine/restore/job.h"

namespace weir::engine {

namespace {

// Long enough to span a rebalance, so that an heir which asked for one is still warm in its report.
constexpr Duration kWarmFor{5'000};

}  // namespace

std::optional<Recovered> Recovery::take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(result_, std::nullopt);
}

Restorer::Restorer(const Services& services)
    : services_(services), clients_(services, bell().ringer()) {
  for (const std::string& topic : global_topics(services.topology))
    globals_.emplace_back(services, clients_, topic);
  copying_globals_ = !globals_.empty();
}

Restorer::~Restorer() = default;

std::shared_ptr<Recovery> Restorer::recover(RecoveryRequest request, log::Waker on_done) {
  auto recovery = std::make_shared<Recovery>(std::move(on_done));
  {
    const std::scoped_lock lock(mutex_);
    inbox_.push_back(
        {recovery, std::make_unique<RestoreJob>(services_, clients_, std::move(request))});
  }
  bell().ring();
  return recovery;
}

void Restorer::follow(std::map<TaskId, bool> tasks) {
  {
    const std::scoped_lock lock(mutex_);
    to_follow_ = std::move(tasks);
  }
  bell().ring();
}

std::vector<StandbyProgress> Restorer::standbys() const {
  const std::scoped_lock lock(mutex_);
  // They age while this actor is held up, as it is when the broker does not answer.
  std::vector<StandbyProgress> standbys = standbys_;
  for (StandbyProgress& standby : standbys) {
    if (!standby.staleness) continue;
    *standby.staleness += services_.clock.instant() - published_at_;
    standby.warm = *standby.staleness <= kWarmFor;
  }
  return standbys;
}

bool Restorer::copying_globals() const {
  const std::scoped_lock lock(mutex_);
  return copying_globals_;
}

Result<bool> Restorer::step() {
  take_requests();
  if (clients_.consumer_has_failed()) {
    for (Entry& entry : entries_) entry.job->start_over();
    for (GlobalCopy& global : globals_) global.start_over();
    follower_.start_over();
    clients_.drop_consumer();
  }
  publish();  // A standby that has stopped is withdrawn before its copies can be wiped.
  Result<bool> worked = work();
  publish();
  return worked;
}

// What is no longer wanted goes before any job runs, because it may hold copies that one needs.
void Restorer::take_requests() {
  std::unique_lock lock(mutex_);
  entries_.splice(entries_.end(), inbox_);
  const auto to_follow = std::exchange(to_follow_, std::nullopt);
  lock.unlock();
  entries_.remove_if([](const Entry& entry) { return entry.recovery.expired(); });
  if (to_follow) follower_.follow(*to_follow);
}

Result<bool> Restorer::work() {
  Result<bool> globals = follow_globals();
  if (!globals || !std::ranges::all_of(globals_, &GlobalCopy::ready)) return globals;
  Result<bool> jobs = advance_jobs();
  if (!jobs) return jobs;
  Result<bool> standbys = follower_.step(entries_.empty());
  if (!standbys) return standbys;
  return *globals || *jobs || *standbys;
}

void Restorer::publish() {
  std::int64_t of_globals = 0;
  for (const GlobalCopy& global : globals_) of_globals += global.remaining();
  for (const Entry& entry : entries_) {
    if (const auto recovery = entry.recovery.lock()) {
      recovery->remaining_ = of_globals + entry.job->remaining();
    }
  }
  const std::scoped_lock lock(mutex_);
  standbys_ = follower_.progress();
  published_at_ = services_.clock.instant();
  copying_globals_ = !std::ranges::all_of(globals_, &GlobalCopy::ready);
}

Result<bool> Restorer::follow_globals() {
  if (!globals_backoff_.ready(services_.clock.instant())) return false;
  bool busy = false;
  for (GlobalCopy& global : globals_) {
    const log::Outcome<bool> followed = global.step();
    if (!followed) {
      const log::Failure& failure = followed.error();
      if (failure.fault == log::Fault::kPermanent) return Error{failure.message};
      services_.logger(LogLevel::kInfo, "a global table has to wait: {}", failure.message);
      global.start_over();
      globals_backoff_.failed(services_.clock.instant());
      return true;
    }
    busy |= *followed;
  }
  globals_backoff_.succeeded();
  return busy;
}

Result<bool> Restorer::advance_jobs() {
  bool busy = false;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    const log::Outcome<bool> advanced = advance(*entry);
    if (advanced) {
      busy |= *advanced;
      continue;
    }
    const log::Failure& failure = advanced.error();
    if (failure.fault == log::Fault::kPermanent) return Error{failure.message};
    services_.logger(LogLevel::kInfo, "a task's recovery has to wait: {}", failure.message);
    entry->job->start_over();
    entry->backoff.failed(services_.clock.instant());
    // A failure can take a whole deadline, so the step ends here and the others go first next time.
    entries_.splice(entries_.end(), entries_, entry);
    return true;
  }
  return busy;
}

log::Outcome<bool> Restorer::advance(Entry& entry) {
  if (!entry.backoff.ready(services_.clock.instant())) return false;
  RestoreJob& job = *entry.job;
  const auto bulk_reads = std::ranges::count_if(
      entries_, [](const Entry& each) { return each.job->reading_in_bulk(); });
  log::Outcome<bool> advanced = job.step(bulk_reads < kMostBulkReads);
  if (!advanced) return advanced;

  const std::shared_ptr<Recovery> recovery = entry.recovery.lock();
  if (!recovery) return true;
  if (job.done()) {
    entry.recovery.reset();
    const std::scoped_lock lock(recovery->mutex_);
    recovery->result_ = job.take_result();
    recovery->on_done_();
  }
  return advanced;
}

Duration Restorer::patience() const {
  if (!entries_.empty()) return Duration{5};
  return follower_.idle() ? Duration{1'000} : Duration{100};
}

}  // namespace weir::engine
