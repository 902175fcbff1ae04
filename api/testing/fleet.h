#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <string>

#include <weir/testing/simulation.h>

#include "api/testing/disk_audit.h"
#include "api/testing/machine.h"
#include "api/testing/offset_audit.h"
#include "api/testing/saboteur.h"
#include "api/testing/world.h"

namespace weir::harness {

/// Several instances, whose settings, turns and faults all follow from one seed. A step fails if an
/// instance stops with an error, or if a promise has been broken.
class Fleet final : public Runner {
 public:
  Fleet(World& world, const Simulation& simulation);

  Result<engine::Pace> step() override;
  void crash(bool lose_disk) override;
  Status upgrade() override;

  std::vector<Machine*> machines() override;
  std::int64_t restarts() const override { return restarts_; }
  Totals faults() const override { return saboteur_.struck(); }

 private:
  struct Host {
    Machine machine;
    engine::Settings settings;
    engine::Instant resumes_at{};  ///< Until then it is down, or frozen.
    bool in_call = false;          ///< Its code is on the stack, so nothing may touch it.
    bool disk_full = false;
    bool outdated = false;
  };

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  Duration outage();
  engine::Settings draw_settings(std::size_t instances);

  /// These return whether anything was done.
  bool tick();
  bool run(Host& host, bool every_actor);
  bool is_settled();

  void start(Host& host);
  void end(Host& host, bool cleanly);
  void befall(Accident accident, Host& host);
  log::Mishap mishap_at(log::Call call, Host& host);
  void replace_outdated();

  void note_failure(Host& host, const Error& error);
  void require(const Status& status);

  World& world_;
  std::uint64_t seed_;
  std::mt19937_64 random_;
  Saboteur saboteur_;
  OffsetAudit offsets_;
  DiskAudit disks_{world_};
  Status verdict_;
  std::int32_t idle_ticks_ = 0;
  std::optional<engine::Instant> got_further_at_;  ///< None if that was in the last step.
  std::int64_t restarts_ = 0;
  std::deque<Host> hosts_;  // Last, because the instances report to the rest as they end.
};

}  // namespace weir::harness
