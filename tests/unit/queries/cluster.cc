#include "tests/unit/queries/cluster.h"

#include <algorithm>
#include <set>
#include <stop_token>
#include <thread>

#include "api/query/host.h"
#include "engine/executor/threads.h"
#include "engine/log/partitioner.h"
#include "engine/placement/control_record.h"
#include "engine/serving/served_state.h"
#include "tests/support/child.h"

namespace weir::test {

using namespace std::chrono_literals;

struct QueryCluster::Member {
  ~Member() { stop.request_stop(); }

  std::unique_ptr<log::EmbeddedLog> log;
  std::unique_ptr<state::Disk> disk = state::make_memory_disk();
  std::unique_ptr<engine::Instance> instance;
  std::unique_ptr<query::Host> host;
  std::stop_source stop;
  std::jthread thread;
};

QueryCluster::QueryCluster(const Result<Topology>& topology, const std::vector<TopicInfo>& topics,
                           std::size_t instances, QueryConfig config, std::int32_t standbys)
    : topology_(answer(topology)),
      topics_(topics),
      config_(std::move(config)),
      standbys_(standbys) {
  if (config_.listen.empty()) config_.listen = "0";
  if (config_.limits.wait == QueryLimits().wait) config_.limits.wait = live::kPatience;
  for (const TopicInfo& topic : topics) log_.ensure_topic(topic.name, topic.partitions);
  while (members_.size() < instances) join();
  settle();
}

QueryCluster::~QueryCluster() {
  hold_commits(false);
  for (const auto& member : members_) {
    if (member) member->stop.request_stop();
  }
}

std::size_t QueryCluster::join() {
  auto member = std::make_unique<Member>();
  member->log = log_.connect({.group = "weir.app.group",
                              .session_timeout = Duration::zero(),
                              .transaction_timeout = 1h,
                              .mishap = [this](log::Call call) { return mishap_at(call); }});
  const engine::Settings settings{
      .config = {.app_id = "app", .commit_interval = 5ms, .standbys = standbys_, .query = config_},
      .instance = "instance-" + std::to_string(members_.size())};
  member->instance =
      answer(engine::Instance::open(topology_, settings, {*member->log, *member->disk, clock_}));
  member->host = answer(query::Host::start(member->instance->served()));
  member->thread =
      std::jthread([&self = *member] { (void)engine::run_on_threads(*self.instance, self.stop); });
  members_.push_back(std::move(member));
  return members_.size() - 1;
}

void QueryCluster::stop(std::size_t instance) { members_[instance].reset(); }

void QueryCluster::kill(std::size_t instance) {
  members_[instance]->host.reset();
  members_[instance]->log->sever();
  stop(instance);
}

void QueryCluster::settle() {
  live::await("the instances to share the tasks", [&] {
    const auto living = members_.size() - std::count(members_.begin(), members_.end(), nullptr);
    std::set<std::int32_t> generations;
    for (const auto& member : members_) {
      if (!member) continue;
      const auto grant = member->instance->served().grant();
      if (!grant || grant->tasks.empty() || grant->plan->members.size() != living) return false;
      if (member->instance->progress().phase != Phase::kRunning) return false;
      generations.insert(grant->generation.value);
    }
    return generations.size() == 1;
  });
  skip(engine::ServedState::kLease);
}

void QueryCluster::hold_commits(bool held) {
  hold_commits_ = held;
  hold_commits_.notify_all();
}

log::Mishap QueryCluster::mishap_at(log::Call call) {
  if (call == log::Call::kCommit && hold_commits_) {
    commit_is_held_ = true;
    hold_commits_.wait(true);
    commit_is_held_ = false;
  }
  return call == log::Call::kAdmin && refuse_questions_ ? log::Mishap::kRefused
                                                        : log::Mishap::kNone;
}

RecordPlace QueryCluster::write(const std::string& topic, const RawRecord& record,
                                std::optional<Partition> to) {
  const std::int32_t partitions = std::ranges::find(topics_, topic, &TopicInfo::name)->partitions;
  const Partition partition = to ? *to : log::partition_of(*record.key, partitions);
  return {topic, partition, log_.append({topic, partition}, record)};
}

Queries QueryCluster::queries(std::size_t instance, Way way) const {
  if (way == Way::kInProcess) return members_[instance]->host->queries();
  return answer(Queries::connect(address(instance)));
}

std::string QueryCluster::address(std::size_t instance) const {
  return members_[instance]->instance->served().address();
}

Progress QueryCluster::progress(std::size_t instance) const {
  return members_[instance]->instance->progress();
}

}  // namespace weir::test
