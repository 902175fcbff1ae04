// `reset`: which offsets move and which topics go. No I/O.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/graph.h>
#include <weir/result.h>

#include "api/app/commands/reset_request.h"
#include "api/app/commands/survey.h"
#include "engine/names.h"

namespace weir::app {

struct ResetPlan {
  struct Move {
    TopicPartition input;
    std::optional<NextOffset> from;
    NextOffset to;
  };

  std::vector<Move> moves{};
  log::Checkpoints offsets{};  ///< For the moves, and for whatever else must forget its past.
  bool clears_state = false;
  std::vector<std::string> doomed_topics{};
  std::vector<std::string> cautions{};
};

/// The user's partitions that this topology reads, or that an earlier one did.
std::vector<TopicPartition> resettable_inputs(const Topology& topology, const engine::Names& names,
                                              const Survey& survey);

/// `readings` are of the resettable inputs. `at_time` has those with a record at `to_time` or
/// later.
Result<ResetPlan> plan_reset(const ResetRequest& request, const Topology& topology,
                             const engine::Names& names, const Survey& survey,
                             const Readings& readings,
                             const std::map<TopicPartition, NextOffset>& at_time);

std::string to_text(const ResetPlan& plan);

}  // namespace weir::app
