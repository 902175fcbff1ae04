// One instance of Weir in the failover benchmark. contender.h says what it is given and prints.
#include <chrono>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <span>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include <weir/application.h>
#include <weir/builder.h>

#include "bench/failover/job.h"

namespace weir::bench::failover {
namespace {

constexpr KeyValueStore<std::uint64_t, std::string> kEntries{"entries"};

class Answer : public Processor<std::uint64_t, std::string> {
 public:
  using Processor::Processor;

  void process(const Record<std::uint64_t, std::string>& record) override {
    if (record.value->empty()) return entries_.put(*record.key, entry_of(*record.key, 0));
    std::string entry = entries_.get(*record.key).value_or(big_endian(0));
    entry.replace(0, 8, big_endian(Codec<std::uint64_t>::decode(Bytes(entry).substr(0, 8)) + 1));
    entries_.put(*record.key, entry);
    const std::string answer = *record.value + entry;
    forward(record.with(record.key, &answer));
  }

 private:
  KeyValueStore<std::uint64_t, std::string>::Handle entries_ = store(kEntries);
};

void tell(const std::string& line) {
  fmt::print("{}\n", line);
  (void)std::fflush(stdout);
}

void hear(LogLevel /*level*/, std::string_view line) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto millis = std::chrono::duration_cast<Duration>(now).count();
  if (line.find("gives this instance") != std::string_view::npos) {
    tell(fmt::format("given {}", millis));
  }
  fmt::print(stderr, "{} {}\n", millis, line);
}

void tell_holdings(const Progress& progress) {
  int running = 0;
  int standbys = 0;
  std::int64_t behind = 0;
  for (const TaskProgress& task : progress.tasks) running += task.restoring ? 0 : 1;
  for (const StandbyProgress& standby : progress.standbys) {
    standbys += standby.warm ? 1 : 0;
    behind += standby.lag;
  }
  tell(fmt::format("holds {} {} {}", running, standbys, behind));
}

Status run_instance(std::span<char*> arguments) {
  sigset_t stop{};
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  const std::string name = arguments[2];
  const std::string input = name + "-input";
  const std::string output = name + "-output";
  const Duration timeout{std::stoi(arguments[4])};
  Builder builder;
  builder.stream(Topic<std::uint64_t, std::string>{input})
      .process<Answer>({.stores = {kEntries}})
      .to({output});
  const Result<Topology> topology = builder.build();
  if (!topology) return topology.error();
  Result<Application> application = Application::start(*topology, {.app_id = name,
                                                                   .brokers = arguments[1],
                                                                   .state_dir = arguments[3],
                                                                   .standbys = 1,
                                                                   .session_timeout = timeout,
                                                                   .transaction_timeout = timeout,
                                                                   .log = hear});
  if (!application) return application.error();

  constexpr timespec kHalfSecond{0, 500'000'000};
  while (sigtimedwait(&stop, nullptr, &kHalfSecond) != SIGTERM) {
    const Progress progress = application->progress();
    if (progress.error) break;
    tell_holdings(progress);
  }
  application->request_stop();
  return application->wait();
}

}  // namespace
}  // namespace weir::bench::failover

int main(int argc, char** argv) {
  const weir::Status status =
      argc == 5 ? weir::bench::failover::run_instance({argv, argv + argc})
                : weir::Error{"expected BROKERS NAME STATE_DIR TIMEOUT_MS; use bench/run failover"};
  if (!status) fmt::print(stderr, "{}\n", status.error().message);
  return status ? 0 : 1;
}
