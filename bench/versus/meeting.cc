#include "bench/versus/meeting.h"

#include <cmath>
#include <ctime>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <boost/json.hpp>
#include <fmt/core.h>

#include <weir/config.h>

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
namespace json = boost::json;

constexpr const char* kWeir = "weir";
constexpr const char* kStreams = "kafka_streams";
constexpr const char* kBare = "bare_librdkafka";

/// A heap keeps Kafka Streams' speed if it leaves it this much of it.
constexpr double kSameSpeed = 0.9;

/// Check a smaller heap on the full input too: one that suits --quick can make a long run thrash.
StreamsTuning tuning_for(const Job& job, const Rules& rules) {
  static const std::map<std::string, std::int64_t> kHeapMib{
      {"pass_through", 128}, {"count", 512},      {"count_large", 512},
      {"window", 128},       {"stream_join", 64}, {"foreign_key_join", 512},
      {"assemble", 1024},    {"nexmark_1", 128},  {"nexmark_3", 512},
      {"nexmark_5", 512},    {"nexmark_7", 256},  {"nexmark_8", 512},
  };
  const StreamsTuning best{.heap_mib = kHeapMib.at(job.name),
                           .transactional_stores = job.name == "window"};
  return {rules.heap_mib.value_or(best.heap_mib),
          rules.transactional_stores.value_or(best.transactional_stores)};
}

std::int64_t events_of(const Job& job, const Rules& rules) {
  if (rules.records) return *rules.records / job.records_per_event;
  return rules.quick ? job.quick_events : job.events;
}

Input new_input(const Job& job, const Rules& rules) {
  static int inputs = 0;
  return {rules.brokers, fmt::format("{}-{}-{}", job.name, std::time(nullptr), ++inputs),
          rules.partitions};
}

std::string title_of(const Job& job, const Rules& rules) {
  return fmt::format("{}: {} records, median of {}, output checked", job.name,
                     events_of(job, rules) * job.records_per_event, rules.rounds);
}

std::chrono::seconds warm_up_time(const Rules& rules) { return rules.quick ? 6s : 20s; }

/// Races them in turn, round after round. Returns each one's typical lap, by its name.
std::map<std::string, Lap> race_all(const Job& job, const Rules& rules, Report& report,
                                    json::object& figures) {
  const Input input = new_input(job, rules);
  Track track(job, input, events_of(job, rules));
  std::vector<std::pair<Entry, std::unique_ptr<Runner>>> field;
  const auto enters = [&](const char* name) { return absl::StrContains(name, rules.only); };
  if (enters(kWeir)) field.emplace_back(Entry{kWeir}, weir_runner(job, input, rules.terms));
  if (enters(kStreams)) {
    field.emplace_back(Entry{kStreams},
                       streams_runner(job, input, rules.terms, tuning_for(job, rules)));
    track.warm_up(*field.back().second, warm_up_time(rules));
  }
  if (enters(kBare) && job.name == "pass_through") {
    field.emplace_back(Entry{kBare}, bare_runner(input, rules.terms));
  }
  for (int round = 0; round < rules.rounds; ++round) {
    for (auto& [entry, runner] : field) {
      entry.laps.push_back(track.race(*runner, {.live = rules.quick ? 1s : 4s}));
    }
  }

  report.heading(title_of(job, rules));
  std::map<std::string, Lap> typical;
  for (const auto& [entry, runner] : field) {
    figures[entry.contender] = report.row(entry);
    typical[entry.contender] = entry.typical();
  }
  if (enters(kWeir)) {
    report.at_most(job.name + ", Weir's peak MiB against its budget", typical[kWeir].peak_mib,
                   static_cast<double>(Config{}.memory_budget >> 20U));
  }
  return typical;
}

/// Weir's figures over Kafka Streams'.
class Ratios {
 public:
  void add(const Lap& weir, const Lap& streams) {
    cpu_.push_back(weir.records_per_cpu_second / streams.records_per_cpu_second);
    wall_.push_back(weir.records_per_second / streams.records_per_second);
    memory_.push_back(weir.peak_mib / streams.peak_mib);
    if (weir.p99_ms && streams.p99_ms) p99_.push_back(*weir.p99_ms / *streams.p99_ms);
  }

  void judge(const Match& match, Report& report, json::object& figures) const {
    if (cpu_.empty()) return;
    const auto label = [&](const char* what) {
      return fmt::format("{}, Weir's {} over Kafka Streams'", match.name, what);
    };
    figures["cpu_ratio"] =
        report.at_least(label("records per CPU-second"), mean(cpu_), match.target);
    figures["cpu_target"] = match.target;
    figures["wall_ratio"] = report.at_least(label("records per second"), mean(wall_), 1);
    figures["memory_ratio"] = report.at_most(label("peak memory"), mean(memory_), 0.25);
    if (!p99_.empty()) figures["p99_ratio"] = report.at_most(label("p99 latency"), mean(p99_), 1);
  }

 private:
  static double mean(const std::vector<double>& ratios) {
    double product = 1;
    for (const double ratio : ratios) product *= ratio;
    return std::pow(product, 1 / static_cast<double>(ratios.size()));
  }

  std::vector<double> cpu_;
  std::vector<double> wall_;
  std::vector<double> memory_;
  std::vector<double> p99_;
};

Entry race_weir(std::string label, const Job& job, const Rules& rules, const Course& course = {}) {
  const Input input = new_input(job, rules);
  Track track(job, input, events_of(job, rules));
  const std::unique_ptr<Runner> weir = weir_runner(job, input, rules.terms);
  Entry entry{std::move(label)};
  for (int round = 0; round < rules.rounds; ++round)
    entry.laps.push_back(track.race(*weir, course));
  return entry;
}

}  // namespace

json::object compare(const Match& match, const Rules& rules, Report& report) {
  json::object figures;
  Ratios ratios;
  for (const Job& job : match.jobs) {
    json::object& own = match.jobs.size() == 1 ? figures : figures[job.name].emplace_object();
    const std::map<std::string, Lap> laps = race_all(job, rules, report, own);
    if (!laps.contains(kWeir)) continue;
    if (laps.contains(kStreams)) ratios.add(laps.at(kWeir), laps.at(kStreams));
    if (laps.contains(kBare)) {
      figures["bare_cpu_ratio"] = report.at_least(
          "Weir's records per CPU-second over the bare loop's",
          laps.at(kWeir).records_per_cpu_second / laps.at(kBare).records_per_cpu_second, 0.9);
    }
  }
  ratios.judge(match, report, figures);
  return figures;
}

json::object calibrate(const Match& match, const Rules& rules, Report& report) {
  json::object figures;
  for (const Job& job : match.jobs) {
    const Input input = new_input(job, rules);
    Track track(job, input, events_of(job, rules));
    report.heading(title_of(job, rules));
    const auto speed_with = [&](const StreamsTuning& tuning) {
      Entry entry{fmt::format("{} MiB{}", tuning.heap_mib,
                              tuning.transactional_stores ? ", transactional" : "")};
      const std::unique_ptr<Runner> streams = streams_runner(job, input, rules.terms, tuning);
      try {
        track.warm_up(*streams, warm_up_time(rules));
        while (std::ssize(entry.laps) < rules.rounds)
          entry.laps.push_back(track.race(*streams, {}));
      } catch (const std::runtime_error& error) {
        if (!absl::StrContains(error.what(), "OutOfMemoryError")) throw;
        return 0.0;
      }
      figures[job.name + ", " + entry.contender] = report.row(entry);
      return entry.typical().records_per_cpu_second;
    };
    StreamsTuning tuning = tuning_for(job, rules);
    const double speed = speed_with(tuning);
    speed_with({tuning.heap_mib, !tuning.transactional_stores});
    speed_with({2 * tuning.heap_mib, tuning.transactional_stores});
    for (tuning.heap_mib /= 2; speed_with(tuning) > kSameSpeed * speed;) tuning.heap_mib /= 2;
  }
  return figures;
}

json::object scale(const Rules& rules, Report& report) {
  json::object figures;
  const auto race = [&](const char* label, const Job& job, const Rules& varied,
                        Course course = {}) {
    const Entry entry = race_weir(label, job, varied, course);
    figures[label] = report.row(entry);
    return entry.typical();
  };
  Rules base = rules;
  base.records = events_of(count(), rules) / 2;
  report.heading("scaling, of Weir at " + title_of(count(), base));
  const Lap plain = race("as it is", count(), base, {.live = 4s, .idle = 10s});

  Rules varied = base;
  varied.records = *base.records * 10;
  const Lap longer = race("ten times the input", count(), varied);
  varied = base;
  varied.terms.threads = 2;
  race("two workers", count(), varied);
  varied = base;
  varied.partitions = 64;
  race("64 partitions", count(), varied, {.live = 4s});
  varied = base;
  varied.records = *base.records / 4;
  double quickest = *plain.p99_ms;
  for (const Duration interval : {20ms, 10ms, 5ms}) {
    varied.terms.commit_interval = interval;
    const std::string label = fmt::format("a commit every {} ms", interval.count());
    quickest = std::min(quickest, *race(label.c_str(), count(), varied, {.live = 4s}).p99_ms);
  }

  figures["time_ratio"] =
      report.at_most("The time for ten times the input, as a multiple",
                     10 * plain.records_per_second / longer.records_per_second, 11);
  figures["memory_ratio"] =
      report.at_most("The memory for it, as a multiple", longer.peak_mib / plain.peak_mib, 1.1);
  figures["quickest_p99_ms"] = report.at_most("p99 with quick commits, in ms", quickest, 50);
  figures["idle_percent"] = report.at_most("Idle, in percent of a core", *plain.idle_percent, 1);
  return figures;
}

}  // namespace weir::bench
