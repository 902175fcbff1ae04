#include "bench/versus/observer.h"

#include <algorithm>
#include <ctime>
#include <fstream>
#include <set>
#include <stdexcept>
#include <thread>
#include <utility>

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "bench/harness/workload.h"
#include "engine/log/kafka.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr auto kPollInterval = 25ms;
constexpr auto kSettling = 1500ms;
constexpr auto kPatience = 3min;

/// The second word is Kafka Streams' for the two topics of a foreign-key join.
bool passes_records_on(const std::string& topic) {
  return (absl::StrContains(topic, "repartition") || absl::StrContains(topic, "SUBSCRIPTION")) &&
         !topic.ends_with("-changelog");
}

}  // namespace

Observer::Observer(const Input& input, Runner& runner, std::string run)
    : prefix_(input.prefix + "."),
      runner_(runner),
      run_(std::move(run)),
      log_(must(log::open_kafka(
          {.brokers = input.brokers, .group = runner.group_of(run_), .deadline = 60s}))),
      admin_(log_->admin()) {
  std::ofstream(fmt::format("/proc/{}/clear_refs", runner_.pid())) << 5;
}

Stretch Observer::watch_until_done(Steady::duration limit) {
  struct Reading {
    Progress progress{};
    Steady::time_point time = Steady::now();
    std::chrono::nanoseconds cpu{};
  };
  list_topics();
  std::optional<Reading> first;
  Reading last;
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    const std::optional<Progress> progress = look();
    const Reading now{progress.value_or(last.progress), Steady::now(), cpu_time()};
    if (now.progress != last.progress) last = now;
    if (!first && progress) {
      first = now;
      list_topics();  // By now it has made its own.
    }
    if (first && now.time - first->time > limit) break;
    if (last.progress.caught_up && now.time - last.time > kSettling) break;
    if (now.time - last.time > kPatience) throw std::runtime_error(run_ + " has stalled");
  }
  return {static_cast<double>(last.progress.read - first->progress.read) /
              static_cast<double>(last.progress.read),
          last.time - first->time, cpu_time() - first->cpu};
}

void Observer::list_topics() {
  inputs_ = internal_ = outputs_ = {};
  for (const TopicInfo& topic : must(admin_->topics())) {
    for (Partition partition; partition.value < topic.partitions; ++partition.value) {
      const TopicPartition place{topic.name, partition};
      if (topic.name.starts_with(prefix_)) inputs_.push_back(place);
      if (topic.name == run_) outputs_.push_back(place);
      if (absl::StrContains(topic.name, run_) && passes_records_on(topic.name)) {
        internal_.push_back(place);
      }
    }
  }
}

// The offsets are read before the ends, so that the ends cover all that those commits wrote.
std::optional<Observer::Progress> Observer::look() {
  std::vector<TopicPartition> places = inputs_;
  places.insert(places.end(), internal_.begin(), internal_.end());
  const log::Outcome<log::Checkpoints> committed = admin_->committed(places);
  if (!committed) return std::nullopt;

  Progress progress;
  std::set<std::string> in_use;  // A job need not read every topic of its input.
  for (const auto& [place, checkpoint] : *committed) {
    (place.topic.starts_with(prefix_) ? progress.read : progress.passed_on) +=
        checkpoint.next.value;
    in_use.insert(place.topic);
  }
  if (progress.read == 0) return std::nullopt;
  if (progress.read < input_size_) return progress;

  std::vector<TopicPartition> used = inputs_;
  std::erase_if(used, [&](const TopicPartition& place) { return !in_use.contains(place.topic); });
  input_size_ = sum_of_ends(used);
  progress.caught_up = progress.read == input_size_ && progress.passed_on == sum_of_ends(internal_);
  if (progress.caught_up) progress.written = sum_of_ends(outputs_);
  return progress;
}

std::int64_t Observer::sum_of_ends(const std::vector<TopicPartition>& places) {
  std::int64_t sum = 0;
  if (places.empty()) return sum;
  for (const log::Watermarks& marks : must(admin_->watermarks(places))) sum += marks.end.value;
  return sum;
}

std::chrono::nanoseconds Observer::cpu_time() {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(runner_.pid(), &clock) != 0 || clock_gettime(clock, &used) != 0) {
    throw std::runtime_error("cannot read the CPU time of " + run_);
  }
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

double Observer::peak_mib() {
  std::ifstream status(fmt::format("/proc/{}/status", runner_.pid()));
  double kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kib) return kib / 1024;
  }
  throw std::runtime_error("cannot read the peak memory of " + run_);
}

}  // namespace weir::bench
