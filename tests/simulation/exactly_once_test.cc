// Several instances of the real runtime on one embedded cluster, under faults that one seed picks.

#include <array>
#include <map>
#include <memory>
#include <random>
#include <set>

#include "api/app/tail.h"
#include "engine/instance.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr std::int32_t kPartitions = 3;
constexpr std::int64_t kRecords = 240;
constexpr Duration kSessionTimeout = 600ms;
constexpr Duration kTransactionTimeout = 2s;
constexpr Topic<std::int64_t, std::int64_t> kNumbers{"numbers"};
constexpr Topic<std::int64_t, std::int64_t> kCopies{"copies"};
constexpr Topic<std::int64_t, std::string> kSums{"sums"};
constexpr KeyValueStore<std::int64_t, std::int64_t> kSumStore{"sums"};

/// Forwards "N SUM", where SUM is the key's total so far. A wrong state shows in the next record.
class Summer : public Processor<std::int64_t, std::int64_t, std::int64_t, std::string> {
 public:
  using Processor::Processor;

  void process(const Record<std::int64_t, std::int64_t>& record) override {
    const std::int64_t sum = sums_.get(*record.key).value_or(0) + *record.value;
    sums_.put(*record.key, sum);
    const std::string text = std::to_string(*record.value) + " " + std::to_string(sum);
    forward(record.with(record.key, &text));
  }

 private:
  KeyValueStore<std::int64_t, std::int64_t>::Handle sums_ = store(kSumStore);
};

Topology sums_by_remainder() {
  Builder builder;
  const auto numbers = builder.stream(kNumbers);
  numbers.to(kCopies);
  numbers.key_by("by-remainder", [](std::int64_t number) { return number % 7; })
      .process<Summer>({.stores = {kSumStore}})
      .to(kSums);
  return *builder.build();
}

class World {
 public:
  explicit World(std::uint64_t seed) : random_(seed) {
    for (const char* topic : {"numbers", "copies", "sums"})
      cluster_.ensure_topic(topic, kPartitions);
    for (Machine& machine : machines_) replace_disk(machine);
  }

  void run() {
    for (std::int64_t number = 1; number <= kRecords; ++number) {
      std::string bytes;
      Codec<std::int64_t>::encode(number, bytes);
      const Partition partition{static_cast<std::int32_t>(number % kPartitions)};
      cluster_.append({"numbers", partition},
                      {std::string(bytes.size() - 1, 0) + char(partition.value), bytes});
      if (one_in(6)) disturb(machines_.at(random_() % machines_.size()));
      for (int steps = 0; steps < 12; ++steps) step();
    }

    calm_ = true;
    for (Machine& machine : machines_) {
      if (machine.log) machine.log->set_frozen(machine.frozen = false);
    }
    for (int rounds = 0; !caught_up(); ++rounds) {
      ASSERT_LT(rounds, 2'000) << "it never caught up";
      for (Machine& machine : machines_) start(machine);
      for (int steps = 0; steps < 20; ++steps) step();
    }
  }

  void check() {
    // A dead machine's open transaction hides later output until it times out.
    clock_.advance(2 * kTransactionTimeout);
    app::Tail tail(cluster_);
    std::map<std::int64_t, std::int64_t> last_copy;
    std::int64_t copies = 0;
    tail.read({"copies", kPartitions}, [&](const Origin&, const RawRecord& record) {
      const auto number = Codec<std::int64_t>::decode(record.value.value_or(""));
      const auto last = last_copy.try_emplace(number % kPartitions, number - kPartitions).first;
      EXPECT_EQ(std::exchange(last->second, number), number - kPartitions);
      ++copies;
    });
    EXPECT_EQ(copies, kRecords);

    std::map<std::int64_t, std::int64_t> sums;
    std::map<std::int64_t, int> times_seen;
    tail.read({"sums", kPartitions}, [&](const Origin&, const RawRecord& record) {
      const std::string text(record.value.value_or(""));
      const std::int64_t number = std::stoll(text);
      EXPECT_EQ(text, std::to_string(number) + " " + std::to_string(sums[number % 7] += number));
      EXPECT_EQ(++times_seen[number], 1) << number;
    });
    EXPECT_EQ(times_seen.size(), kRecords);
  }

  const std::set<log::Mishap>& mishaps() const { return mishaps_; }

 private:
  struct Machine {
    std::string name;
    std::unique_ptr<state::MemoryDisk> disk;
    std::unique_ptr<log::EmbeddedLog> log;
    std::unique_ptr<engine::Instance> instance;
    bool frozen = false;
  };

  bool one_in(std::uint64_t chances) { return random_() % chances == 0; }

  bool caught_up() {
    return std::ranges::all_of(machines_, [](const Machine& machine) {
      return machine.instance && machine.instance->caught_up();
    });
  }

  void replace_disk(Machine& machine) {
    machine.disk = state::make_memory_disk();
    machine.name = "machine" + std::to_string(++disks_);
  }

  void start(Machine& machine) {
    if (machine.instance) return;
    machine.log =
        cluster_.connect({.group = "weir.sim.group",
                          .session_timeout = kSessionTimeout,
                          .transaction_timeout = kTransactionTimeout,
                          .mishap = [&](log::Call call) { return mishap(machine, call); }});
    const Config config{.app_id = "sim",
                        .workers = 1 + static_cast<std::int32_t>(random_() % 2),
                        .commit_interval = 20ms,
                        .session_timeout = kSessionTimeout,
                        .max_instances = 4};
    auto opened = engine::Instance::open(topology_, {config, machine.name, 3},
                                         {*machine.log, *machine.disk, clock_});
    ASSERT_TRUE(succeeds(opened));
    machine.instance = *std::move(opened);
  }

  void crash(Machine& machine) {
    machine.log->sever();
    machine.instance.reset();
    machine.frozen = false;
    machine.disk->crash(random_() % (machine.disk->unflushed_batches() + 1));
    if (one_in(4)) replace_disk(machine);
  }

  void disturb(Machine& machine) {
    if (!machine.instance) return start(machine);
    if (machine.frozen || one_in(6))
      return machine.log->set_frozen(machine.frozen = !machine.frozen);
    if (one_in(6)) return crash(machine);
    if (one_in(6)) return cluster_.compact("weir.sim.changelog.sums");
    if (!one_in(6)) return;
    for (const auto& actors : {machine.instance->workers(), machine.instance->helpers()}) {
      for (engine::Actor* actor : actors) EXPECT_TRUE(succeeds(actor->finish()));
    }
    crash(machine);
  }

  void step() {
    clock_.advance(Duration{random_() % 8});
    Machine& machine = machines_.at(random_() % machines_.size());
    if (!machine.instance || machine.frozen) return;
    for (const auto& actors : {machine.instance->workers(), machine.instance->helpers()}) {
      for (engine::Actor* actor : actors) {
        if (one_in(4) || machine.log->severed()) continue;
        EXPECT_TRUE(succeeds(actor->step()));
      }
    }
    if (machine.log->severed()) crash(machine);
  }

  log::Mishap mishap(Machine& machine, log::Call call) {
    if (calm_ || !machine.instance) return log::Mishap::kNone;
    const bool committing = call == log::Call::kSendOffsets || call == log::Call::kCommit;
    if (committing && one_in(40)) become_zombie(machine);
    if (!one_in(committing ? 12 : 400)) return log::Mishap::kNone;

    constexpr std::array kMishaps{log::Mishap::kRefused,    log::Mishap::kRequestLost,
                                  log::Mishap::kReplyLost,  log::Mishap::kCrashBefore,
                                  log::Mishap::kCrashAfter, log::Mishap::kEndSentTwice};
    const log::Mishap chosen = kMishaps.at(random_() % kMishaps.size());
    mishaps_.insert(chosen);
    return chosen;
  }

  // In the middle of a commit, for long enough that the others take over its tasks.
  void become_zombie(Machine& machine) {
    machine.log->set_frozen(machine.frozen = true);
    for (const Timestamp until = clock_.now() + 2 * kSessionTimeout; clock_.now() < until;) step();
    machine.log->set_frozen(machine.frozen = false);
  }

  std::mt19937_64 random_;
  Topology topology_ = sums_by_remainder();
  engine::VirtualClock clock_{at(1'000'000)};
  log::EmbeddedCluster cluster_{clock_};
  std::array<Machine, 3> machines_;
  int disks_ = 0;
  bool calm_ = false;
  std::set<log::Mishap> mishaps_;
};

class ExactlyOnce : public testing::TestWithParam<std::uint64_t> {};

TEST_P(ExactlyOnce, HoldsUnderCrashesZombiesAndLostReplies) {
  constexpr std::uint64_t kSeedsPerBatch = 10;
  std::set<log::Mishap> met;
  for (std::uint64_t seed = GetParam() * kSeedsPerBatch; seed < (GetParam() + 1) * kSeedsPerBatch;
       ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    World world(seed);
    world.run();
    world.check();
    if (HasFailure()) return;
    met.insert(world.mishaps().begin(), world.mishaps().end());
  }
  EXPECT_EQ(met.size(), 6) << "the faults have to happen";
}

INSTANTIATE_TEST_SUITE_P(Seeds, ExactlyOnce, testing::Range<std::uint64_t>(0, 6));

}  // namespace
}  // namespace weir::test
