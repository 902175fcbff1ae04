#include "api/testing/fleet.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/core.h>

namespace weir::harness {
namespace {

using engine::Pace;

constexpr Duration kSessionTimeout{600};
constexpr Duration kTransactionTimeout{2'000};
constexpr Duration kStuckAfter = std::chrono::minutes(10);

}  // namespace

Fleet::Fleet(World& world, const Simulation& simulation)
    : world_(world),
      seed_(simulation.seed),
      random_(simulation.seed),
      saboteur_(random_, world.clock, simulation.commits_between_faults) {
  const auto instances = static_cast<std::size_t>(simulation.instances);
  engine::Settings settings = draw_settings(instances);
  for (std::size_t index = 0; index < instances; ++index) {
    settings.config.workers = 1 + static_cast<std::int32_t>(below(2));
    settings.config.zone = fmt::format("zone-{}", below(2));
    hosts_.push_back({Machine(world, fmt::format("instance-{}", index + 1)), settings});
  }
}

// Everything is scaled down, so that a few records fill buffers, span commits and need warming up.
engine::Settings Fleet::draw_settings(std::size_t instances) {
  engine::Settings settings = world_.settings;
  settings.calls_per_turn = 1 << below(4);
  settings.records_per_send = static_cast<std::size_t>(settings.calls_per_turn);
  Config& config = settings.config;
  config.commit_interval = Duration(2 + below(30));
  config.session_timeout = kSessionTimeout;
  config.transaction_timeout = kTransactionTimeout;
  config.memory_budget = std::size_t{16'384} << (3 * below(4));
  config.max_instances = static_cast<std::int32_t>(instances + below(2));
  config.standbys = static_cast<std::int32_t>(below(3));
  config.max_catch_up = static_cast<std::int64_t>(below(20));
  return settings;
}

// As often within the session timeout as beyond it.
Duration Fleet::outage() { return Duration(below(2 * kSessionTimeout.count())); }

Result<Pace> Fleet::step() {
  if (!got_further_at_) got_further_at_ = world_.clock.instant();
  replace_outdated();
  const bool busy = tick();
  const bool settled = !busy && is_settled();
  if (settled) {
    for (Host& host : hosts_) require(disks_.check(host.machine.name(), host.machine.disk()));
    idle_ticks_ = 0;
    got_further_at_.reset();
  } else if (got_further_at_ && world_.clock.instant() > *got_further_at_ + kStuckAfter) {
    require(Error{"the application is stuck"});
  }
  require(offsets_.verdict());
  if (!verdict_) return Error{fmt::format("with seed {}: {}", seed_, verdict_.error().message)};
  if (settled) return Pace::kSettled;
  return busy ? Pace::kBusy : Pace::kWaiting;
}

bool Fleet::tick() {
  // Time speeds up while nothing happens.
  world_.clock.advance(Duration(below(4 + std::min(idle_ticks_, 40))));
  Host& host = hosts_[below(hosts_.size())];
  if (host.in_call) return false;
  if (const std::optional<Accident> accident = saboteur_.next_accident()) befall(*accident, host);

  const bool busy = run(host, false);
  idle_ticks_ = busy ? 0 : idle_ticks_ + 1;
  return busy;
}

bool Fleet::run(Host& host, bool every_actor) {
  Machine& machine = host.machine;
  if (world_.clock.instant() < host.resumes_at || !verdict_) return false;
  if (machine.instance() == nullptr) {
    start(host);
    return true;
  }
  machine.log()->set_frozen(false);

  bool busy = false;
  const std::vector<engine::Actor*> actors = machine.actors();
  const std::size_t first = below(actors.size());
  for (std::size_t turn = 0; turn < actors.size() && !machine.log()->severed(); ++turn) {
    if (!every_actor && below(4) == 0) continue;
    engine::Actor& actor = *actors[(first + turn) % actors.size()];
    const Result<bool> stepped = engine::catching_fatal([&] { return actor.step(); });
    if (!stepped) note_failure(host, stepped.error());
    busy |= !stepped || *stepped;
  }
  if (machine.log()->severed()) {
    end(host, false);
    return true;
  }

  const std::size_t held = machine.instance()->fullest_write_buffer();
  if (held > engine::MemoryShares(host.settings.config).write_buffer) {
    require(Error{fmt::format("{} holds {} bytes between commits, which is over its budget",
                              machine.name(), held)});
  }
  return busy;
}

// An open transaction hides the records behind it, and with them perhaps some work.
bool Fleet::is_settled() {
  const auto looks_settled = [&] {
    return std::ranges::all_of(hosts_,
                               [&](Host& host) {
                                 engine::Instance* instance = host.machine.instance();
                                 return instance != nullptr && instance->settled() &&
                                        !host.outdated && host.resumes_at <= world_.clock.instant();
                               }) &&
           world_.cluster.is_at_rest();
  };
  // Each has to look again, since another may have written for it.
  return looks_settled() &&
         std::ranges::none_of(hosts_, [&](Host& host) { return run(host, true); }) &&
         looks_settled();
}

void Fleet::start(Host& host) {
  const std::string name = host.machine.name();
  host.outdated = false;
  const log::Outcome<> started = host.machine.start(
      host.settings, {.session_timeout = kSessionTimeout,
                      .transaction_timeout = kTransactionTimeout,
                      .mishap = [this, &host](log::Call call) { return mishap_at(call, host); },
                      .on_read = [this, name](const auto& input,
                                              auto from) { offsets_.on_read(name, input, from); },
                      .on_commit =
                          [this, name](const log::Checkpoints& offsets) {
                            if (!offsets_.on_commit(name, offsets)) return;
                            saboteur_.on_commit();
                            got_further_at_.reset();
                          }});
  if (!started && started.error().fault == log::Fault::kPermanent) {
    require(Error{started.error().message});
  }
}

void Fleet::end(Host& host, bool cleanly) {
  Machine& machine = host.machine;
  if (cleanly) {
    if (const Status stopped = machine.stop(); !stopped) note_failure(host, stopped.error());
  }
  machine.crash(random_());
  machine.disk().set_full(host.disk_full = false);
  offsets_.forget(machine.name());
  disks_.on_crash(machine.name(), machine.disk());
  require(disks_.check(machine.name(), machine.disk()));
  host.resumes_at = world_.clock.instant() + outage();
  ++restarts_;
}

void Fleet::befall(Accident accident, Host& host) {
  Machine& machine = host.machine;
  if (accident == Accident::kCompaction) return disks_.compact();
  if (machine.instance() == nullptr) return;
  require(disks_.check(machine.name(), machine.disk()));
  switch (accident) {
    case Accident::kFreeze:
      machine.log()->set_frozen(true);
      host.resumes_at = world_.clock.instant() + outage();
      return;
    case Accident::kFullDisk:
      return machine.disk().set_full(host.disk_full = true);
    case Accident::kLostDisk:
      end(host, false);
      return machine.replace_disk();
    default:
      return end(host, accident == Accident::kLeave);
  }
}

log::Mishap Fleet::mishap_at(log::Call call, Host& host) {
  const Ambush ambush = saboteur_.ambush_at(call);
  if (ambush.freezes) {
    host.in_call = true;
    host.machine.log()->set_frozen(true);
    const engine::Instant until = world_.clock.instant() + 2 * outage();
    while (world_.clock.instant() < until) tick();
    host.machine.log()->set_frozen(false);
    host.in_call = false;
  }
  return ambush.mishap;
}

// One at a time, and the next only when all have their places again.
void Fleet::replace_outdated() {
  const auto outdated = std::ranges::find(hosts_, true, &Host::outdated);
  if (outdated == hosts_.end() || below(16) != 0) return;
  const bool all_placed = std::ranges::all_of(hosts_, [&](Host& host) {
    engine::Instance* instance = host.machine.instance();
    return instance != nullptr && instance->plan() && host.resumes_at <= world_.clock.instant();
  });
  if (all_placed) end(*outdated, true);
}

void Fleet::crash(bool lose_disk) {
  verdict_ = {};
  got_further_at_.reset();
  for (Host& host : hosts_) {
    end(host, false);
    if (lose_disk) host.machine.replace_disk();
  }
}

Status Fleet::upgrade() {
  for (Host& host : hosts_) host.outdated = true;
  return {};
}

std::vector<Machine*> Fleet::machines() {
  std::vector<Machine*> machines;
  machines.reserve(hosts_.size());
  for (Host& host : hosts_) machines.push_back(&host.machine);
  return machines;
}

// An instance is meant to stop when its disk is full.
void Fleet::note_failure(Host& host, const Error& error) {
  if (!host.disk_full) require(error);
  if (host.machine.log() != nullptr) host.machine.log()->sever();
}

void Fleet::require(const Status& status) {
  if (verdict_) verdict_ = status;
}

}  // namespace weir::harness
