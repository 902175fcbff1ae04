// Effects on real threads. Each call waits at a gate, so nothing here depends on timing.
#include "engine/executor/threads.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include <weir/effect.h>

#include "engine/log/embedded.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// Calls wait here until it is opened. It notes their starts and ends.
class Gate {
 public:
  void pass(const std::string& value, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    events_.push_back("+" + value);
    most_inside_ = std::max(most_inside_, ++inside_);
    tokens_.push_back(stop);
    opened_.wait(lock, [this] { return open_; });
    --inside_;
    events_.push_back("-" + value);
  }

  void open() {
    const std::scoped_lock lock(mutex_);
    open_ = true;
    opened_.notify_all();
  }

  Strings events() const {
    const std::scoped_lock lock(mutex_);
    return events_;
  }
  int most_inside() const {
    const std::scoped_lock lock(mutex_);
    return most_inside_;
  }
  bool first_was_asked_to_stop() const {
    const std::scoped_lock lock(mutex_);
    return tokens_.front().stop_requested();
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable opened_;
  bool open_ = false;
  Strings events_;
  std::vector<std::stop_token> tokens_;
  int inside_ = 0;
  int most_inside_ = 0;
};

class GatedEffect : public testing::Test {
 protected:
  /// An instance with one worker.
  struct Process {
    Process(GatedEffect& test, const std::string& name)
        : log(test.cluster.connect({.group = "weir.app.group"})),
          instance(*engine::Instance::open(test.topology(),
                                           {{.app_id = "app", .commit_interval = 5ms}, name},
                                           {*log, *disk, test.clock})),
          thread([this] { EXPECT_TRUE(succeeds(engine::run_on_threads(*instance, stop))); }) {}
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() { stop.request_stop(); }

    std::unique_ptr<log::Log> log;
    std::unique_ptr<state::Disk> disk = state::make_memory_disk();
    std::unique_ptr<engine::Instance> instance;
    std::stop_source stop;
    std::jthread thread;
  };

  GatedEffect() {
    for (const char* topic : {"in", "out"}) cluster.ensure_topic(topic, 1);
  }

  Topology topology() {
    Builder builder;
    const auto input = builder.stream(kIn);
    input.to(kOut);
    effect(input, "call",
           [this](const std::string& value, const Attempt& attempt) {
             gate.pass(value, attempt.stop);
           },
           {.max_in_flight = 3, .max_waiting = 5});
    return *builder.build();
  }

  void write(const std::string& key, const std::string& value) {
    cluster.append({"in", {0}}, {key, value});
  }

  /// It does not end the test, which has a gate to open before its instances can stop.
  static void await(const std::function<bool()>& happened) {
    const auto deadline = std::chrono::steady_clock::now() + 120s;
    while (!happened() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(2ms);
    }
    EXPECT_TRUE(happened());
  }

  engine::SystemClock clock;
  log::EmbeddedCluster cluster{clock};
  Gate gate;
};

TEST_F(GatedEffect, BlockedCallsKeepToTheirLimitAndLeaveTheWorkerFree) {
  const Process process(*this, "a");
  for (int i = 0; i < 10; ++i) write(std::to_string(i), "early");
  await([&] { return gate.most_inside() == 3; });
  for (int i = 0; i < 10; ++i) write(std::to_string(i), "late");
  // Each goes to the output and to the effect's topic.
  await([&] { return process.instance->progress().counts.records_written == 40; });
  EXPECT_EQ(gate.events().size(), 3U);
  EXPECT_FALSE(process.instance->caught_up());

  gate.open();
  await([&] { return gate.events().size() == 40 && process.instance->caught_up(); });
  EXPECT_EQ(gate.most_inside(), 3);
}

TEST_F(GatedEffect, AShutdownCommitsTheCallsThatEnd) {
  {
    Process process(*this, "a");
    write("k", "1");
    await([&] { return gate.most_inside() == 1; });
    process.stop.request_stop();
    gate.open();
  }
  const Process next(*this, "b");
  write("k", "2");
  await([&] { return gate.events().back() == "-2"; });
  EXPECT_EQ(gate.events(), (Strings{"+1", "-1", "+2", "-2"}));
}

TEST_F(GatedEffect, ARebuiltTaskWaitsForTheCallsOfItsFormerSelf) {
  const Process process(*this, "a");
  write("k", "1");
  write("k", "2");
  await([&] { return gate.most_inside() == 1; });

  // A member that never reports starts a generation, in which no task can go anywhere else.
  auto stranger = process.log->member([] {});
  EXPECT_TRUE(stranger->subscribe("weir.app.slots", {}).ok());
  await([&] { return stranger->poll().ok() && gate.first_was_asked_to_stop(); });
  stranger.reset();
  await([&] {
    const Progress progress = process.instance->progress();
    return progress.phase == Phase::kRunning && !progress.tasks.empty() &&
           !progress.tasks[0].gauges.empty() && progress.tasks[0].gauges[0].value == 1;
  });
  gate.open();
  await([&] { return gate.events().back() == "-2"; });
  EXPECT_EQ(gate.events(), (Strings{"+1", "-1", "+1", "-1", "+2", "-2"}));
}

}  // namespace
}  // namespace weir::test
