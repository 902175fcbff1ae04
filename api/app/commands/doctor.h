// `doctor`: from what was seen of a cluster and a connector to what is wrong with them. No I/O.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/graph.h>
#include <weir/result.h>

#include "api/app/commands/survey.h"
#include "engine/log/maintenance.h"
#include "engine/settings.h"

namespace weir::app {

/// What the latest records of one table's topic show.
struct TableSample {
  std::string table{};
  /// Of the latest update, and the latest insert, update or delete. None if there was none.
  std::optional<bool> has_before{};
  std::optional<bool> has_transaction{};
  std::string fault{};  ///< Where and why one could not be read.
};

/// One connector, as Kafka Connect describes it. Its settings hold passwords.
struct ConnectorFacts {
  std::string name{};
  log::Properties settings{};
  std::vector<std::string> states{};  ///< Its own, and then its tasks'.
};

struct Evidence {
  Survey survey{};
  log::ClusterFacts cluster{};
  log::Properties broker{};  ///< Empty if the broker would not give its settings.
  Readings readings{};
  std::map<std::string, TableSample> samples{};  ///< By topic.
  /// None if Connect's address was not given.
  std::optional<Result<std::vector<ConnectorFacts>>> connectors{};
};

struct Finding {
  enum class Verdict : std::uint8_t {
    kOk,
    kUnchecked,
    kWarning,  ///< It works, but is at risk or lacks something that it may need.
    kProblem,  ///< It will not start, will stall or will be wrong.
  };

  Verdict verdict = Verdict::kOk;
  std::string check{};
  std::string what{};
  std::string fix{};  ///< Empty only if all is well.
};

std::vector<Finding> diagnose(const Topology& topology, const engine::Settings& settings,
                              const Evidence& evidence);

std::string to_text(std::span<const Finding> findings);
std::string to_json(std::span<const Finding> findings);

}  // namespace weir::app
