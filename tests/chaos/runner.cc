// Runs three instances through seeded faults on the stack's cluster, and then checks their output
// against the database. scripts/chaos builds it and gives it its servers.

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <exception>
#include <thread>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "tests/chaos/arena.h"
#include "tests/chaos/brokers.h"
#include "tests/chaos/checker.h"
#include "tests/chaos/instances.h"

namespace weir::chaos {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Length {
  int minutes = 0;
  std::int64_t faults = 0;
};

std::int64_t total_of(const Journal& journal) {
  std::int64_t total = 0;
  for (const auto& [kind, count] : journal.hits()) total += count;
  return total;
}

/// The brokers' faults run beside the instances', so the two overlap.
void inflict_faults(Arena& arena, std::uint64_t seed, const Length& length) {
  const Clock::time_point start = Clock::now();
  const Clock::time_point end = start + std::chrono::minutes(length.minutes);
  Journal journal;
  InstanceFaults instances(seed, arena, journal);
  BrokerFaults brokers(seed, journal);
  const auto enough = [&] {
    return journal.hits().size() == InstanceFaults::kKinds + BrokerFaults::kKinds &&
           total_of(journal) >= length.faults && Clock::now() >= end;
  };

  // After one of each kind, the brokers are left whole for most of the time.
  std::size_t struck = 0;
  Clock::time_point next = start;
  Background broker_faults([&] {
    if (Clock::now() < next) return std::this_thread::sleep_for(200ms);
    brokers.strike();
    if (++struck >= BrokerFaults::kKinds) next = Clock::now() + 75s;
  });
  while (!broker_faults.has_ended() && !enough()) instances.strike();
  broker_faults.finish();
  arena.await("the last broker to be back", [&] { return broker_faults.has_ended(); });

  fmt::print("\n{} faults hit in {}, with seed {}\n", total_of(journal),
             std::chrono::floor<std::chrono::seconds>(Clock::now() - start), seed);
  for (const auto& [kind, count] : journal.hits()) fmt::print("  {:<24}{:>6}\n", kind, count);
}

Findings check_output(Arena& arena, const char* output, const live::ReadOptions& options = {}) {
  return compare(arena.trade().expected(output),
                 live::TopicReader(arena.topic(output), options).read_to_end());
}

bool report_outputs(Arena& arena) {
  constexpr const char* kRow = "{:<10}{:>9}{:>6}{:>10}{:>11}{:>6}{:>9}\n";
  fmt::print("\n");
  fmt::print(kRow, "output", "records", "lost", "repeated", "reordered", "torn", "aborted");
  bool clean = true;
  for (const char* output : kOutputs) {
    const Findings found = check_output(arena, output);
    const Findings with_aborted = check_output(arena, output, {.uncommitted = true});
    fmt::print(kRow, output, arena.trade().expected(output).size(), found.lost, found.repeated,
               found.reordered, found.torn, with_aborted.repeated - found.repeated);
    if (!found.clean()) fmt::print("  {}\n", found.first);
    clean = clean && found.clean();
  }
  return clean;
}

bool report_usage(Arena& arena, const Length& length) {
  struct Measure {
    const char* name;
    std::int64_t Usage::* of;
    std::int64_t slack;
    std::int64_t limit;
  };
  constexpr std::array<Measure, 3> kMeasures{{{"MiB", &Usage::mib, 24, kMemoryMib},
                                              {"open files", &Usage::files, 32, 512},
                                              {"threads", &Usage::threads, 16, 256}}};
  fmt::print("\nThe median of each quarter of the run, and the peak\n");
  const int leeway = length.minutes < 10 ? 3 : 1;  // One fault can fill a short run's quarter.
  bool flat = true;
  for (const Member& member : arena.members()) {
    for (const Measure& measure : kMeasures) {
      const auto quarters = by_quarter(member.usage(), measure.of);
      const std::int64_t peak = std::ranges::max(member.usage(), {}, measure.of).*measure.of;
      const bool fine = is_flat(quarters, leeway * measure.slack) && peak <= measure.limit;
      fmt::print("  {}, {:<12}{:>5}{:>7}{}\n", member.name(), measure.name, fmt::join(quarters, ""),
                 peak, fine ? "" : "  TOO MUCH");
      flat = flat && fine;
    }
  }
  return flat;
}

/// With the instances gone, writes a record again, forges another, and commits what nobody reads.
bool checker_sees_damage(Arena& arena) {
  const std::vector<live::Message> receipts = arena.trade().expected("receipts");
  live::TopicWriter(arena.topic("receipts")).write({receipts.back(), {"shop", "0,1/1"}});
  while (arena.trade().expected("receipts").size() == receipts.size()) arena.trade().transact();
  const Findings found = check_output(arena, "receipts");
  fmt::print("\nAfter deliberate damage, the checker finds {} lost, {} repeated and {} torn\n",
             found.lost, found.repeated, found.torn);
  return found.lost == 1 && found.repeated == 1 && found.torn == 1;
}

bool survives(const Setup& setup, const Length& length) {
  Arena arena(setup);
  inflict_faults(arena, setup.seed, length);
  arena.stop_load();
  bool passed = true;
  try {
    arena.await_output();
  } catch (const std::runtime_error& error) {
    fmt::print("{}\n", error.what());  // The checker will say what is missing.
    passed = false;
  }
  for (Member& member : arena.members()) {
    if (member.end(SIGTERM) != 0) throw std::runtime_error(member.name() + " failed to stop");
  }
  passed &= report_outputs(arena);
  passed &= report_usage(arena, length);
  return passed && checker_sees_damage(arena);
}

}  // namespace
}  // namespace weir::chaos

int main(int argc, char** argv) try {
  weir::chaos::Setup setup;
  weir::chaos::Length length;
  CLI::App flags{"Faults on a real cluster. scripts/chaos builds it and gives it its servers."};
  flags.add_option("--subject", setup.subject, "The program to run")->required();
  flags.add_option("--logs", setup.logs, "A directory for the instances' logs")->required();
  flags.add_option("--seed", setup.seed, "Picks the load, the faults and their victims");
  flags.add_option("--standbys", setup.standbys, "For the instances");
  flags.add_option("--minutes", length.minutes, "Go on for at least this long");
  flags.add_option("--faults", length.faults, "Go on until at least this many have hit");
  CLI11_PARSE(flags, argc, argv);

  const bool passed = weir::chaos::survives(setup, length);
  (void)std::puts(passed ? "passed" : "FAILED");
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  (void)std::printf("FAILED: %s\n", error.what());
  return 1;
}
