#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "engine/placement/grant.h"
#include "engine/services.h"
#include "engine/serving/key_journal.h"
#include "engine/serving/served_task.h"
#include "engine/serving/surveyor.h"

namespace weir::engine {

class Restorer;

/// Which tasks' committed state this instance may show to queries. Safe for any thread.
///
/// An instance that has been frozen or cut off does not know that it has been replaced, so it
/// answers only under a lease. To get one it notes the time, asks the broker where the control
/// topic ends, and reads that far without meeting a later plan. The lease runs for kLease from the
/// time noted, and a task's new owner waits as long after its plan before it answers. So two
/// instances never answer for one task at once. With no queries, the broker is asked nothing.
class ServedState {
 public:
  static constexpr Duration kLease{1'000};

  ServedState(const Services& services, const Restorer& restorer)
      : services_(services),
        restorer_(restorer),
        surveyor_(services.log),
        journal_(services.clock) {}

  const Services& services() const { return services_; }
  Surveyor& surveyor() { return surveyor_; }
  KeyJournal& journal() { return journal_; }

  /// Where the other instances can query this one. To be set before the first step.
  void advertise(std::string address);
  std::string address() const;

  // The dispatcher calls these three.
  void on_generation();
  void on_grant(std::shared_ptr<const Grant> grant);
  /// No plan before this offset of the control topic is later than the last grant's.
  void on_unchallenged(NextOffset position);

  /// For a task that has just been recovered. Dropping the result withdraws it.
  std::shared_ptr<ServedTask> serve(const TaskId& id, log::Generation generation);

  /// The latest, which a rebalance may have made void. Null before the first.
  std::shared_ptr<const Grant> grant() const;

  /// Fails, saying why, if the task cannot be read here and now. It never waits.
  Result<std::shared_ptr<ServedTask>> find(const TaskId& id, bool needs_lease);

  /// How long ago this instance's standby of the task last had everything, if it ever has. That
  /// stops being said before a copy is wiped.
  std::optional<Duration> standby_staleness(const TaskId& id) const;

 private:
  struct Renewal {
    Instant asked_at;
    std::future<Surveyor::Ends> answer;
    std::optional<NextOffset> end{};
  };

  bool holds_lease(Instant now);

  const Services& services_;
  const Restorer& restorer_;
  Surveyor surveyor_;
  KeyJournal journal_;

  mutable std::mutex mutex_;
  std::string address_;
  std::shared_ptr<const Grant> grant_;
  bool rebalancing_ = true;
  std::map<TaskId, Instant> sole_owner_from_;
  std::map<TaskId, std::shared_ptr<ServedTask>> tasks_;
  std::uint32_t lives_ = 0;

  NextOffset unchallenged_{-1};
  std::optional<Renewal> renewal_;
  Instant lease_ends_ = Instant::min();
};

}  // namespace weir::engine
