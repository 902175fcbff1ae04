#include "tests/chaos/instances.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <stdexcept>

namespace weir::chaos {
namespace {

void expect_exit(Member& victim, int signal, int expected) {
  if (const int code = victim.end(signal); code != expected) {
    throw std::runtime_error(
        fmt::format("after signal {}, {} ended with code {}", signal, victim.name(), code));
  }
}

}  // namespace

void InstanceFaults::strike() {
  static constexpr std::array<Kind, kKinds> kAll{{
      {"SIGKILL", &InstanceFaults::kill, true},
      {"lost state", &InstanceFaults::lose_state, true},
      {"clean restart", &InstanceFaults::restart, true},
      {"SIGSTOP", &InstanceFaults::freeze, false},
      {"cut connections", &InstanceFaults::cut_off, false},
      {"delayed connections", &InstanceFaults::delay, false},
      {"lost reply to a commit", &InstanceFaults::lose_commit_reply, false},
      {"late copy of a commit", &InstanceFaults::delay_commit, false},
  }};
  if (deck_.empty()) {
    deck_.assign(kAll.begin(), kAll.end());
    std::ranges::shuffle(deck_, random_);
  }
  const Kind kind = deck_.back();
  deck_.pop_back();
  Member& victim =
      arena_->members().at(std::uniform_int_distribution(kind.ends_process ? 1 : 0, 2)(random_));

  arena_->await(victim.name() + " to be given tasks", [&] { return victim.share().tasks > 0; });
  arena_->wait(up_to(600));
  Journal::say(
      fmt::format("{} of {}, which has {} tasks", kind.name, victim.name(), victim.share().tasks));
  const std::string sign = (this->*kind.inflict)(victim);
  arena_->await_deal();
  arena_->await_output();
  journal_->hit(kind.name, sign);
}

// Half of the time it is back before the group has missed it.
std::string InstanceFaults::kill(Member& victim) {
  expect_exit(victim, SIGKILL, 128 + SIGKILL);
  std::string sign = random_() % 2 == 0 ? await_takeover(victim) : "it died, and is back at once";
  victim.start();
  return sign;
}

std::string InstanceFaults::lose_state(Member& victim) {
  expect_exit(victim, SIGKILL, 128 + SIGKILL);
  const std::uintmax_t files = victim.lose_state();
  if (files <= 2) throw std::runtime_error(victim.name() + " had no state to lose");
  victim.start();
  return fmt::format("{} files were deleted", files);
}

std::string InstanceFaults::restart(Member& victim) {
  expect_exit(victim, SIGTERM, 0);
  std::string sign = await_takeover(victim);
  victim.start();
  return sign;
}

// It wakes while the others are at work on its tasks, believing that it still has them.
std::string InstanceFaults::freeze(Member& victim) {
  victim.signal(SIGSTOP);
  std::string sign = await_takeover(victim);
  arena_->wait(up_to(1500));
  victim.signal(SIGCONT);
  return sign;
}

std::string InstanceFaults::cut_off(Member& victim) {
  const std::int64_t before = victim.network().disturbed();
  victim.network().set_cut_off(true);
  await_disturbance(victim, before);
  const std::string sign = await_takeover(victim);
  arena_->wait(up_to(1500));
  victim.network().set_cut_off(false);
  return fmt::format("{} requests were refused, and {}", victim.network().disturbed() - before,
                     sign);
}

// The longer delays cost it its place in the group, and the shorter ones do not.
std::string InstanceFaults::delay(Member& victim) {
  const std::int64_t before = victim.network().disturbed();
  const auto each = std::chrono::milliseconds(100) + up_to(3500);
  victim.network().set_delay(each);
  await_disturbance(victim, before);
  arena_->wait(kSessionTimeout + up_to(1500));
  victim.network().set_delay({});
  return fmt::format("{} requests waited {} ms each", victim.network().disturbed() - before,
                     each.count());
}

std::string InstanceFaults::lose_commit_reply(Member& victim) {
  const std::int64_t before = victim.network().disturbed();
  victim.network().lose_next_reply(live::Proxy::kEndTxn);
  await_disturbance(victim, before);
  return "a broker's reply to EndTxn was dropped";
}

// The client sends its EndTxn again. The first copy then arrives during some later transaction.
std::string InstanceFaults::delay_commit(Member& victim) {
  for (bool delivered = false; !delivered;) {  // Its broker may be the one that is away.
    const std::int64_t before = victim.network().disturbed();
    victim.network().hold_next(live::Proxy::kEndTxn);
    await_disturbance(victim, before);
    arena_->wait(std::chrono::milliseconds(500) + up_to(1500));
    delivered = victim.network().release_held();
  }
  return "a broker answered an EndTxn that had been held back";
}

std::string InstanceFaults::await_takeover(const Member& victim) {
  return fmt::format("generation {} gave its tasks to the others", arena_->await_deal(&victim));
}

void InstanceFaults::await_disturbance(Member& victim, std::int64_t before) {
  arena_->await("the proxy to disturb " + victim.name(),
                [&] { return victim.network().disturbed() > before; });
}

std::chrono::milliseconds InstanceFaults::up_to(int most) {
  return std::chrono::milliseconds(std::uniform_int_distribution(0, most)(random_));
}

}  // namespace weir::chaos
