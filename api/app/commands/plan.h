// `plan`: what an application needs of a cluster, and what a start would change. No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weir/graph.h>
#include <weir/result.h>

#include "api/app/commands/survey.h"
#include "engine/settings.h"

namespace weir::app {

struct DeploymentPlan {
  struct Topic {
    std::string role;  ///< "input", "global", "output" or "own".
    /// An output that is missing has no partition count, since that is the user's to choose.
    log::TopicSpec spec;
    bool exists = false;
  };

  struct Acl {
    std::string resource;  ///< "topic", "group" or "transactional-id", as kafka-acls.sh has them.
    std::string name;
    bool prefixed = false;
    std::vector<std::string> operations{};
    std::string only_for{};  ///< Empty if every instance needs it.
  };

  struct Change {
    std::string what;
    std::string acceptance{};  ///< Empty if it is harmless.
    bool refused = false;
  };

  std::string app_id{};
  std::int32_t replication_factor = -1;
  bool deployed = false;
  std::vector<Topic> topics{};
  std::vector<Acl> acls{};
  std::vector<Change> changes{};
  /// Each reason for which a start would be refused.
  std::vector<Error> obstacles{};
};

/// Fails if the topology cannot be laid over the inputs, since then no partition count is known.
Result<DeploymentPlan> plan_deployment(const Topology& topology, const engine::Settings& settings,
                                       const Survey& survey);

std::string to_text(const DeploymentPlan& plan);
std::string to_json(const DeploymentPlan& plan);

}  // namespace weir::app
