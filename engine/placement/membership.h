#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/result.h>
#include <weir/types.h>

#include "engine/log/log.h"
#include "engine/placement/control_record.h"
#include "engine/placement/grant.h"
#include "engine/placement/profile.h"

namespace weir::engine {

/// One member's side of the placement protocol, with no I/O and no clock: it is told of
/// assignments and control records, and says what is to be done.
class Membership {
 public:
  /// What one event calls for, to be done in this order.
  struct Effects {
    std::optional<log::Generation> began{};
    std::vector<std::string> to_write{};  ///< Records for the control topic.
    std::optional<Grant> grant{};
    std::vector<std::string> departed{};  ///< Transactional ids to fence.
    std::string warning{};
    bool force_generation = false;  ///< This generation can give no grant.
  };

  explicit Membership(std::int32_t slots) : slots_(slots) {}

  /// An error, from either, stops the application.
  Result<Effects> on_assignment(const log::Assignment& assignment, Profile profile, Timestamp now);
  /// Records come in the topic's order, from a point before this member first joined.
  Result<Effects> on_record(ControlRecord record);

  log::Generation generation() const { return assignment_.generation; }
  bool awaits_plan() const { return awaited_.has_value(); }
  /// The slots for which a waiting leader has no report.
  std::vector<Partition> silent_slots();

 private:
  /// What has been read of one generation, which this member may not yet have reached.
  struct Round {
    log::Generation generation;
    std::map<Partition, Report> reports{};  ///< By lowest slot.
    std::optional<Plan> first_plan{};
  };

  Round& round_of(log::Generation generation);
  bool leads() const;
  Report make_report(Profile profile, Timestamp now) const;
  /// Plans, or takes up the plan, if the current round now allows it.
  Result<Effects> advance(Effects effects);
  Plan make_plan(const Round& round);
  Result<Effects> adopt(Plan plan, Effects effects);

  std::int32_t slots_;
  log::Assignment assignment_;
  std::optional<Report> awaited_;  ///< This member's report, until a plan has come.
  bool planned_ = false;
  std::vector<std::string> departed_;  ///< Fenced once the plan that this leader wrote has won.
  std::deque<Round> rounds_;

  Plan last_plan_;
  std::size_t place_in_last_plan_ = 0;
};

}  // namespace weir::engine
