#include "tests/chaos/arena.h"

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "tests/chaos/journal.h"

namespace weir::chaos {

using namespace std::chrono_literals;

Arena::Arena(const Setup& setup)
    : trade_(setup.seed),
      connector_(trade_.name(), live::Dbms::kPostgres,
                 {"table.exclude.list=public.history,public.verdicts"}) {
  const std::string& name = trade_.name();
  for (const char* output : kOutputs) {
    live::create_topic(topic(output), 2);
    readers_.emplace_back(topic(output), live::ReadOptions{.fetch_wait = 400ms});
  }
  live::await_topic(name + ".public.customers");  // It exists once the snapshot is taken.
  load_.emplace([this] {
    trade_.transact();
    std::this_thread::sleep_for(250ms);
  });
  live::await_topic(name + ".transaction");

  for (const std::string zone : {"a", "b", "c"}) {
    members_
        .emplace_back(
            "instance " + zone,
            live::Command{setup.subject, "--prefix", name, "--app-id", name, "--zone", zone,
                          "--standbys", std::to_string(setup.standbys), "--memory",
                          std::to_string(kMemoryMib) + "MiB", "--commit-interval-ms", "300",
                          "--session-timeout-ms", std::to_string(kSessionTimeout.count()),
                          "--connect-timeout-ms", "120000"},
            setup.logs + "/instance-" + zone + ".log")
        .start();
  }
  await_deal();
  await("output on every topic", [&] {
    return std::ranges::none_of(readers_, [](auto& reader) { return reader.poll().empty(); });
  });
}

void Arena::await(const std::string& what, const std::function<bool()>& happened) {
  live::await(
      what,
      [&] {
        for (Member& member : members_) member.watch();
        load_->has_ended();
        if (happened()) return true;
        std::this_thread::sleep_for(200ms);
        return false;
      },
      kPatience);
}

void Arena::wait(std::chrono::milliseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  await("time to pass", [&] { return std::chrono::steady_clock::now() >= end; });
}

void Arena::await_output() {
  std::array<std::size_t, kOutputs.size()> owed{};
  std::ranges::transform(kOutputs, owed.begin(),
                         [&](const char* output) { return trade_.expected(output).size(); });
  for (std::size_t i = 0; i < owed.size(); ++i) {
    await(fmt::format("{} records in {}", owed.at(i), topic(kOutputs.at(i))),
          [&] { return readers_[i].poll().size() >= owed.at(i); });
  }
}

int Arena::await_deal(const Member* left_out) {
  Share sum;
  await(left_out ? "the others to take over from " + left_out->name() : "all to join", [&] {
    sum = {};
    for (const Member& member : members_) {
      if (&member == left_out) continue;
      const Share share = member.share();
      if (share.generation < 0) return false;
      if (sum.generation >= 0 && sum.generation != share.generation) return false;
      sum = {share.generation, sum.tasks + share.tasks};
    }
    return sum.tasks >= tasks_;
  });
  if (tasks_ == 0) tasks_ = sum.tasks;
  if (sum.tasks > tasks_) throw std::runtime_error("one generation has dealt a task twice");
  return sum.generation;
}

void Arena::stop_load() {
  load_->finish();
  await("the load to stop", [&] { return load_->has_ended(); });
}

}  // namespace weir::chaos
