#pragma once

#include <cstdint>
#include <optional>
#include <random>

#include "api/testing/machine.h"
#include "api/testing/world.h"

namespace weir::harness {

/// One instance, whose actors take turns in a fixed order. Time passes only while it has to wait.
class Solo final : public Runner {
 public:
  /// If `steps_between_crashes` is not zero, it crashes once in about that many steps.
  Solo(World& world, std::uint64_t seed, std::int32_t steps_between_crashes)
      : world_(world), random_(seed), steps_between_crashes_(steps_between_crashes) {}

  Result<engine::Pace> step() override;
  void crash(bool lose_disk) override;
  Status upgrade() override;

  std::vector<Machine*> machines() override { return {&machine_}; }
  std::int64_t restarts() const override { return restarts_; }

 private:
  Status start();
  bool is_time_to_crash(std::int32_t rarity);
  log::Mishap mishap_at(log::Call call);

  World& world_;
  std::mt19937_64 random_;
  std::int32_t steps_between_crashes_;
  Machine machine_{world_, "driver"};
  std::optional<engine::Stepper> stepper_;
  Duration waited_{};
  std::int64_t restarts_ = 0;
};

}  // namespace weir::harness
