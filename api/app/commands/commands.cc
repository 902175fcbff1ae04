#include "api/app/commands/commands.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include <weir/describe.h>

#include "api/app/capture.h"
#include "api/app/commands/connect.h"
#include "api/app/commands/plan.h"
#include "api/app/commands/site.h"
#include "api/app/setup.h"

namespace weir::app {
namespace {

Status show(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return {};
  }
  return Error{"cannot write to standard output: " + std::generic_category().message(errno)};
}

Result<std::vector<TopicInfo>> topics_at_hand(const Invocation& asked) {
  if (asked.capture.empty()) {
    return asked.config.brokers.empty() ? std::vector<TopicInfo>{} : list_topics(asked.config);
  }
  engine::VirtualClock clock;
  log::EmbeddedCluster cluster(clock);
  const Result<CaptureSummary> capture = load_capture(asked.capture, cluster);
  if (!capture) return capture.error();
  return capture->topics;
}

Status run_plan(const Topology& topology, const Invocation& asked) {
  const Survey survey = Site(asked.config).survey(topology);
  const Result<DeploymentPlan> plan = plan_deployment(topology, {asked.config}, survey);
  if (!plan) return plan.error();
  Status shown = show(asked.json ? to_json(*plan) : to_text(*plan));
  if (plan->obstacles.empty()) return shown;
  return Error{"a start would be refused"};
}

Status run_doctor(const Topology& topology, const Invocation& asked) {
  Evidence evidence = Site(asked.config).evidence(topology);
  if (!asked.connect.empty()) {
    evidence.connectors = fetch_connectors(asked.connect, asked.config.connect_timeout);
  }
  const std::vector<Finding> findings = diagnose(topology, {asked.config}, evidence);
  Status shown = show(asked.json ? to_json(findings) : to_text(findings));
  if (std::ranges::count(findings, Finding::Verdict::kProblem, &Finding::verdict) == 0)
    return shown;
  return Error{"there are problems to mend"};
}

Status run_reset(const Topology& topology, const Invocation& asked) {
  const engine::Names names(asked.config.app_id);
  Site site(asked.config);
  Status stopped = site.check_stopped();
  if (!stopped && !asked.dry_run) return stopped;

  const Survey survey = site.survey(topology);
  const std::vector<TopicPartition> inputs = resettable_inputs(topology, names, survey);
  // The ends first: then a record that comes meanwhile is not passed over.
  const Readings readings = site.readings(inputs);
  std::map<TopicPartition, NextOffset> at_time;
  if (asked.reset.to_time) at_time = site.offsets_at(inputs, *asked.reset.to_time);
  const Result<ResetPlan> plan =
      plan_reset(asked.reset, topology, names, survey, readings, at_time);
  if (!plan) return plan.error();

  if (Status shown = show(to_text(*plan)); !shown) return shown;
  if (asked.dry_run) {
    Status shown = show("This is a dry run, so nothing has been done.\n");
    return stopped ? shown : stopped;
  }
  if (Status done = site.carry_out(*plan, survey); !done) return done;
  return show("Done.\n");
}

}  // namespace

Status run_command(const Program& program, const Invocation& asked) {
  const Result<std::vector<TopicInfo>> topics = topics_at_hand(asked);
  if (!topics) return topics.error();
  const Result<Topology> topology = program.topology(*topics);
  if (!topology) return topology.error();

  if (asked.command == Command::kPlan) return run_plan(*topology, asked);
  if (asked.command == Command::kDoctor) return run_doctor(*topology, asked);
  if (asked.command == Command::kReset) return run_reset(*topology, asked);
  return show(asked.graphviz ? to_graphviz(*topology) : describe(*topology));
}

}  // namespace weir::app
