#include "engine/deploy/provision.h"

#include <functional>
#include <vector>

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "engine/deploy/manifest.h"

namespace weir::engine {
namespace {

using log::Failure;
using log::Fault;
using log::Outcome;

Failure permanent(const Error& error) { return {Fault::kPermanent, error.message}; }

struct OwnTopic {
  log::TopicSpec spec;
  /// Settings without which records would be lost, so an existing topic must have them too.
  std::vector<std::string> essential{};
  bool any_partition_count = false;
};

OwnTopic compacted(std::string name, std::int32_t partitions) {
  // Only closed segments are compacted, so small ones keep a restore short.
  return {
      {std::move(name), partitions, {{"cleanup.policy", "compact"}, {"segment.bytes", "67108864"}}},
      {"cleanup.policy"}};
}

OwnTopic kept_until_deleted(std::string name, std::int32_t partitions) {
  return {{std::move(name),
           partitions,
           {{"cleanup.policy", "delete"},
            {"retention.ms", "-1"},
            {"retention.bytes", "-1"},
            {"segment.bytes", "67108864"}}},
          {"cleanup.policy", "retention.ms", "retention.bytes"}};
}

OwnTopic for_people(std::string name) {
  return {kept_until_deleted(std::move(name), 1).spec, {}, true};
}

class Provisioner {
 public:
  Provisioner(const Topology& topology, const Settings& settings, log::Log& log, const Clock& clock)
      : topology_(topology), settings_(settings), log_(log), clock_(clock) {}

  Outcome<Deployment> run() && {
    // The manifest is written after the topics that it lists, so it is read before they are
    // surveyed for good. Then a topic that is listed but absent has really been deleted.
    for (const auto step :
         {&Provisioner::survey, &Provisioner::check_outputs, &Provisioner::read_manifest,
          &Provisioner::survey, &Provisioner::check_nothing_was_deleted,
          &Provisioner::ensure_own_topics, &Provisioner::survey, &Provisioner::record_manifest}) {
      if (Outcome<> done = (this->*step)(); !done) return done.error();
    }
    deployment_.slots = layout().topics.at(names_.slots());
    return std::move(deployment_);
  }

 private:
  const Layout& layout() const { return deployment_.layout; }

  Outcome<> survey() {
    const auto existing = admin_->topics();
    if (!existing) return existing.error();
    Result<Layout> laid = lay_out(topology_, names_, *existing);
    if (!laid) return permanent(laid.error());
    if (Status fits = check_changelog_partitions(topology_, names_, *laid); !fits) {
      return permanent(fits.error());
    }
    deployment_.layout = *std::move(laid);
    return {};
  }

  Outcome<> check_outputs() {
    std::vector<std::string> outputs;
    for (const Node& node : topology_.nodes()) {
      if (const auto* step = std::get_if<OperatorSpec>(&node.spec)) {
        outputs.insert(outputs.end(), step->sinks.begin(), step->sinks.end());
      }
    }
    if (dead_letters() && !settings_.config.dead_letter_topic.empty()) {
      outputs.push_back(settings_.config.dead_letter_topic);
    }
    for (const std::string& topic : outputs) {
      if (layout().topics.contains(topic)) continue;
      if (settings_.new_output_partitions == 0) {
        return permanent(missing_topic(topic, "output", layout().topics));
      }
      if (Outcome<> made = admin_->create({topic, settings_.new_output_partitions}); !made)
        return made;
    }
    return {};
  }

  bool dead_letters() const {
    return settings_.config.on_bad_record == BadRecordPolicy::kDeadLetter;
  }

  Outcome<> read_manifest() {
    if (Outcome<> ready = ensure(compacted(names_.manifest(), 1)); !ready) return ready;
    Outcome<Deployed> deployed = read_deployed(log_, *admin_, names_);
    if (!deployed) return deployed.error();
    stored_ = std::move(deployed->manifest);
    deployment_.started = std::move(deployed->started);
    return {};
  }

  Outcome<> check_nothing_was_deleted() {
    std::set<std::string> recorded;
    for (const auto& [name, store] : stored_.stores) recorded.insert(names_.changelog(name));
    for (const auto& [name, count] : stored_.repartitions)
      recorded.insert(names_.repartition(name));
    for (const OwnTopic& topic : own_topics()) {
      if (!recorded.contains(topic.spec.name) || layout().topics.contains(topic.spec.name))
        continue;
      return permanent({fmt::format(
          "topic {} has been deleted, and what it held is lost; restore it, or start afresh under "
          "a new application id",
          topic.spec.name)});
    }
    return {};
  }

  std::vector<OwnTopic> own_topics() const {
    const log::Properties brief{{"cleanup.policy", "delete"}, {"retention.ms", "86400000"}};
    std::vector<OwnTopic> topics{
        {{names_.control(), 1, brief}},
        {{names_.slots(), settings_.config.max_instances, brief}, {}, true},
    };
    if (dead_letters() && settings_.config.dead_letter_topic.empty()) {
      topics.push_back(for_people(settings_.dead_letter_topic()));
    }
    for (const Node& node : topology_.nodes()) {
      if (const auto* step = std::get_if<OperatorSpec>(&node.spec)) {
        for (const std::string& name : step->own_topics)
          topics.push_back(for_people(names_.own(name)));
      }
    }
    for (std::size_t index = 0; index < layout().stages.size(); ++index) {
      const StageLayout& stage = layout().stages[index];
      for (const std::string& store : topology_.stages()[index].stores) {
        topics.push_back(compacted(names_.changelog(store), stage.tasks));
      }
      for (const auto& [topic, node] : stage.inputs) {
        if (!std::holds_alternative<RepartitionSpec>(topology_.nodes()[node].spec)) continue;
        topics.push_back(kept_until_deleted(topic.name, topic.partitions));
      }
    }
    return topics;
  }

  Outcome<> ensure_own_topics() {
    for (const OwnTopic& topic : own_topics()) {
      if (Outcome<> ready = ensure(topic); !ready) return ready;
    }
    return {};
  }

  Outcome<> ensure(const OwnTopic& topic) {
    const log::TopicSpec& spec = topic.spec;
    const auto found = layout().topics.find(spec.name);
    if (found == layout().topics.end()) {
      if (Outcome<> made = admin_->create(spec); !made) return made;
    } else if (!topic.any_partition_count && found->second != spec.partitions) {
      return permanent({fmt::format("topic {} has {} partitions; create it again with {}",
                                    spec.name, found->second, spec.partitions)});
    }
    if (topic.essential.empty()) return {};

    Outcome<log::Properties> actual = admin_->settings(spec.name);
    if (!actual) return actual.error();
    for (const std::string& key : topic.essential) {
      const auto setting = actual->find(key);
      if (setting == actual->end() || setting->second == spec.settings.at(key)) continue;
      return permanent({fmt::format("topic {} has {}={}, which would lose records; set {}={}",
                                    spec.name, key, setting->second, key, spec.settings.at(key))});
    }
    topic_settings_[spec.name] = *std::move(actual);
    return {};
  }

  Manifest describe_topology() const {
    // Unique enough: one instance does not create the same changelog twice in a millisecond.
    const std::uint64_t fresh = std::hash<std::string>{}(
        fmt::format("{} {}", settings_.instance, clock_.now().time_since_epoch().count()));
    Manifest manifest;
    for (std::size_t index = 0; index < layout().stages.size(); ++index) {
      const Topology::Stage& stage = topology_.stages()[index];
      const StageLayout& laid = layout().stages[index];
      manifest.stages.push_back({stage.name, laid.tasks, {}, stage.stores});
      for (const auto& [topic, node] : laid.inputs) {
        manifest.stages.back().topics.push_back(topic.name);
        if (const auto* repartition = std::get_if<RepartitionSpec>(&topology_.nodes()[node].spec)) {
          manifest.repartitions[repartition->name] = topic.partitions;
        }
      }
      for (const std::string& store : stage.stores) {
        const auto known = stored_.stores.find(store);
        manifest.stores[store] = {
            laid.tasks, known == stored_.stores.end() ? fresh : known->second.incarnation};
      }
    }
    return manifest;
  }

  Outcome<> record_manifest() {
    const Manifest manifest = describe_topology();
    deployment_.fingerprint = manifest.fingerprint();
    for (const auto& [name, store] : manifest.stores) {
      const std::string topic = names_.changelog(name);
      std::int64_t lifetime_ms = 0;
      if (!absl::SimpleAtoi(topic_settings_[topic]["delete.retention.ms"], &lifetime_ms)) {
        return permanent(
            {fmt::format("the broker gave no delete.retention.ms for topic {}; allow "
                         "this application DescribeConfigs on it",
                         topic)});
      }
      deployment_.changelogs[name] = {topic, store.incarnation, Duration{lifetime_ms}};
    }
    if (manifest == stored_) return {};
    return write_manifest(log_, names_, manifest);
  }

  const Topology& topology_;
  const Settings& settings_;
  log::Log& log_;
  const Clock& clock_;
  Names names_ = settings_.names();
  std::unique_ptr<log::Admin> admin_ = log_.admin();

  Manifest stored_;
  std::map<std::string, log::Properties> topic_settings_;
  Deployment deployment_;
};

}  // namespace

Outcome<Deployment> provision(const Topology& topology, const Settings& settings, log::Log& log,
                              const Clock& clock) {
  return Provisioner(topology, settings, log, clock).run();
}

Status check_changelog_partitions(const Topology& topology, const Names& names,
                                  const Layout& layout) {
  for (std::size_t index = 0; index < layout.stages.size(); ++index) {
    const StageLayout& stage = layout.stages[index];
    for (const std::string& store : topology.stages()[index].stores) {
      const auto changelog = layout.topics.find(names.changelog(store));
      if (changelog == layout.topics.end() || changelog->second == stage.tasks) continue;
      return Error{fmt::format(
          "the store '{}' has {} partitions in topic {}, but its input, {}, now makes {} tasks, so "
          "keys would not find their state; put key_by() with {} partitions before it, or start "
          "afresh under a new application id",
          store, changelog->second, changelog->first, topology.stages()[index].name, stage.tasks,
          changelog->second)};
    }
  }
  return {};
}

}  // namespace weir::engine
