#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <weir/config.h>
#include <weir/graph.h>

#include "api/app/commands/doctor.h"
#include "api/app/commands/reset.h"
#include "api/app/commands/survey.h"
#include "engine/log/maintenance.h"

namespace weir::app {

/// One application's cluster, for a command that runs once: all that `plan`, `doctor` and `reset`
/// do to it. Every call blocks, and throws Fatal if the broker refuses or does not answer.
class Site {
 public:
  /// `config` must outlive it.
  explicit Site(const Config& config);

  Survey survey(const Topology& topology);
  /// Waits for any transaction that holds an offset to end.
  Readings readings(std::span<const TopicPartition> inputs);
  std::map<TopicPartition, NextOffset> offsets_at(std::span<const TopicPartition> inputs,
                                                  Timestamp time);
  /// All but what Connect knows.
  Evidence evidence(const Topology& topology);

  /// Fails while the application has an instance.
  Status check_stopped();
  /// If it is cut short, no instance starts until it has been run again.
  Status carry_out(const ResetPlan& plan, const Survey& survey);

 private:
  TableSample sample(const DebeziumOptions& connector, const TopicInfo& topic,
                     const Readings& readings);

  const Config& config_;
  engine::Names names_;
  std::unique_ptr<log::MaintainedLog> log_;
  std::unique_ptr<log::Maintenance> admin_;
};

}  // namespace weir::app
