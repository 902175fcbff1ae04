#include "bench/harness/workload.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <weir/application.h>

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

[[noreturn]] void quit(int code) {
  (void)std::fflush(nullptr);
  std::_Exit(code);
}

rusage usage_of(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return usage;
}

/// Runs `step` in a child process, and exits if that fails.
Figures in_child(const std::function<Figures()>& step) {
  std::array<int, 2> ends{};
  detail::check(pipe(ends.data()) == 0 && std::fflush(nullptr) == 0, "a pipe can be made");
  Figures figures;
  const pid_t child = fork();
  if (child == 0) {
    try {
      figures = step();
      quit(write(ends[1], &figures, sizeof figures) == sizeof figures ? 0 : 1);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
      quit(1);
    }
  }
  close(ends[1]);
  const bool reported = read(ends[0], &figures, sizeof figures) == sizeof figures;
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (reported) return figures;
  if (WIFSIGNALED(status)) fmt::print(stderr, "killed by signal {}\n", WTERMSIG(status));
  quit(1);
}

Figures summary_of(const std::vector<Figures>& rounds) {
  const auto sorted = [&](double Figures::* figure) {
    std::vector<double> values(rounds.size());
    std::ranges::transform(rounds, values.begin(), figure);
    std::ranges::sort(values);
    return values;
  };
  const auto median = [&](double Figures::* figure) {
    const std::vector<double> values = sorted(figure);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  };
  return {median(&Figures::records_per_second), median(&Figures::records_per_cpu_second),
          sorted(&Figures::peak_mib).back(), median(&Figures::startup_seconds)};
}

std::string row_of(const std::string& name, const Figures& figures) {
  return fmt::format("{:<24}{:>12.0f}{:>16.0f}{:>10.0f}{:>12.2f}\n", name,
                     figures.records_per_second, figures.records_per_cpu_second, figures.peak_mib,
                     figures.startup_seconds);
}

}  // namespace

double Meter::cpu_time() {
  double total = 0;
  for (const rusage& usage : {usage_of(RUSAGE_SELF), usage_of(RUSAGE_CHILDREN)}) {
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      total += static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
    }
  }
  return total;
}

void Meter::start() { first_ = Reading{last_.done}; }

void Meter::observe(std::int64_t done) {
  if (done == last_.done) return;
  last_ = Reading{done};
  if (!first_) first_ = last_;
}

Figures Meter::figures() const {
  if (!first_ || first_->done == last_.done) {
    throw std::runtime_error("the run was over too soon to time: give it more --records");
  }
  const auto peak_kib =
      std::max(usage_of(RUSAGE_SELF).ru_maxrss, usage_of(RUSAGE_CHILDREN).ru_maxrss);
  const auto records = static_cast<double>(last_.done - first_->done);
  return {records / Seconds{last_.time - first_->time}.count(),
          records / (last_.cpu_seconds - first_->cpu_seconds), static_cast<double>(peak_kib) / 1024,
          Seconds{first_->time - made_.time}.count()};
}

Workload::Workload(std::string name, std::int64_t default_records, int argc,
                   const char* const* argv)
    : name_(std::move(name)),
      prefix_(fmt::format("{}-{}-{}", name_, std::time(nullptr), getpid())),
      records_(default_records) {
  CLI::App flags{"One of Weir's benchmarks. bench/run builds it and gives it a broker."};
  flags.add_option("--brokers", brokers_, "A broker to fill with topics")->required();
  flags.add_option("--scratch", scratch_, "A directory for state")->required();
  flags.add_option("--records", records_, "The size of the input")->check(CLI::PositiveNumber);
  flags.add_option("--rounds", rounds_, "How often to run each contender")
      ->check(CLI::PositiveNumber);
  flags.add_option("--only", only_, "Run only the contenders whose name contains this");
  try {
    flags.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    quit(flags.exit(error));
  }
}

std::string Workload::unique(const std::string& name) const { return prefix_ + "-" + name; }

Config Workload::config(const std::string& run) const {
  return {
      .app_id = run, .brokers = brokers_, .state_dir = scratch_, .log_level = LogLevel::kWarning};
}

void Workload::prepare(const std::function<void()>& step) {
  in_child([&] {
    step();
    return Figures{};
  });
}

std::vector<std::optional<Figures>> Workload::compare(
    const std::vector<Contender>& contenders) const {
  std::vector<std::vector<Figures>> results(contenders.size());
  for (int round = 1; round <= rounds_; ++round) {
    for (std::size_t index = 0; index < contenders.size(); ++index) {
      const Contender& contender = contenders[index];
      if (!includes(contender.name)) continue;
      const std::string run = unique(fmt::format("{}-{}", round, index));
      results[index].push_back(in_child([&] {
        Meter meter;
        contender.work(run, meter);
        return meter.figures();
      }));
      prepare([&] { contender.check(run); });
      fmt::print(stderr, "round {}: {}", round, row_of(contender.name, results[index].back()));
    }
  }

  fmt::print("\n{}: {} records, median of {}, output checked\n", name_, records_, rounds_);
  fmt::print("{:<24}{:>12}{:>16}{:>10}{:>12}\n", "", "records/s", "per CPU-second", "peak MiB",
             "start-up s");
  std::vector<std::optional<Figures>> summaries(contenders.size());
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    if (results[index].empty()) continue;
    fmt::print(
        "{}", row_of(contenders[index].name, summaries[index].emplace(summary_of(results[index]))));
  }
  if (std::ranges::count(summaries, true, &std::optional<Figures>::has_value) == 0) {
    fmt::print(stderr, "no contender's name contains \"{}\"\n", only_);
    quit(1);
  }
  return summaries;
}

void Workload::expect_at_least(const std::string& what, double value, double target) {
  judge(what, value, fmt::format("at least {}", target), value >= target);
}

void Workload::expect_at_most(const std::string& what, double value, double target) {
  judge(what, value, fmt::format("at most {}", target), value <= target);
}

void Workload::judge(const std::string& what, double value, const std::string& target, bool met) {
  fmt::print("{}: {:.0f} ({}: {})\n", what, value, target, met ? "met" : "MISSED");
  missed_ |= !met;
}

void run_until(const Topology& topology, const Config& config,
               const std::function<bool(const Counts&)>& done) {
  watch_until(topology, config, [&](const Progress& progress) { return done(progress.counts); });
}

void watch_until(const Topology& topology, const Config& config,
                 const std::function<bool(const Progress&)>& done) {
  constexpr auto kPatience = 3min;
  Application application = must(Application::start(topology, config));
  auto last_commit = std::chrono::steady_clock::now();
  for (Progress seen; !done(seen); std::this_thread::sleep_for(10ms)) {
    Progress progress = application.progress();
    if (progress.error) throw std::runtime_error(progress.error->message);
    const auto now = std::chrono::steady_clock::now();
    if (progress.counts.commits != seen.counts.commits) last_commit = now;
    if (now - last_commit > kPatience) throw std::runtime_error("the application has stalled");
    seen = std::move(progress);
  }
  application.request_stop();
  must(application.wait());
}

void run_until_read(const Topology& topology, const Config& config, std::int64_t records,
                    Meter& meter) {
  run_until(topology, config, [&](const Counts& counts) {
    meter.observe(counts.records_read);
    return counts.records_read >= records;
  });
}

}  // namespace weir::bench
