#include "api/app/commands/plan.h"

#include <algorithm>
#include <set>
#include <utility>

#include <weir/debezium_options.h>

#include "engine/deploy/own_topics.h"
#include "engine/deploy/provision.h"
#include "engine/deploy/upgrade.h"
#include "operators/cdc/assembly/topics.h"

namespace weir::app {
namespace {

class DeploymentPlanner {
 public:
  DeploymentPlanner(const Topology& topology, const engine::Settings& settings,
                    const Survey& survey, const engine::Layout& layout)
      : topology_(topology), settings_(settings), survey_(survey), layout_(layout) {}

  DeploymentPlan run() && {
    list_users_topics();
    list_own_topics();
    list_own_acls();
    for (const SourceSpec* source : sources_of(topology_)) list_acls(*source);
    compare_with_deployed();
    return std::move(plan_);
  }

 private:
  void require(const Status& condition) {
    if (!condition) plan_.obstacles.push_back(condition.error());
  }

  void allow_topic(const std::string& name, const char* operation, bool prefixed = false) {
    plan_.acls.push_back({"topic", name, prefixed, {operation}});
  }

  void list_users_topics() {
    const auto list = [&](const char* role, const std::string& topic) {
      const std::int32_t partitions = survey_.partitions_of(topic);
      plan_.topics.push_back({role, {topic, partitions}, partitions != 0});
      if (partitions == 0) require(engine::missing_topic(topic, role, layout_.topics));
    };
    for (const std::string& topic : layout_.input_topics()) {
      if (!names_.is_repartition(topic)) list("input", topic);
    }
    for (const std::string& topic : engine::global_topics(topology_)) {
      list("global", topic);
      allow_topic(topic, "Read");
    }
    for (const std::string& topic : engine::output_topics(topology_, settings_)) {
      list("output", topic);
      allow_topic(topic, "Write");
    }
  }

  void list_own_topics() {
    const Status tasks_fit = engine::check_changelog_partitions(topology_, names_, layout_);
    require(tasks_fit);
    for (const engine::OwnTopic& topic : engine::own_topics(topology_, settings_, layout_)) {
      const std::int32_t partitions = survey_.partitions_of(topic.spec.name);
      plan_.topics.push_back({"own", topic.spec, partitions != 0});
      if (partitions == 0) continue;
      if (topic.any_partition_count) plan_.topics.back().spec.partitions = partitions;
      if (tasks_fit) require(topic.check_partitions(partitions));
      const auto actual = survey_.settings.find(topic.spec.name);
      if (actual != survey_.settings.end()) require(topic.check_settings(actual->second));
    }
  }

  // Read, Write and Delete each imply Describe.
  void list_own_acls() {
    const std::string& prefix = names_.prefix();
    std::vector<DeploymentPlan::Acl> own{
        {"group", names_.group(), false, {"Read"}},
        {"transactional-id", prefix, true, {"Write"}},
        {"topic", prefix, true, {"Read", "Write", "DescribeConfigs"}},
        {"topic", prefix, true, {"Create"}, "creating its own topics"},
        {"topic", prefix, true, {"Delete"}, "reset"},
    };
    const auto repartitions = [](const Node& node) {
      return std::holds_alternative<RepartitionSpec>(node.spec);
    };
    if (std::ranges::any_of(topology_.nodes(), repartitions)) {
      allow_topic(names_.repartition(""), "Delete", true);  // To purge what has been read.
    }
    plan_.acls.insert(plan_.acls.begin(), own.begin(), own.end());
  }

  // A table's topic is read from whenever it comes to exist, and one that may not be read looks
  // just like one that does not exist yet.
  void list_acls(const SourceSpec& source) {
    std::set<std::string> topics;
    for (const TopicInfo& topic : read_by(source, survey_.topics)) topics.insert(topic.name);
    if (const DebeziumOptions* connector = source.connector.get()) {
      const cdc::ConnectorTopics names(*connector);
      for (const std::string& table : connector->tables) topics.insert(names.topic_of(table));
      if (connector->messages) topics.insert(names.topic_of(""));
      if (connector->tables.empty()) {
        const std::string prefix = connector->prefix + ".";
        std::erase_if(topics, [&](const std::string& topic) { return topic.starts_with(prefix); });
        allow_topic(prefix, "Read", true);
      }
    }
    for (const std::string& topic : topics) allow_topic(topic, "Read");
  }

  void compare_with_deployed() {
    const engine::Manifest& deployed = survey_.deployed.manifest;
    const engine::Manifest next = engine::next_manifest(deployed, topology_, layout_, names_, 0);
    plan_.deployed = !deployed.stages.empty();
    require(engine::check_intact(survey_.deployed, next, layout_, names_));
    for (const engine::Difference& found : engine::differences(deployed, next, layout_, names_)) {
      const bool refused = found.refused(settings_.config.accepted_changes);
      plan_.changes.push_back({found.what, found.acceptance, refused});
      if (refused) require(Error{found.refusal()});
    }
  }

  const Topology& topology_;
  const engine::Settings& settings_;
  const Survey& survey_;
  const engine::Layout& layout_;
  engine::Names names_ = settings_.names();
  DeploymentPlan plan_{settings_.config.app_id, settings_.config.replication_factor};
};

}  // namespace

Result<DeploymentPlan> plan_deployment(const Topology& topology, const engine::Settings& settings,
                                       const Survey& survey) {
  const Result<engine::Layout> layout = engine::lay_out(topology, settings.names(), survey.topics);
  if (!layout) return layout.error();
  return DeploymentPlanner(topology, settings, survey, *layout).run();
}

}  // namespace weir::app
