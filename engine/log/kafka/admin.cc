// When admin requests are made again, and on which handle.
#include <algorithm>
#include <thread>

#include "engine/log/failures.h"
#include "engine/log/kafka/admin_session.h"

namespace weir::log::kafka {
namespace {

using namespace std::chrono_literals;

class KafkaAdmin final : public Maintenance {
 public:
  explicit KafkaAdmin(const Cluster& cluster) : cluster_(cluster) {}

  /// Any broker may answer, so a topic that was listed before is gone only if none has it.
  Outcome<std::vector<TopicInfo>> topics() override {
    return persist(deadline(), [&](AdminSession& session) -> Outcome<std::vector<TopicInfo>> {
      auto listed = session.topics();
      if (!listed) return listed;
      for (const TopicInfo& before : listed_) {
        if (std::ranges::binary_search(*listed, before.name, {}, &TopicInfo::name)) continue;
        if (auto absent = session.confirm_absent(before.name); !absent) return absent.error();
      }
      listed_ = *listed;
      return listed;
    });
  }

  Outcome<> create(const TopicSpec& topic) override {
    const Deadline until = deadline();
    auto created = persist(until, [&](AdminSession& session) { return session.create(topic); });
    if (!created) return created;
    // The controller answers before the brokers have heard, and the next client may ask any.
    for (; !until.passed(); std::this_thread::sleep_for(kPropagationPause)) {
      const auto known =
          persist(until, [&](AdminSession& session) { return session.knows({topic.name, {0}}); });
      if (!known) return known.error();
      if (!*known) continue;
      const auto asked =
          persist(until, [&](AdminSession& session) { return session.census(topic.name); });
      if (!asked) return asked.error();
      if (asked->lack == 0) return {};
    }
    return Failure{Fault::kRetriable,
                   "topic " + topic.name + " was created, but is not yet listed"};
  }

  Outcome<Properties> settings(const std::string& topic) override {
    return persist(deadline(), [&](AdminSession& session) { return session.settings(topic); });
  }

  Outcome<std::vector<Watermarks>> watermarks(std::span<const TopicPartition> of) override {
    if (of.empty()) return std::vector<Watermarks>{};
    return persist(deadline(), [&](AdminSession& session) { return session.watermarks(of); });
  }

  Outcome<> delete_before(const std::map<TopicPartition, NextOffset>& starts) override {
    if (starts.empty()) return {};
    return persist(deadline(),
                   [&](AdminSession& session) { return session.delete_before(starts); });
  }

  Outcome<Checkpoints> committed(std::span<const TopicPartition> of) override {
    if (of.empty()) return Checkpoints{};
    // A commit returns a moment before its offsets are stable, and that is worth waiting for. A
    // transaction that is really open is not: the caller has other tasks to get on with.
    const Deadline until = deadline();
    for (const Deadline patience{kMarkerTime};; std::this_thread::sleep_for(kPropagationPause)) {
      auto found = persist(until, [&](AdminSession& session) { return session.committed(of); });
      if (!found) return found.error();
      const std::optional<TopicPartition>& unstable = found->unstable;
      if (!unstable) return std::move(found->offsets);
      if (patience.passed()) {
        return Failure{Fault::kRetriable,
                       "an open transaction holds the offset of " + name_of(*unstable)};
      }
    }
  }

  Outcome<ClusterFacts> facts() override {
    return persist(deadline(), [](AdminSession& session) { return session.facts(); });
  }

  Outcome<Properties> broker_settings() override {
    return persist(deadline(), [](AdminSession& session) { return session.broker_settings(); });
  }

  Outcome<std::size_t> members() override {
    return persist(deadline(), [](AdminSession& session) { return session.members(); });
  }

  Outcome<std::map<TopicPartition, NextOffset>> offsets_at(std::span<const TopicPartition> of,
                                                           Timestamp time) override {
    if (of.empty()) return std::map<TopicPartition, NextOffset>{};
    const std::int64_t ms = std::max(time, Timestamp{}).time_since_epoch().count();
    return persist(deadline(), [&](AdminSession& session) { return session.list_offsets(of, ms); });
  }

  Outcome<> set_offsets(const Checkpoints& offsets) override {
    if (offsets.empty()) return {};
    return persist(deadline(), [&](AdminSession& session) { return session.set_offsets(offsets); });
  }

  Outcome<> delete_topic(const std::string& topic) override {
    const Deadline until = deadline();
    auto gone = persist(until, [&](AdminSession& session) { return session.delete_topic(topic); });
    if (!gone) return gone;
    for (; !until.passed(); std::this_thread::sleep_for(kPropagationPause)) {
      const auto listed = topics();
      if (!listed) return listed.error();
      if (std::ranges::count(*listed, topic, &TopicInfo::name) == 0) return {};
    }
    return Failure{Fault::kRetriable, "topic " + topic + " was deleted, but is still listed"};
  }

 private:
  static constexpr Duration kPropagationPause = 10ms;
  static constexpr Duration kMarkerTime = 100ms;
  static constexpr Duration kRetryPause = 50ms;

  Deadline deadline() const { return Deadline{cluster_.options.deadline}; }

  /// Tries until the deadline, each time on a new handle: librdkafka's admin calls go on asking a
  /// leader or a coordinator that has moved.
  template <class Attempt>
  std::invoke_result_t<Attempt, AdminSession&> persist(const Deadline& until, Attempt attempt) {
    for (Duration pause = kRetryPause;; pause *= 2) {
      if (!session_) session_ = std::make_unique<AdminSession>(cluster_);
      if (const auto started = session_->start_call(until); !started) {
        session_.reset();
        return started.error();
      }
      auto outcome = attempt(*session_);
      if (outcome || outcome.error().fault != Fault::kRetriable) return outcome;
      session_.reset();
      if (until.left() < 3 * pause) return outcome;
      std::this_thread::sleep_for(pause);
    }
  }

  const Cluster& cluster_;
  std::unique_ptr<AdminSession> session_;
  std::vector<TopicInfo> listed_;
};

}  // namespace

std::unique_ptr<Maintenance> make_admin(const Cluster& cluster) {
  return std::make_unique<KafkaAdmin>(cluster);
}

}  // namespace weir::log::kafka
