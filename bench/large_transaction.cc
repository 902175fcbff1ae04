// Delivers one huge database transaction whole and once, also if the process is killed half way
// through reading it or delivering it. Times run from the first start to the last commit. The
// targets are meant for --records 9000000.
#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/cdc/shop.h"
#include "bench/harness/topics.h"

namespace weir::bench {
namespace {

using Fate = std::function<bool(std::int64_t read, std::int64_t delivered)>;

/// Assembles in a child process, which dies of SIGKILL when its fate says so.
void assemble_until_killed(const Shop& shop, const Config& config, const Fate& fate) {
  const pid_t child = fork();
  if (child == 0) {
    assemble(shop, config, [&](std::int64_t read, std::int64_t delivered) {
      if (fate(read, delivered)) (void)std::raise(SIGKILL);
    });
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL) {
    throw std::runtime_error("the first process ended before it could be killed");
  }
}

int large_transaction(Workload workload) {
  const Shop shop{workload.unique("shop"), workload.records(), workload.records()};
  Workload::prepare([&] { publish(shop, workload.brokers()); });

  const auto contender = [&](const std::string& name, const Fate& fate) -> Contender {
    const auto work = [&, fate](const std::string& run, Meter& meter) {
      Topics{workload.brokers()}.create(run, 1);
      meter.start();
      if (fate) assemble_until_killed(shop, workload.config(run), fate);
      assemble(shop, workload.config(run),
               [](std::int64_t /*read*/, std::int64_t /*delivered*/) {});
      meter.observe(shop.rows);
    };
    return {name, work,
            [&](const std::string& run) { check_assembled(shop, workload.config(run)); }};
  };
  const std::int64_t half = shop.rows / 2;
  const std::vector contenders{
      contender("undisturbed", {}),
      contender("killed while reading",
                [&](auto read, auto /*delivered*/) { return read >= half; }),
      contender("killed while delivering",
                [&](auto /*read*/, auto delivered) { return delivered >= half; })};

  const auto results = workload.compare(contenders);
  for (std::size_t index = 0; index < results.size(); ++index) {
    const std::optional<Figures>& figures = results[index];
    if (!figures) continue;
    const std::string& name = contenders[index].name;
    workload.expect_at_most("Seconds, " + name,
                            static_cast<double>(shop.rows) / figures->records_per_second, 180);
    workload.expect_at_most("Peak MiB, " + name, figures->peak_mib, 512);
  }
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::large_transaction({"large_transaction", 900'000, argc, argv});
}
