// What every benchmark shares: its flags, its clocks and its table.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/config.h>
#include <weir/graph.h>
#include <weir/progress.h>
#include <weir/result.h>

namespace weir::bench {

/// The value of a result that has to be a success.
template <class T, class E>
T must(Result<T, E>&& result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

struct Figures {
  double records_per_second = 0;
  double records_per_cpu_second = 0;  ///< Of the process and its children, not of the broker.
  double peak_mib = 0;                ///< Resident.
  double startup_seconds = 0;         ///< Until the first records were done. The rates omit it.
};

/// Times one run, from its first report of progress to its last.
class Meter {
 public:
  /// Says how many records are done in all.
  void observe(std::int64_t done);
  /// Counts from now instead, for work that shows no progress until it is nearly over.
  void start();
  Figures figures() const;

 private:
  struct Reading {
    std::int64_t done = 0;
    std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
    double cpu_seconds = cpu_time();
  };

  static double cpu_time();

  Reading made_;
  std::optional<Reading> first_;
  Reading last_;
};

/// One way to do a workload's job. Both functions are given a name that is unique to the run, for
/// its topics and its group. Each is called in a process of its own, and throws to fail.
struct Contender {
  std::string name;
  std::function<void(const std::string& run, Meter&)> work;
  std::function<void(const std::string& run)> check;
};

class Workload {
 public:
  /// Reads the flags that bench/run passes on, and exits if they are wrong.
  Workload(std::string name, std::int64_t default_records, int argc, const char* const* argv);

  const std::string& brokers() const { return brokers_; }
  std::int64_t records() const { return records_; }
  /// Whether --only lets this contender run.
  bool includes(const std::string& name) const { return name.find(only_) != std::string::npos; }
  /// A name that no other workload or invocation uses.
  std::string unique(const std::string& name) const;
  /// Weir's defaults, with a fresh application id and state directory.
  Config config(const std::string& run) const;

  /// Runs a step, such as filling topics, in a process of its own: the main one must stay small
  /// and have no threads, because every measurement starts as a fork of it.
  static void prepare(const std::function<void()>& step);

  /// Runs the contenders in turn, round after round, and prints the median of each one's rates with
  /// its highest peak of memory. Returns the same, with nothing for one that --only left out.
  std::vector<std::optional<Figures>> compare(const std::vector<Contender>& contenders) const;

  /// Each prints a verdict. A miss makes exit_code() nonzero.
  void expect_at_least(const std::string& what, double value, double target);
  void expect_at_most(const std::string& what, double value, double target);
  int exit_code() const { return missed_ ? 1 : 0; }

 private:
  void judge(const std::string& what, double value, const std::string& target, bool met);

  std::string name_;
  std::string prefix_;
  std::string brokers_;
  std::string scratch_;
  std::int64_t records_;
  int rounds_ = 3;
  std::string only_;
  bool missed_ = false;
};

/// Runs a topology until `done` says so, and then stops it, which commits.
void run_until(const Topology& topology, const Config& config,
               const std::function<bool(const Counts&)>& done);

/// The same, for a condition on more than the counts.
void watch_until(const Topology& topology, const Config& config,
                 const std::function<bool(const Progress&)>& done);

/// Runs a topology until it has read and committed this many records.
void run_until_read(const Topology& topology, const Config& config, std::int64_t records,
                    Meter& meter);

}  // namespace weir::bench
