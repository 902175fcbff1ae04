#include "engine/deploy/provision.h"

#include <algorithm>
#include <functional>
#include <vector>

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "engine/deploy/own_topics.h"
#include "engine/deploy/upgrade.h"
#include "engine/logger.h"

namespace weir::engine {
namespace {

using log::Failure;
using log::Fault;
using log::Outcome;

Failure permanent(const Error& error) { return {Fault::kPermanent, error.message}; }

class Provisioner {
 public:
  Provisioner(const Topology& topology, const Settings& settings, log::Log& log, const Clock& clock)
      : topology_(topology), settings_(settings), log_(log), clock_(clock) {}

  Outcome<Deployment> run() && {
    // The manifest is written after the topics that it lists, so it is read before they are
    // surveyed for good. Then a topic that is listed but absent has really been deleted.
    for (const auto step :
         {&Provisioner::survey, &Provisioner::check_outputs, &Provisioner::read_manifest,
          &Provisioner::agree_on_incarnation, &Provisioner::survey, &Provisioner::check_upgrade,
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
    for (const std::string& topic : output_topics(topology_, settings_)) {
      if (layout().topics.contains(topic)) continue;
      if (settings_.new_output_partitions == 0) {
        return permanent(missing_topic(topic, "output", layout().topics));
      }
      if (Outcome<> made = admin_->create({topic, settings_.new_output_partitions}); !made)
        return made;
    }
    return {};
  }

  Outcome<> read_manifest() {
    if (Outcome<> ready = ensure(manifest_topic(names_)); !ready) return ready;
    Outcome<Deployed> deployed = read_deployed(log_, *admin_, names_);
    if (!deployed) return deployed.error();
    deployed_ = *std::move(deployed);
    deployment_.started = deployed_.started;
    return {};
  }

  // Instances that start together must mark their copies of a new store alike.
  Outcome<> agree_on_incarnation() {
    // Unique enough: one instance does not create the same changelog twice in a millisecond.
    const std::uint64_t own = std::hash<std::string>{}(
        fmt::format("{} {}", settings_.instance, clock_.now().time_since_epoch().count()));
    const Manifest next = next_manifest(deployed_.manifest, topology_, layout(), names_, own);
    const auto is_new = [&](const auto& store) { return store.second.incarnation == own; };
    if (!deployed_.next_incarnation && std::ranges::any_of(next.stores, is_new)) {
      if (Outcome<> proposed = propose_incarnation(log_, names_, own); !proposed) return proposed;
      if (Outcome<> read = read_manifest(); !read) return read;
    }
    incarnation_ = deployed_.next_incarnation.value_or(own);
    return {};
  }

  Outcome<> check_upgrade() {
    next_ = next_manifest(deployed_.manifest, topology_, layout(), names_, incarnation_);
    const std::vector<Difference> found = differences(deployed_.manifest, next_, layout(), names_);

    Status fit = check_intact(deployed_, next_, layout(), names_);
    if (fit) fit = check_accepted(found, settings_.config.accepted_changes);
    if (!fit) return permanent(fit.error());

    const Logger logger(settings_.config.log);
    for (const Difference& difference : found) {
      logger(difference.acceptance.empty() ? LogLevel::kInfo : LogLevel::kWarning, "upgrade: {}",
             difference.what);
    }
    return {};
  }

  Outcome<> ensure_own_topics() {
    for (const OwnTopic& topic : own_topics(topology_, settings_, layout())) {
      if (Outcome<> ready = ensure(topic); !ready) return ready;
    }
    return {};
  }

  Outcome<> ensure(const OwnTopic& topic) {
    const log::TopicSpec& spec = topic.spec;
    const auto found = layout().topics.find(spec.name);
    if (found == layout().topics.end()) {
      if (Outcome<> made = admin_->create(spec); !made) return made;
    } else if (const Status fits = topic.check_partitions(found->second); !fits) {
      return permanent(fits.error());
    }
    if (topic.essential.empty()) return {};

    Outcome<log::Properties> actual = admin_->settings(spec.name);
    if (!actual) return actual.error();
    if (const Status fits = topic.check_settings(*actual); !fits) return permanent(fits.error());
    topic_settings_[spec.name] = *std::move(actual);
    return {};
  }

  Outcome<> record_manifest() {
    deployment_.fingerprint = next_.fingerprint();
    for (const auto& [name, store] : next_.stores) {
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
    if (next_ == deployed_.manifest) return {};
    return write_manifest(log_, names_, next_);
  }

  const Topology& topology_;
  const Settings& settings_;
  log::Log& log_;
  const Clock& clock_;
  Names names_ = settings_.names();
  std::unique_ptr<log::Admin> admin_ = log_.admin();

  Deployed deployed_;
  std::uint64_t incarnation_ = 0;
  Manifest next_;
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
