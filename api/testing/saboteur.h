#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <string_view>
#include <variant>
#include <vector>

#include <weir/progress.h>

#include "engine/clock.h"
#include "engine/log/embedded.h"

namespace weir::harness {

/// What can befall a machine between two steps.
enum class Accident : std::uint8_t { kCrash, kLostDisk, kFreeze, kLeave, kFullDisk, kCompaction };

/// What can befall one call to the broker.
struct Ambush {
  log::Mishap mishap = log::Mishap::kNone;
  bool freezes = false;  ///< The caller first stands still while the others go on.
};

/// Draws the faults of a simulation from its seed. It does no I/O.
///
/// Faults are earned by commits that read input, so the application always gets further. Each may
/// set off another soon after, which then strikes in the middle of the rebalance or the recovery
/// from the first.
class Saboteur {
 public:
  Saboteur(std::mt19937_64& random, const engine::Clock& clock,
           std::int32_t commits_between_faults);

  void on_commit();
  std::optional<Accident> next_accident();
  Ambush ambush_at(log::Call call);

  /// How many of each kind have struck.
  const Totals& struck() const { return struck_; }

 private:
  struct Kind {
    std::string_view name;
    std::variant<Accident, Ambush> what;
  };

  struct Armed {
    const Kind* kind;
    engine::Instant due;
    log::Call call;  ///< The one that an ambush waits for.
  };

  void arm(Duration within);
  const Kind* strike(std::optional<log::Call> call);

  std::mt19937_64& random_;
  const engine::Clock& clock_;
  std::uint64_t commits_between_faults_;
  std::vector<Armed> armed_;
  Totals struck_;
};

}  // namespace weir::harness
