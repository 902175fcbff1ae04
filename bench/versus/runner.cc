#include "bench/versus/runner.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "engine/names.h"
#include "tests/support/child.h"

namespace weir::bench {
namespace {

pid_t pid_while_running(live::Child& child) {
  if (!child.running()) throw std::runtime_error("a contender has ended:\n" + child.errors());
  return child.pid();
}

class WeirRunner final : public Runner {
 public:
  WeirRunner(const Job& job, const Input& input, const Terms& terms)
      : state_(terms.scratch + "/weir"),
        command_{WEIR_CONTENDER,
                 "--job=" + job.name,
                 "--prefix=" + input.prefix,
                 "--brokers=" + input.brokers,
                 "--state-dir=" + state_,
                 fmt::format("--workers={}", terms.threads),
                 fmt::format("--commit-interval-ms={}", terms.commit_interval.count())} {}

  void start(const std::string& run) override {
    live::Command command = command_;
    command.insert(command.end(), {"--app-id=" + run, "--results=" + run});
    child_.emplace(command);
  }

  void stop() override {
    child_->signal(SIGTERM);
    if (child_->wait() != 0) throw std::runtime_error("Weir failed:\n" + child_->errors());
    std::filesystem::remove_all(state_);
  }

  pid_t pid() override { return pid_while_running(*child_); }
  std::string group_of(const std::string& run) const override { return engine::Names(run).group(); }

 private:
  std::string state_;
  live::Command command_;
  std::optional<live::Child> child_;
};

class BareRunner final : public Runner {
 public:
  BareRunner(Input input, const Terms& terms)
      : input_(std::move(input)), commit_interval_(terms.commit_interval) {}

  void start(const std::string& run) override {
    child_.emplace(live::Command{BARE_CONTENDER, input_.brokers, input_.prefix + ".records",
                                 std::to_string(input_.partitions), run,
                                 std::to_string(commit_interval_.count())});
  }

  void stop() override { child_.reset(); }
  pid_t pid() override { return pid_while_running(*child_); }

 private:
  Input input_;
  Duration commit_interval_;
  std::optional<live::Child> child_;
};

/// streams/Contender.java runs the application that a file names, for as long as the file is there.
class StreamsRunner final : public Runner {
 public:
  StreamsRunner(const Job& job, const Input& input, const Terms& terms, const StreamsTuning& tuning)
      : order_(terms.scratch + "/streams-order"),
        child_({STREAMS_CONTENDER, std::to_string(tuning.heap_mib), terms.scratch + "/streams",
                order_, job.name, input.brokers, input.prefix, std::to_string(terms.threads),
                std::to_string(terms.commit_interval.count()),
                fmt::format("{}", tuning.transactional_stores)}) {}

  ~StreamsRunner() override { std::filesystem::remove(order_); }

  void start(const std::string& run) override {
    std::ofstream(order_ + ".new") << run;
    std::filesystem::rename(order_ + ".new", order_);
    run_ = run;
  }

  void stop() override {
    std::filesystem::remove(order_);
    live::await("Kafka Streams to close", [&] {
      pid();
      return child_.output().ends_with("closed " + run_ + "\n");
    });
  }

  pid_t pid() override { return pid_while_running(child_); }

 private:
  std::string order_;
  live::Child child_;
  std::string run_;
};

}  // namespace

std::unique_ptr<Runner> weir_runner(const Job& job, const Input& input, const Terms& terms) {
  return std::make_unique<WeirRunner>(job, input, terms);
}

std::unique_ptr<Runner> bare_runner(const Input& input, const Terms& terms) {
  return std::make_unique<BareRunner>(input, terms);
}

std::unique_ptr<Runner> streams_runner(const Job& job, const Input& input, const Terms& terms,
                                       const StreamsTuning& tuning) {
  return std::make_unique<StreamsRunner>(job, input, terms, tuning);
}

}  // namespace weir::bench
