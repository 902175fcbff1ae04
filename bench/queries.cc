// Reads a large table over loopback gRPC: point reads at a fixed rate, and one scan of it all. It
// also times processing with and without those point reads. The clients run in the same process.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <future>
#include <iterator>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/application.h>
#include <weir/builder.h>
#include <weir/query.h>
#include <weir/table.h>

#include "bench/harness/topics.h"
#include "bench/harness/workload.h"
#include "engine/log/partitioner.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Stopwatch = std::chrono::steady_clock;

constexpr KeyValueStore<std::int64_t, std::int64_t> kTriples{.name = "triples", .queryable = true};
constexpr std::int32_t kTablePartitions = 4;
constexpr std::int64_t kReadsPerSecond = 10'000;
constexpr std::int64_t kClients = 8;
constexpr auto kReadingTime = 10s;

/// Each key from 0 has three times itself.
struct Input {
  std::string topic;
  std::int64_t keys;

  void fill(const std::string& brokers) const {
    Topics topics(brokers);
    topics.create(topic, kTablePartitions);
    const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
    for (std::int64_t number = 0; number < keys; ++number) {
      const std::string key = encode_key(number);
      topics.write({topic, log::partition_of(key, kTablePartitions)},
                   {key, encode_key(3 * number), now});
    }
    topics.flush();
  }

  Topology topology() const {
    Builder builder;
    builder.table(Topic<std::int64_t, std::int64_t>{topic}, kTriples);
    return must(builder.build());
  }
};

/// An application that answers, and a client of it.
struct Served {
  Served(const Input& input, Config config)
      : application(must(Application::start(input.topology(), listening(std::move(config))))),
        client(must(Queries::connect(must(application.queries().plan(kPatient)).at(0).address))) {
    must(client.get(kTriples, -1, kPatient));
  }

  static Config listening(Config config) {
    config.query.listen = "0";
    return config;
  }

  static inline const ReadOptions kPatient{.timeout = 2min};
  Application application;
  Queries client;
};

struct Latencies {
  double per_second = 0;
  double median_us = 0;
  double p99_us = 0;
};

/// Reads random keys on a timetable until it is told to end. A read is timed from when it was due,
/// so a stall counts against every read that it delays.
class Readers {
 public:
  /// With `all_there`, a missing key is a wrong answer.
  Readers(const Queries& client, std::int64_t per_second, std::int64_t keys, bool all_there)
      : per_second_(per_second) {
    for (std::int64_t turn = 0; turn < kClients; ++turn) {
      clients_.push_back(std::async(std::launch::async,
                                    [=, this] { return read(client, turn, keys, all_there); }));
    }
  }

  ~Readers() { ending_ = true; }

  Latencies end() {
    ending_ = true;
    const std::chrono::duration<double> elapsed = Stopwatch::now() - start_;
    std::vector<double> all;
    for (auto& client : clients_) std::ranges::copy(client.get(), std::back_inserter(all));
    std::ranges::sort(all);
    return {static_cast<double>(all.size()) / elapsed.count(), all.at(all.size() / 2),
            all.at(all.size() * 99 / 100)};
  }

 private:
  std::vector<double> read(const Queries& client, std::int64_t turn, std::int64_t keys,
                           bool all_there) const {
    std::mt19937_64 random(static_cast<std::uint64_t>(turn));
    std::vector<double> times;
    for (; !ending_; turn += kClients) {
      const auto due = start_ + (turn * std::chrono::nanoseconds(1s) / per_second_);
      std::this_thread::sleep_until(due);
      const std::int64_t key = std::uniform_int_distribution<std::int64_t>(0, keys - 1)(random);
      const std::optional<std::int64_t> value = must(client.get(kTriples, key));
      times.push_back(std::chrono::duration<double, std::micro>(Stopwatch::now() - due).count());
      if (value ? *value != 3 * key : all_there) {
        throw std::runtime_error(fmt::format("the answer for key {} is wrong", key));
      }
    }
    return times;
  }

  std::int64_t per_second_;
  Stopwatch::time_point start_ = Stopwatch::now();
  std::atomic<bool> ending_ = false;
  std::vector<std::future<std::vector<double>>> clients_;
};

void scan_all(const Served& served, std::int64_t keys, Meter& meter) {
  std::int64_t next = 0;
  const auto check = [&](const Stored<std::int64_t, std::int64_t>& entry) {
    if (entry.key != next || entry.value != 3 * next) {
      throw std::runtime_error(fmt::format("entry {} of the scan is wrong", next));
    }
    ++next;
  };
  meter.start();
  ScanOptions range;
  do {
    range.resume = must(served.client.scan(kTriples, range, check)).resume;
  } while (!range.resume.empty());
  if (next != keys) throw std::runtime_error(fmt::format("the scan gave {} entries", next));
  meter.observe(keys);
}

Contender processing(const std::string& name, const Workload& workload, const Input& input,
                     bool with_reads) {
  const auto work = [=, &workload](const std::string& run, Meter& meter) {
    const Served served(input, workload.config(run));
    std::optional<Readers> readers;
    if (with_reads) readers.emplace(served.client, kReadsPerSecond, input.keys, false);
    for (std::int64_t read = 0; read < input.keys; std::this_thread::sleep_for(10ms)) {
      const Progress progress = served.application.progress();
      if (progress.error) throw std::runtime_error(progress.error->message);
      meter.observe(read = progress.counts.records_read);
    }
    if (readers) {
      const Latencies got = readers->end();
      fmt::print(stderr, "{:.0f} reads a second, p99 {:.0f} us\n", got.per_second, got.p99_us);
    }
    if (must(served.client.get(kTriples, input.keys - 1)) != 3 * (input.keys - 1)) {
      throw std::runtime_error("the last key is wrong");
    }
  };
  return {name, work, [](const std::string& /*run*/) {}};
}

/// It is measured in a process of its own, which has to hand the figures back.
Latencies idle_reads(const Input& input, const Config& config, std::int64_t per_second) {
  void* shared =
      mmap(nullptr, sizeof(Latencies), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  detail::check(shared != MAP_FAILED, "a page can be shared");
  Workload::prepare([&] {
    const Served served(input, config);
    Readers warm_up(served.client, per_second, input.keys, true);
    std::this_thread::sleep_for(2s);
    warm_up.end();
    Readers readers(served.client, per_second, input.keys, true);
    std::this_thread::sleep_for(kReadingTime);
    *static_cast<Latencies*>(shared) = readers.end();
  });
  return *static_cast<Latencies*>(shared);
}

int queries(Workload workload) {
  const Input table{workload.unique("table"), workload.records()};
  const Input stream{workload.unique("stream"), workload.records() / 4};
  const Config loaded = workload.config(workload.unique("loaded"));
  Workload::prepare([&] {
    for (const Input& input : {table, stream}) input.fill(workload.brokers());
    Meter unused;
    run_until_read(table.topology(), loaded, table.keys, unused);
  });

  const auto scan = [&](const std::string& /*run*/, Meter& meter) {
    scan_all(Served(table, loaded), table.keys, meter);
  };
  const auto results =
      workload.compare({{"scan", scan, [](const std::string& /*run*/) {}},
                        processing("processing alone", workload, stream, false),
                        processing("processing with reads", workload, stream, true)});
  if (results[0]) {
    workload.expect_at_most("Peak MiB in a scan", results[0]->peak_mib,
                            static_cast<double>(loaded.memory_budget >> 20U));
  }
  if (results[1] && results[2]) {
    fmt::print("Reads cost processing {:.0f}% of its rate\n",
               100 * (1 - (results[2]->records_per_second / results[1]->records_per_second)));
  }

  const Latencies gentle = idle_reads(table, loaded, kReadsPerSecond / 2);
  fmt::print("At {:.0f} point reads a second: median {:.0f} us, p99 {:.0f} us\n", gentle.per_second,
             gentle.median_us, gentle.p99_us);
  const Latencies idle = idle_reads(table, loaded, kReadsPerSecond);
  fmt::print("Median point read, in microseconds: {:.0f}\n", idle.median_us);
  // The timetable is exactly 10,000, less those under way at the end.
  workload.expect_at_least("Point reads a second", idle.per_second, 0.999 * kReadsPerSecond);
  workload.expect_at_most("Their p99, in microseconds", idle.p99_us, 5'000);
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::queries({"queries", 10'000'000, argc, argv});
}
