// The checks that any application gets. Those of a connector are in doctor_connector.cc.
#include "api/app/commands/doctor.h"

#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "api/app/commands/check.h"
#include "api/app/commands/plan.h"
#include "engine/deploy/layout.h"
#include "engine/logger.h"

namespace weir::app {
namespace {

// An outage that begins on a Friday evening should lose nothing.
constexpr std::chrono::hours kLongOutage{72};

std::optional<std::int64_t> number_in(const std::string& text) {
  std::int64_t number = 0;
  return absl::SimpleAtoi(text, &number) ? std::optional(number) : std::nullopt;
}

std::string altering(const std::string& topic, const std::string& setting) {
  return fmt::format(
      "kafka-configs.sh --bootstrap-server \"$BROKERS\" --alter --topic {} --add-config {}", topic,
      setting);
}

class Doctor {
 public:
  Doctor(const Topology& topology, const engine::Settings& settings, const Evidence& evidence)
      : topology_(topology), settings_(settings), evidence_(evidence) {}

  std::vector<Finding> run() && {
    check_broker();
    check_start();
    check_compaction();
    check_retention();
    for (const SourceSpec* source : sources_of(topology_)) {
      if (source->connector) diagnose_connector(*source, evidence_, findings_);
    }
    return std::move(findings_);
  }

 private:
  std::string broker_setting(const std::string& name) const {
    return evidence_.broker.contains(name) ? evidence_.broker.at(name) : "";
  }

  void check_broker() {
    Check check("broker", findings_);
    const log::ClusterFacts& cluster = evidence_.cluster;
    if (evidence_.broker.empty()) {
      check.unchecked("the broker does not give its settings",
                      "run this as a user with DescribeConfigs on the cluster");
    }
    check_timeouts(check);
    check_replication(check);
    if (broker_setting("unclean.leader.election.enable") == "true") {
      check.warning("unclean leader election can lose committed records",
                    "set unclean.leader.election.enable=false on the brokers");
    }
    check.otherwise(fmt::format("{} broker(s) answer, and allow these timeouts", cluster.brokers));

    Check library("library", findings_);
    if (!cluster.library_is_recommended) {
      library.warning(fmt::format("librdkafka {} has faults that later ones mend", cluster.library),
                      "for production, install 2.6.1 or later; the program needs no rebuild");
    }
    library.otherwise("librdkafka " + cluster.library);
  }

  void check_timeouts(Check& check) const {
    const auto within = [&](const char* flag, Duration asked, const char* limit, bool is_most) {
      const std::optional<std::int64_t> allowed = number_in(broker_setting(limit));
      if (!allowed || (is_most ? asked.count() <= *allowed : asked.count() >= *allowed)) return;
      check.problem(
          fmt::format("{} is {}, but the broker's {} is {}", flag, asked.count(), limit, *allowed),
          fmt::format("give {} {}", flag, *allowed));
    };
    const Config& config = settings_.config;
    within("--session-timeout-ms", config.session_timeout, "group.min.session.timeout.ms", false);
    within("--session-timeout-ms", config.session_timeout, "group.max.session.timeout.ms", true);
    within("--transaction-timeout-ms", config.transaction_timeout, "transaction.max.timeout.ms",
           true);
  }

  void check_replication(Check& check) const {
    const log::ClusterFacts& cluster = evidence_.cluster;
    for (const auto& [topic, setting] :
         {std::pair{"__transaction_state", "transaction.state.log.replication.factor"},
          std::pair{"__consumer_offsets", "offsets.topic.replication.factor"}}) {
      if (cluster.replicas.contains(topic)) continue;
      if (number_in(broker_setting(setting)) <= cluster.brokers) continue;
      check.problem(fmt::format("Kafka cannot create {}, since {} is {} and there are {} broker(s)",
                                topic, setting, broker_setting(setting), cluster.brokers),
                    "start more brokers, or lower that setting and its min.isr");
    }
    if (settings_.config.replication_factor > cluster.brokers) {
      check.problem(fmt::format("--replication-factor is {}, but there are {} broker(s)",
                                settings_.config.replication_factor, cluster.brokers),
                    fmt::format("give --replication-factor {}", cluster.brokers));
    }
    for (const auto& [topic, replicas] : cluster.replicas) {
      if (replicas > 1 || cluster.brokers == 1 || !settings_.names().is_machinery(topic)) continue;
      check.warning(fmt::format("topic {} has one replica, so one lost disk loses it", topic),
                    "add replicas with kafka-reassign-partitions.sh, and give "
                    "--replication-factor 3 for the topics to come");
    }
  }

  void check_start() {
    Check check("topics", findings_);
    for (const SourceSpec* source : sources_of(topology_)) {
      if (assembles(*source) && source->check && !source->check(survey_.topics)) {
        return check.unchecked("whether they fit the topology", "first mend the markers");
      }
    }
    const Result<DeploymentPlan> plan = plan_deployment(topology_, settings_, survey_);
    for (const Error& obstacle : plan ? plan->obstacles : std::vector{plan.error()}) {
      check.problem(obstacle);
    }
    check.otherwise("they fit the topology, and so does the state that is deployed");
  }

  bool is_compacted(const std::string& topic) const {
    return absl::StrContains(survey_.setting(topic, "cleanup.policy"), "compact");
  }

  void check_compaction() {
    Check check("compaction", findings_);
    for (const SourceSpec* source : sources_of(topology_)) {
      for (const TopicInfo& topic : read_by(*source, survey_.topics)) {
        if (!survey_.settings.contains(topic.name)) {
          check.unchecked(fmt::format("the broker does not give the settings of {}", topic.name),
                          "run this as a user with DescribeConfigs on that topic");
        } else if (assembles(*source) && is_compacted(topic.name)) {
          check.problem(fmt::format("topic {} is compacted, which removes records that a "
                                    "transaction needs to be complete",
                                    topic.name),
                        altering(topic.name, "cleanup.policy=delete"));
        }
      }
    }
    for (const std::string& topic : engine::global_topics(topology_)) {
      const std::string policy = survey_.setting(topic, "cleanup.policy");
      if (!absl::StrContains(policy, "delete")) continue;
      if (survey_.setting(topic, "retention.ms") == "-1") continue;
      check.warning(fmt::format("the global topic {} drops old keys, so a new instance would look "
                                "up less than an old one",
                                topic),
                    altering(topic, "cleanup.policy=compact"));
    }
    if (broker_setting("log.cleaner.enable") == "false") {
      check.warning("the broker compacts nothing, so changelogs and restores grow without end",
                    "set log.cleaner.enable=true on the brokers");
    }
    check.otherwise("no topic is compacted that must not be");
  }

  void check_retention() {
    Check check("retention", findings_);
    for (const auto& [input, reading] : evidence_.readings) check_reading(check, input, reading);
    for (const TopicInfo& topic : read_by(topology_, survey_.topics)) {
      if (survey_.setting(topic.name, "cleanup.policy") == "compact") continue;
      const Duration kept{number_in(survey_.setting(topic.name, "retention.ms")).value_or(-1)};
      if (kept < Duration::zero() || kept >= kLongOutage) continue;
      check.warning(fmt::format("topic {} keeps records for {} ms, so a longer outage loses some",
                                topic.name, kept.count()),
                    altering(topic.name, "retention.ms=604800000"));
    }
    const auto minutes = number_in(broker_setting("offsets.retention.minutes"));
    if (minutes && std::chrono::minutes{*minutes} < kLongOutage) {
      check.warning(fmt::format("the broker forgets a stopped application's offsets after {} "
                                "minutes",
                                *minutes),
                    "set offsets.retention.minutes=10080 on the brokers");
    }
    check.otherwise("nothing unread has been deleted, and inputs outlast a stop of three days");
  }

  void check_reading(Check& check, const TopicPartition& input, const Reading& reading) const {
    const auto& [start, end] = reading.extent;
    const std::string place = engine::describe(input);
    const auto going_on = [&](const std::string& offset) {
      return fmt::format(
          "start afresh with `reset --to-start`, or go on with `reset --keep-state --to-offset "
          "{}:{}={}`",
          input.topic, input.partition.value, offset);
    };
    if (!reading.committed) {
      if (!survey_.deployed.started.contains(input)) return;
      check.problem(fmt::format("the committed offset of {} has expired", place), going_on("N"));
    } else if (const NextOffset next = reading.committed->next; next < start) {
      check.problem(fmt::format("offsets {} to {} of {} were deleted before they were read",
                                next.value, start.value - 1, place),
                    "raise the topic's retention; then " + going_on(std::to_string(start.value)));
    } else if (next > end) {
      check.problem(fmt::format("{} has been read to offset {} but ends at {}, so it was "
                                "re-created or truncated",
                                place, next.value, end.value),
                    going_on(std::to_string(start.value)));
    }
  }

  const Topology& topology_;
  const engine::Settings& settings_;
  const Evidence& evidence_;
  const Survey& survey_ = evidence_.survey;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> diagnose(const Topology& topology, const engine::Settings& settings,
                              const Evidence& evidence) {
  return Doctor(topology, settings, evidence).run();
}

}  // namespace weir::app
