#include "api/http/status.h"

#include <cmath>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "api/http/health.h"
#include "engine/names.h"

namespace weir::http {
namespace {

namespace json = boost::json;

json::value text(std::string_view bytes) { return json::string(as_utf8(bytes)); }

double rounded(double rate) { return std::round(rate * 10) / 10; }

std::int64_t epoch_ms(Timestamp time) { return time.time_since_epoch().count(); }

json::value ms_or_null(std::optional<Duration> span) {
  return span ? json::value(span->count()) : json::value();
}

json::array array_of(const auto& items, const auto& convert) {
  json::array array;
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

/// Each stage with its steps, and with the topics that it is declared or has been seen to use.
class StageWriter {
 public:
  StageWriter(const Topology& topology, const Snapshot& snapshot, const Trend& trend)
      : topology_(topology), progress_(snapshot.progress), trend_(trend), names_(snapshot.app_id) {}

  json::value operator()(const Topology::Stage& stage) const {
    json::array steps;
    for (const std::size_t index : stage.nodes) {
      const Node& node = topology_.nodes()[index];
      const auto* step = std::get_if<OperatorSpec>(&node.spec);
      if (step == nullptr) continue;
      const std::string_view file = node.where.file;
      steps.push_back(json::object{
          {"label", text(step->label)},
          {"where", text(fmt::format("{}:{}", file.substr(file.rfind('/') + 1), node.where.line))},
          {"starts_timeline", step->starts_timeline},
          {"looks_up", array_of(step->global_topics, text)}});
    }
    return json::object{{"name", text(stage.name)},
                        {"steps", std::move(steps)},
                        {"stores", array_of(stage.stores, text)},
                        {"reads", reads(stage)},
                        {"writes", writes(stage)}};
  }

 private:
  using Flows = std::map<std::string, Totals> Counts::*;

  json::array reads(const Topology::Stage& stage) const {
    Totals lags;
    for (const std::size_t index : stage.nodes) {
      const Node& node = topology_.nodes()[index];
      if (const auto* source = std::get_if<SourceSpec>(&node.spec)) {
        for (const std::string& topic : source->topics) lags[topic];
      } else if (const auto* repartition = std::get_if<RepartitionSpec>(&node.spec)) {
        lags[names_.repartition(repartition->name)];
      }
    }
    for (const TaskProgress& task : progress_.tasks) {
      if (task.stage != stage.name) continue;
      for (const auto& [topic, lag] : task.lag_by_topic) lags[topic] += lag;
    }
    return array_of(lags, [&](const auto& input) {
      json::object read = flow(&Counts::reads, stage.name, input.first);
      read["lag"] = input.second;
      return read;
    });
  }

  json::array writes(const Topology::Stage& stage) const {
    const auto seen = progress_.counts.writes.find(stage.name);
    Totals topics = seen == progress_.counts.writes.end() ? Totals() : seen->second;
    for (const Node& node : topology_.nodes()) {
      if (node.inputs().empty()) continue;
      const std::size_t writer = topology_.placing(node.inputs().front().node).stage;
      if (topology_.stages()[writer].name != stage.name) continue;
      if (const auto* step = std::get_if<OperatorSpec>(&node.spec)) {
        for (const std::string& topic : step->sinks) topics[topic];
        for (const std::string& topic : step->own_topics) topics[names_.own(topic)];
      } else {
        topics[names_.repartition(std::get<RepartitionSpec>(node.spec).name)];
      }
    }
    return array_of(topics, [&](const auto& output) {
      return flow(&Counts::writes, stage.name, output.first);
    });
  }

  json::object flow(Flows flows, const std::string& stage, const std::string& topic) const {
    const auto records = [&](const Counts& counts) -> std::int64_t {
      const auto topics = (counts.*flows).find(stage);
      if (topics == (counts.*flows).end()) return 0;
      const auto found = topics->second.find(topic);
      return found == topics->second.end() ? 0 : found->second;
    };
    json::object flow{{"topic", text(topic)},
                      {"records", records(progress_.counts)},
                      {"per_second", rounded(trend_.per_second(records))}};
    if (names_.is_repartition(topic)) {
      flow["repartition"] = text(topic.substr(names_.repartition("").size()));
    }
    return flow;
  }

  const Topology& topology_;
  const Progress& progress_;
  const Trend& trend_;
  engine::Names names_;
};

json::value finding_json(const Finding& finding) {
  return json::object{
      {"severity", finding.severity == Finding::Severity::kProblem ? "problem" : "notice"},
      {"kind", finding.kind},
      {"summary", text(finding.summary)},
      {"detail", text(finding.detail)},
      {"advice", finding.advice}};
}

json::value gauge_json(const Gauge& gauge) {
  return json::object{
      {"name", text(gauge.name)},
      {"subject", text(gauge.subject)},
      {"value", std::isfinite(gauge.value) ? json::value(gauge.value) : json::value()}};
}

json::value task_json(const TaskProgress& task) {
  return json::object{{"stage", text(task.stage)},
                      {"partition", task.partition.value},
                      {"restoring", task.restoring},
                      {"lag", task.lag},
                      {"restore_size", task.restore_size},
                      {"restore_left_ms", ms_or_null(task.restore_time_left)},
                      {"staleness_ms", task.staleness.count()},
                      {"stalled_ms", task.stalled_for.count()},
                      {"notes", array_of(task.notes, text)},
                      {"gauges", array_of(task.gauges, gauge_json)}};
}

json::value standby_json(const StandbyProgress& standby) {
  return json::object{
      {"stage", text(standby.stage)}, {"partition", standby.partition.value},
      {"heir", standby.heir},         {"warm", standby.warm},
      {"lag", standby.lag},           {"staleness_ms", ms_or_null(standby.staleness)}};
}

json::value instance_json(const InstanceInfo& instance) {
  json::object tasks;
  for (const auto& [stage, partitions] : instance.tasks) {
    tasks[as_utf8(stage)] = array_of(partitions, [](Partition each) { return each.value; });
  }
  return json::object{{"id", text(instance.id)},
                      {"address", text(instance.address)},
                      {"same_topology", instance.same_topology},
                      {"tasks", std::move(tasks)}};
}

json::value cut_json(const Cut& cut) {
  return json::object{
      {"timeline", text(cut.timeline)},      {"commit", cut.mark.commit.value},
      {"position", text(cut.mark.position)}, {"source_time_ms", epoch_ms(cut.mark.source_time)},
      {"state", to_string(cut.mark.state)},  {"staleness_ms", cut.staleness.count()},
      {"held_by", text(cut.held_by)},        {"held_because", text(cut.held_because)}};
}

json::value totals_json(const Counts& counts) {
  json::object drops;
  for (const auto& [reason, count] : counts.drops) drops[as_utf8(reason)] = count;
  return json::object{{"read", counts.records_read},       {"written", counts.records_written},
                      {"bad_records", counts.bad_records}, {"commits", counts.commits},
                      {"aborts", counts.aborts},           {"drops", std::move(drops)}};
}

json::value point_json(const Trend::Point& point) {
  return json::object{{"read_per_second", rounded(point.read_per_second)},
                      {"written_per_second", rounded(point.written_per_second)},
                      {"lag", point.lag},
                      {"staleness_ms", point.staleness.count()},
                      {"commit_ms", point.commit_time.count()}};
}

}  // namespace

std::string to_status(const Topology& topology, const Snapshot& snapshot, const Trend& trend) {
  const Progress& progress = snapshot.progress;
  const Resources& used = snapshot.resources;
  return json::serialize(json::object{
      {"format", 1},
      {"version", WEIR_VERSION},
      {"app_id", text(snapshot.app_id)},
      {"instance", text(progress.instance)},
      {"rehearsal", snapshot.rehearsal},
      {"started_ms", epoch_ms(snapshot.started)},
      {"now_ms", epoch_ms(snapshot.now)},
      {"phase", name_of(progress.phase)},
      {"findings", array_of(examine(snapshot), finding_json)},
      {"current", point_json(trend.point_for(progress))},
      {"totals", totals_json(progress.counts)},
      {"resources", json::object{{"memory_bytes", used.memory},
                                 {"memory_budget_bytes", used.memory_budget},
                                 {"disk_bytes", used.disk},
                                 {"disk_free_bytes", used.disk_free}}},
      {"cuts", array_of(progress.cuts, cut_json)},
      {"stages", array_of(topology.stages(), StageWriter(topology, snapshot, trend))},
      {"tasks", array_of(progress.tasks, task_json)},
      {"standbys", array_of(progress.standbys, standby_json)},
      {"generation", progress.generation},
      {"instances", array_of(progress.instances, instance_json)},
  });
}

std::string to_history(const Trend& trend) {
  return json::serialize(array_of(trend.history(), point_json));
}

}  // namespace weir::http
