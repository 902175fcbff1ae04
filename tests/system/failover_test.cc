// Exactly once on the real broker, while processes are killed, frozen and robbed of their state.

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/shop.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"
#include "tests/system/json.h"

namespace weir::live {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// An application's input and output.
class Traffic {
 public:
  virtual ~Traffic() = default;

  /// Writes a little more input, some of it for every task.
  virtual void write() = 0;
  /// How many output records the input so far must lead to.
  virtual std::size_t owed() const = 0;
  virtual std::size_t delivered() = 0;

  void flow_for(Clock::duration time) {
    for (const auto end = Clock::now() + time; Clock::now() < end;) {
      write();
      std::this_thread::sleep_for(20ms);
    }
  }

  /// Keeps the input coming until the output has caught up with the start of this call.
  Clock::duration flow_until_caught_up() {
    const auto start = Clock::now();
    write();
    await("the output to catch up", [this, goal = owed()] {
      write();
      return reached(goal);
    });
    return Clock::now() - start;
  }

 protected:
  /// Whether each of the first `count` output records has been delivered.
  virtual bool reached(std::size_t count) = 0;
};

/// Sends the signal while input flows, and waits for another instance to take over. That this takes
/// most of a session timeout shows that the victim had work.
void strike(Instance& victim, int signal, Traffic& traffic) {
  traffic.flow_until_caught_up();
  traffic.flow_for(500ms);
  EXPECT_GT(victim.tasks(), 0);
  victim.signal(signal);
  EXPECT_GT(traffic.flow_until_caught_up(), kSessionTimeout / 2) << "the victim had no work";
}

using Start = std::function<std::unique_ptr<Instance>(const ScratchDir& state)>;

void run_through_faults(const Start& start, Traffic& traffic) {
  const ScratchDir state_a;
  const ScratchDir state_b;
  const auto join = [&](const ScratchDir& state) {
    auto instance = start(state);
    await("the instance to join", [&] {
      traffic.write();
      if (!instance->running()) throw std::runtime_error("the instance has ended");
      return instance->tasks().has_value();
    });
    traffic.flow_until_caught_up();
    return instance;
  };

  // Placement is sticky, so the older instance keeps work even if there is only one task.
  const auto a = join(state_a);
  const auto b = join(state_b);
  strike(*a, SIGKILL, traffic);

  ASSERT_GT(std::filesystem::remove_all(state_a.path()), 2U) << "there was no state to delete";
  const auto a_without_state = join(state_a);
  strike(*b, SIGSTOP, traffic);

  b->signal(SIGCONT);  // It wakes believing that it still has its tasks.
  traffic.flow_for(kSessionTimeout);
  traffic.flow_until_caught_up();

  // b must now take over from a copy of the state that is out of date.
  EXPECT_EQ(a_without_state->terminate(), 0);
  traffic.flow_until_caught_up();

  // A restart on the state that a crash left behind.
  b->signal(SIGKILL);
  b->wait();
  const auto b_again = join(state_b);
  await("all output", [&] { return traffic.delivered() >= traffic.owed(); });
  EXPECT_EQ(b_again->terminate(), 0);
}

/// Interleaved transactions in PostgreSQL, and the notifications that they lead to.
class Orders final : public Traffic {
 public:
  explicit Orders(Shop& shop) : shop_(&shop), notifications_(shop.name() + "_notifications") {
    shop.on_commit([this](const ShopCommit& commit) {
      if (commit.placed_order) placed_.push_back(read_order(*commit.placed_order));
    });
  }

  // The large orders take the connector long enough for faults to find one half read.
  void write() override {
    shop_->work(6);
    shop_->place_order(++writes_ % 100 == 0 ? 1200 : 1);
  }
  std::size_t owed() const override { return placed_.size(); }
  std::size_t delivered() override { return notifications_.poll().size(); }

  void expect_each_once_and_whole() {
    const std::vector<Message>& notifications = notifications_.read_to_end();
    EXPECT_EQ(notifications.size(), placed_.size());
    for (std::size_t i = 0; i < std::min(notifications.size(), placed_.size()); ++i) {
      const Order notified = parse_order(notifications[i].value.value());
      ASSERT_EQ(notified.row, placed_[i].row) << "notification " << i;
      ASSERT_EQ(notified.items, placed_[i].items) << "notification " << i;
    }
  }

 private:
  struct Order {
    SqlRow row;
    std::vector<SqlRow> items;
  };

  bool reached(std::size_t count) override { return delivered() >= count; }

  Order read_order(std::int64_t id) {
    Session& database = shop_->observer();
    Order order{database.query("SELECT * FROM orders WHERE id = " + std::to_string(id)).at(0),
                database.query("SELECT * FROM order_items WHERE order_id = " + std::to_string(id))};
    std::ranges::sort(order.items);
    return order;
  }

  Order parse_order(const std::string& json) {
    const simdjson::dom::element notification = parser_.parse(json);
    Order order{to_sql_row(notification["order"]), {}};
    for (const simdjson::dom::element item : notification["items"]) {
      order.items.push_back(to_sql_row(item));
    }
    std::ranges::sort(order.items);
    return order;
  }

  Shop* shop_;
  TopicReader notifications_;
  simdjson::dom::parser parser_;
  std::vector<Order> placed_;
  int writes_ = 0;
};

TEST(Failover, EachOrderIsNotifiedOnceAndWhole) {
  Shop shop(Dbms::kPostgres, 3);
  const std::string output = shop.name() + "_notifications";
  create_topic(output, 1);
  const Connector connector(shop.name(), Dbms::kPostgres);
  await_topic(shop.name() + ".public.orders");  // It exists once the snapshot is taken.
  Orders orders(shop);
  orders.write();
  await_topic(shop.name() + ".transaction");

  run_through_faults(
      [&](const ScratchDir& state) {
        return std::make_unique<Instance>(WEIR_NOTIFIER, shop.name(), state,
                                          Command{"--output", output});
      },
      orders);
  orders.expect_each_once_and_whole();
}

/// Words for tally, and its counts.
class Words final : public Traffic {
 public:
  static constexpr std::size_t kVocabulary = 24;

  explicit Words(const std::string& name)
      : inputs_{TopicWriter(name + ".left"), TopicWriter(name + ".right")},
        counts_(name + ".counts") {}

  void write() override {
    std::vector<Message> round;
    round.reserve(kVocabulary);
    for (std::size_t word = 0; word < kVocabulary; ++word) {
      round.push_back({std::to_string(owed() + word), "word " + std::to_string(word)});
    }
    inputs_[rounds_++ % 2].write(round);
  }
  std::size_t owed() const override { return rounds_ * kVocabulary; }
  std::size_t delivered() override { return counts_.poll().size(); }

  void expect_every_count_once() {
    std::map<std::string, std::size_t> last;
    for (const auto& [word, count] : counts_.read_to_end()) {
      ASSERT_EQ(count, std::to_string(++last[word])) << word;
    }
    EXPECT_EQ(last.size(), kVocabulary);
    for (const auto& [word, count] : last) EXPECT_EQ(count, rounds_) << word;
  }

 private:
  bool reached(std::size_t count) override {
    const std::vector<Message>& counts = counts_.poll();
    return std::ranges::count(counts, std::to_string(count / kVocabulary), &Message::value) >=
           std::ptrdiff_t{kVocabulary};
  }

  std::array<TopicWriter, 2> inputs_;
  TopicReader counts_;
  std::size_t rounds_ = 0;
};

TEST(Failover, ParallelStagesCountEachRecordOnce) {
  const std::string name = unique_name("tally");
  for (const char* suffix : {".left", ".right", ".counts"}) create_topic(name + suffix, 4);
  Words words(name);
  run_through_faults(
      [&](const ScratchDir& state) {
        return std::make_unique<Instance>(WEIR_TALLY, name, state, Command{"--workers", "2"});
      },
      words);
  words.expect_every_count_once();
}

TEST(Shutdown, SigtermCommitsAndHandsOverWithoutWaitingForTheSession) {
  const std::string name = unique_name("tally");
  for (const char* suffix : {".left", ".right", ".counts"}) create_topic(name + suffix, 2);
  Words words(name);
  const ScratchDir state;
  for (const int signal : {SIGTERM, SIGINT, SIGTERM}) {
    // Had the last instance not left its group, this one would wait for longer than a test does.
    Instance instance({WEIR_TALLY, "--brokers", brokers(), "--prefix", name, "--app-id", name,
                       "--state-dir", state.path(), "--session-timeout-ms", "200000"});
    words.flow_until_caught_up();
    if (signal == SIGTERM) await("all output", [&] { return words.delivered() >= words.owed(); });
    instance.signal(signal);
    EXPECT_EQ(instance.wait(), 0);
  }
  words.expect_every_count_once();
}

}  // namespace
}  // namespace weir::live
