// Instances on real threads that share an embedded log, and call each other over loopback gRPC.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <weir/graph.h>
#include <weir/query.h>

#include "engine/clock.h"
#include "engine/log/embedded.h"

namespace weir::test {

enum class Way : std::uint8_t { kInProcess, kOverGrpc };

class QueryCluster {
 public:
  /// It starts `instances` of them, and waits as `settle` does. Unless `config` says otherwise,
  /// they listen on free ports and wait for as long as a busy machine may need.
  QueryCluster(const Result<Topology>& topology, const std::vector<TopicInfo>& topics,
               std::size_t instances, QueryConfig config = {}, std::int32_t standbys = 0);
  ~QueryCluster();

  /// Instances are numbered in the order that they joined.
  std::size_t join();
  void stop(std::size_t instance);
  void kill(std::size_t instance);
  /// Waits until all that live have the same plan, and a share of its tasks.
  void settle();

  /// While this is set, commits wait before they reach the log.
  void hold_commits(bool held);
  bool commit_is_held() const { return commit_is_held_; }
  /// While this is set, the log tells no instance where a partition ends.
  void refuse_questions(bool refused) { refuse_questions_ = refused; }
  void skip(Duration time) { clock_.skipped = clock_.skipped.load() + time; }

  /// To the key's own partition, unless given another.
  RecordPlace write(const std::string& topic, const RawRecord& record,
                    std::optional<Partition> to = {});

  Queries queries(std::size_t instance, Way way = Way::kInProcess) const;
  std::string address(std::size_t instance) const;
  Progress progress(std::size_t instance) const;

 private:
  struct Member;

  struct SkippingClock final : engine::Clock {
    Timestamp now() const override { return engine::SystemClock().now() + skipped.load(); }
    engine::Instant instant() const override {
      return engine::SystemClock().instant() + skipped.load();
    }

    std::atomic<Duration> skipped{};
  };

  log::Mishap mishap_at(log::Call call);

  Topology topology_;
  std::vector<TopicInfo> topics_;
  QueryConfig config_;
  std::int32_t standbys_;
  SkippingClock clock_;
  log::EmbeddedCluster log_{clock_};
  std::atomic<bool> hold_commits_ = false;
  std::atomic<bool> commit_is_held_ = false;
  std::atomic<bool> refuse_questions_ = false;
  std::vector<std::unique_ptr<Member>> members_;  ///< Null for one that has gone.
};

/// The value of a result that has to be a success.
template <class T, class E>
T answer(Result<T, E> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

/// None for a success.
template <class T>
std::optional<QueryFault> fault_of(const QueryResult<T>& result) {
  return result ? std::nullopt : std::optional(result.error().fault);
}

}  // namespace weir::test
