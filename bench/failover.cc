// Kills, adds and removes instances that hold much state, and times the gaps in their output.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include <fmt/core.h>

#include "bench/failover/contender.h"
#include "bench/failover/job.h"
#include "bench/failover/probes.h"
#include "bench/harness/workload.h"

namespace weir::bench::failover {
namespace {

using namespace std::chrono_literals;

/// Both of the group and of a transaction. It is Weir's default.
constexpr Duration kTimeout = 10s;

struct Times {
  Duration build{};
  Duration restart{};
  Duration restart_outage{};
  Duration restore{};
  Duration join{};
  Duration join_pause{};
  Duration leave_pause{};
  Duration rejoin_pause{};
  Duration takeover{};
};

/// Takes one contender through every scenario, each starting from what the last one left.
class Trial {
 public:
  Trial(const Workload& workload, std::string program, const std::string& label)
      : program_(std::move(program)),
        config_(workload.config(workload.unique(label))),
        probes_(workload.brokers(), config_.app_id, workload.records()) {}

  Times run() {
    build();
    restart();
    restore();
    join();
    leave_and_rejoin();
    take_over();
    probes_.stop();
    pump_until("the last answers", [&] { return probes_.unanswered() == 0; });
    stop(kFirst);
    pump_for(1s);  // An answer too many would come now.
    for (const std::size_t seat : {kFirst, kSecond}) std::filesystem::remove_all(state_of(seat));
    return times_;
  }

 private:
  static constexpr std::size_t kFirst = 0;
  static constexpr std::size_t kSecond = 1;

  void build() {
    start(kFirst);
    times_.build = time_from_given("the state to be built");
  }

  void restart() {
    const Timestamp killed = kill(kFirst);
    start(kFirst);
    times_.restart = time_from_given("the restart");
    times_.restart_outage = probes_.resumed_at() - killed;
  }

  void restore() {
    stop(kFirst);
    std::filesystem::remove_all(state_of(kFirst));
    probes_.mark();
    start(kFirst);
    times_.restore = time_from_given("the restore");
  }

  void join() {
    const Timestamp began = wall_time();
    times_.join_pause = pause_during([&] {
      start_second();
      times_.join = wall_time() - began;
    });
  }

  void leave_and_rejoin() {
    times_.leave_pause = pause_during([&] { stop(kSecond); });
    times_.rejoin_pause = pause_during([&] { start_second(); });
  }

  void take_over() {
    const Timestamp killed = kill(kSecond);
    pump_until("the takeover", [&] { return probes_.resumed(); });
    times_.takeover = probes_.resumed_at() - killed;
  }

  Duration time_from_given(const char* what) {
    pump_until(what, [&] { return probes_.resumed() && seats_[kFirst]->given(); });
    const Duration taken = probes_.resumed_at() - seats_[kFirst]->given().value();
    settle();
    return taken;
  }

  Duration pause_during(const std::function<void()>& change) {
    probes_.mark();
    change();
    settle();
    return probes_.longest_pause();
  }

  /// Waits until the input so far is answered, and then for anything that follows from a change.
  void settle() {
    const std::int64_t sent = probes_.answered() + probes_.unanswered();
    pump_until("the backlog",
               [&] { return probes_.answered() > sent && probes_.unanswered() < 200; });
    pump_for(3s);
  }

  void start_second() {
    start(kSecond);
    pump_until("an even share, with warm standbys", [&] {
      return seats_[kFirst]->holds(kTasks / 2) && seats_[kSecond]->holds(kTasks / 2);
    });
  }

  std::string state_of(std::size_t seat) const {
    return fmt::format("{}/{}-{}", config_.state_dir, config_.app_id, seat);
  }

  void start(std::size_t seat) {
    seats_.at(seat) =
        std::make_unique<Process>(live::Command{program_, config_.brokers, config_.app_id,
                                                state_of(seat), std::to_string(kTimeout.count())});
  }

  void stop(std::size_t seat) {
    const auto process = std::move(seats_.at(seat));
    process->signal(SIGTERM);
    pump_until("a clean stop", [&] { return !process->running(); });
    keep_log(*process, seat);
    if (process->wait() != 0) throw std::runtime_error("a stop failed:\n" + process->errors());
  }

  Timestamp kill(std::size_t seat) {
    const auto process = std::move(seats_.at(seat));
    const Timestamp killed = wall_time();
    process->signal(SIGKILL);
    pump_until("a kill", [&] { return !process->running(); });
    keep_log(*process, seat);
    probes_.mark();
    return killed;
  }

  void keep_log(const Process& process, std::size_t seat) const {
    std::ofstream(state_of(seat) + ".log", std::ios::app) << process.errors();
  }

  void pump_for(Duration time) {
    for (const Timestamp end = wall_time() + time; wall_time() < end;) {
      probes_.pump();
      std::this_thread::sleep_for(2ms);
    }
  }

  void pump_until(const char* what, const std::function<bool()>& happened) {
    fmt::print(stderr, "{}: waiting for {}\n", config_.app_id, what);
    for (const Timestamp deadline = wall_time() + 10min; !happened(); pump_for(50ms)) {
      for (const auto& process : seats_) {
        if (!process || (process->running() && wall_time() < deadline)) continue;
        throw std::runtime_error(
            fmt::format("gave up waiting for {}:\n{}", what, process->errors()));
      }
    }
  }

  std::string program_;
  Config config_;
  Probes probes_;
  std::array<std::unique_ptr<Process>, 2> seats_;
  Times times_;
};

void print_table(const std::optional<Times>& weir, const std::optional<Times>& streams) {
  const auto row = [&](const char* name, Duration Times::* time) {
    const auto cell = [&](const std::optional<Times>& times) {
      return times ? std::to_string((*times.*time).count()) : "";
    };
    fmt::print("{:<52}{:>8}{:>16}\n", name, cell(weir), cell(streams));
  };
  fmt::print("{:<52}{:>8}{:>16}\n", "milliseconds", "Weir", "Kafka Streams");
  row("Building the state", &Times::build);
  row("Restart after SIGKILL, from being given its tasks", &Times::restart);
  row("Restart after SIGKILL, from the kill", &Times::restart_outage);
  row("Restore from nothing, from being given its tasks", &Times::restore);
  row("Join of an empty instance, until it has its share", &Times::join);
  row("Longest pause at that join", &Times::join_pause);
  row("Longest pause at a clean leave", &Times::leave_pause);
  row("Longest pause at the join of a warm instance", &Times::rejoin_pause);
  row("Takeover by a standby, from the kill", &Times::takeover);
}

int compare_failovers(Workload workload) {
  const auto trial = [&](const char* name, const char* label, const char* program) {
    return workload.includes(name) ? std::optional(Trial(workload, program, label).run())
                                   : std::nullopt;
  };
  const std::optional<Times> weir = trial("Weir", "weir", WEIR_INSTANCE);
  const std::optional<Times> streams = trial("Kafka Streams", "streams", STREAMS_INSTANCE);
  if (!weir && !streams) throw std::runtime_error("--only takes Weir or Kafka Streams");

  fmt::print("\nfailover: {} entries, {} MiB, timeouts of {} ms, output checked\n",
             workload.records(), (workload.records() * (kKeyBytes + kEntryBytes)) >> 20U,
             kTimeout.count());
  print_table(weir, streams);
  if (!weir) return 0;
  const auto ms = [](Duration time) { return static_cast<double>(time.count()); };
  workload.expect_at_most("Weir's restart, in ms", ms(weir->restart), ms(2s));
  workload.expect_at_most("Weir's takeover, in ms", ms(weir->takeover), ms(kTimeout + 2s));
  workload.expect_at_most("Weir's longest pause at a join, in ms",
                          ms(std::max(weir->join_pause, weir->rejoin_pause)), ms(1s));
  workload.expect_at_most("Weir's longest pause at a leave, in ms", ms(weir->leave_pause), ms(1s));
  if (streams) {
    workload.expect_at_least("Weir's speed of restore, in percent of Kafka Streams'",
                             100 * ms(streams->restore) / ms(weir->restore), 300);
  }
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench::failover

int main(int argc, char** argv) try {
  return weir::bench::failover::compare_failovers({"failover", 2'097'152, argc, argv});
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
