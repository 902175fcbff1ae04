#include "tests/chaos/brokers.h"

#include <algorithm>
#include <functional>
#include <thread>

#include "tests/support/stack.h"
#include "tests/support/topics.h"

namespace weir::chaos {
namespace {

using Layout = std::vector<live::Replicas>;

Layout await_layout(const char* what, const std::function<bool(const Layout&)>& suits) {
  Layout layout;
  live::await(
      what,
      [&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        layout = live::list_replicas(live::brokers());
        return !layout.empty() && suits(layout);
      },
      kPatience);
  return layout;
}

bool is_whole(const Layout& layout) {
  return std::ranges::all_of(layout, [](const auto& kept) { return kept.in_sync.size() == 3; });
}

}  // namespace

void BrokerFaults::strike() {
  kill_ = !kill_;
  const char* kind = kill_ ? "broker kill" : "broker restart";
  const int id = std::uniform_int_distribution(1, 3)(random_);
  const std::string broker = "broker" + std::to_string(id);
  const auto led = [id](const Layout& layout) {
    return std::ranges::count(layout, id, &live::Replicas::leader);
  };

  const Layout before = await_layout("three replicas of everything, some led by the victim",
                                     [&](const Layout& now) { return is_whole(now) && led(now); });
  Journal::say(fmt::format("{} of {}", kind, broker));
  live::stack({kill_ ? "kill" : "down", broker});
  await_layout("the others to lead", [&](const Layout& now) { return led(now) == 0; });
  live::stack({"up", broker});
  await_layout("the broker to catch up", is_whole);
  journal_->hit(kind,
                fmt::format("{} of {} partitions changed leader", led(before), before.size()));
}

}  // namespace weir::chaos
