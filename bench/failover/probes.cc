#include "bench/failover/probes.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "bench/failover/job.h"
#include "bench/harness/topics.h"
#include "bench/harness/workload.h"
#include "engine/log/kafka.h"
#include "engine/log/partitioner.h"

namespace weir::bench::failover {
namespace {

using namespace std::chrono_literals;

/// Half of the probes go to the first few entries, so that a write lost in a crash shows.
constexpr std::int64_t kBusyEntries = 64;

/// Distinct, and scattered, so that the changelogs are not in the order of their keys.
std::uint64_t key_of(std::int64_t entry) {
  return static_cast<std::uint64_t>(entry + 1) * 0x9e3779b97f4a7c15U;
}

Partition task_of(std::uint64_t key) { return log::partition_of(big_endian(key), kTasks); }

}  // namespace

Timestamp wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Probes::Probes(const std::string& brokers, const std::string& name, std::int64_t entries)
    : input_(name + "-input"),
      entries_(entries),
      log_(must(log::open_kafka({.brokers = brokers, .group = "bench", .deadline = 60s}))),
      producer_(log_->producer()),
      consumer_(log_->consumer(log::ReadPattern::kControl, {})),
      random_(entries) {
  if (entries < kBusyEntries) throw std::runtime_error("--records must be at least 64");
  Topics topics{brokers};
  topics.create(input_, kTasks);
  topics.create(name + "-output", kTasks);
  const Timestamp now = wall_time();
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    topics.write({input_, task_of(key_of(entry))}, {big_endian(key_of(entry)), "", now});
  }
  topics.flush();
  for (std::int32_t task = 0; task < kTasks; ++task) {
    lanes_.at(task).output = must(consumer_->open({name + "-output", {task}}, {}));
  }
}

void Probes::pump() {
  if (!stopped_ && wall_time() >= next_round_) {
    next_round_ = std::max(next_round_ + 20ms, wall_time());
    for (std::int32_t task = 0; task < kTasks; ++task) send(task);
  }
  must(producer_->flush(0ms));
  for (Lane& lane : lanes_) take_answers(lane);
  must(consumer_->serve());
}

void Probes::send(std::int32_t task) {
  std::uniform_int_distribution<std::int64_t> entry(
      0, (random_() % 2 == 0 ? kBusyEntries : entries_) - 1);
  std::uint64_t key = key_of(entry(random_));
  while (task_of(key).value != task) key = key_of(entry(random_));
  must(producer_->send({input_, {task}}, {big_endian(key), big_endian(sent_), wall_time()}));
  lanes_.at(task).awaited.push_back({sent_++, key, ++counts_[key]});
}

void Probes::take_answers(Lane& lane) {
  for (; const log::Message* answer = lane.output->peek(); lane.output->pop()) {
    if (lane.awaited.empty()) throw std::runtime_error("an answer came that no probe awaits");
    const Probe probe = lane.awaited.front();
    if (answer->record.key != big_endian(probe.key) ||
        answer->record.value != big_endian(probe.serial) + entry_of(probe.key, probe.count)) {
      throw std::runtime_error(fmt::format("the answer to probe {} is wrong", probe.serial));
    }
    lane.awaited.pop_front();
    ++answered_;
    const Timestamp now = wall_time();
    longest_pause_ = std::max(longest_pause_, now - lane.last_answer);
    lane.last_answer = now;
    if (probe.serial >= marked_) lane.resumed_at = std::min(lane.resumed_at, now);
  }
  if (const log::Failure* failure = lane.output->failure()) {
    throw std::runtime_error(failure->message);
  }
}

void Probes::mark() {
  marked_ = sent_;
  longest_pause_ = {};
  for (Lane& lane : lanes_) lane.resumed_at = Timestamp::max();
}

bool Probes::resumed() const { return resumed_at() != Timestamp::max(); }

Timestamp Probes::resumed_at() const {
  return std::ranges::max_element(lanes_, {}, &Lane::resumed_at)->resumed_at;
}

Duration Probes::longest_pause() const {
  const Timestamp quietest = std::ranges::min_element(lanes_, {}, &Lane::last_answer)->last_answer;
  return std::max(longest_pause_, wall_time() - quietest);
}

}  // namespace weir::bench::failover
