// examples/fraud on three instances and a real broker, fed what Debezium wrote for a real shop,
// while instances are killed and a reader compares the stores at each cut with the database.
#include <algorithm>
#include <array>
#include <csignal>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <weir/application.h>
#include <weir/query.h>

#include "engine/log/kafka.h"
#include "tests/oracle/fraud_truth.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"

namespace weir::live {
namespace {

using namespace std::chrono_literals;

/// Writes a capture to the broker under another prefix, in the order in which it was recorded.
class Playback {
 public:
  Playback(const std::string& capture, std::string prefix)
      : prefix_(std::move(prefix)),
        records_(test::recorded(capture)),
        log_(*log::open_kafka({.brokers = brokers(), .group = prefix_, .deadline = 60s})),
        producer_(log_->producer()) {
    std::ranges::sort(records_, {}, [](const Row& record) {
      return std::pair(record.get<std::int64_t>("ts"), record.get<std::int64_t>("offset"));
    });
    std::set<std::string> topics;
    for (const Row& record : records_) topics.insert(topic_of(record));
    // The records keep their times, whatever the broker's clock says.
    const log::Properties timeless{{"retention.ms", "-1"},
                                   {"message.timestamp.after.max.ms", "9000000000000"}};
    const auto admin = log_->admin();
    for (const std::string& topic : topics) {
      EXPECT_TRUE(admin->create({topic, topic.ends_with(".transaction") ? 1 : 3, timeless}));
    }
  }

  /// By transaction id.
  std::map<std::string, CommitNumber> commit_numbers() const {
    std::map<std::string, CommitNumber> numbers{{"", {0}}};
    for (const Row& record : records_) {
      if (!topic_of(record).ends_with(".transaction")) continue;
      const Row marker = Row::from_json(record.get<std::string>("payload")).get<Row>("payload");
      const auto id = marker.get<std::string>("id");
      numbers[id.substr(0, id.find(':'))] = {(record.get<std::int64_t>("offset") + 1) * 1000};
    }
    return numbers;
  }

  /// Writes a few more, up to this share of them all. Returns whether it has got there.
  bool play_toward(double share) {
    const auto end = static_cast<std::size_t>(share * static_cast<double>(records_.size()));
    for (int count = 0; count < 25 && next_ < end; ++count) {
      const Row& record = records_[next_++];
      const auto key = record.get<std::optional<std::string>>("key");
      const auto value = record.get<std::optional<std::string>>("payload");
      EXPECT_TRUE(producer_->send({topic_of(record), {record.get<std::int32_t>("partition")}},
                                  {key, value, test::at(record.get<std::int64_t>("ts"))}));
    }
    EXPECT_TRUE(producer_->flush(60s));
    return next_ == end;
  }

 private:
  std::string topic_of(const Row& record) const {
    const auto topic = record.get<std::string>("topic");
    return prefix_ + topic.substr(topic.find('.'));
  }

  std::string prefix_;
  std::vector<Row> records_;
  std::size_t next_ = 0;
  std::unique_ptr<log::Log> log_;
  std::unique_ptr<log::Producer> producer_;
};

class FraudOnKafka : public ::testing::Test {
 protected:
  FraudOnKafka() {
    const std::map<std::string, CommitNumber> numbers = playback.commit_numbers();
    for (const test::ShopState& state : states) truth[numbers.at(state.transaction)] = &state;
    create_topic(settings.output, 3);
    // The snapshot is so old that Weir will not wait for it to settle.
    await("the snapshot to be written", [&] { return playback.play_toward(0.15); });
    for (std::size_t i = 0; i < others.size(); ++i) start(i);

    Builder builder;
    fraud::on_consistent_tables(Debezium(builder, settings.source()).transactions("transactions"),
                                settings);
    own.emplace(*Application::start(*builder.build(), {.app_id = name,
                                                       .brokers = brokers(),
                                                       .state_dir = own_state.path(),
                                                       .session_timeout = kSessionTimeout,
                                                       .query = {.listen = "0"},
                                                       .log_level = LogLevel::kWarning}));
  }

  void start(std::size_t i) {
    others[i].emplace(WEIR_FRAUD, name, other_states[i],
                      Command{"--output", settings.output, "--schema", "public", "--grpc", "0"});
  }

  /// Reads both stores at the cut. While tasks are moving there may be no answer, but none is
  /// wrong.
  void look() {
    const Queries queries = own->queries();
    std::map<std::string, Decimal> revenue;
    const auto first =
        queries.scan(fraud::kRevenue, {},
                     [&](const auto& entry) { revenue[entry.key] = entry.value; }, {.timeout = 2s});
    if (!first) return;
    const CommitNumber cut = first->cuts.at(0).mark.commit;
    std::set<std::int64_t> mismatched;
    if (!queries.scan(fraud::kMismatched, {},
                      [&](const auto& entry) { mismatched.insert(entry.key); },
                      {.at = cut, .timeout = 2s})) {
      return;
    }
    const test::ShopState& state = *std::prev(truth.upper_bound(cut))->second;
    EXPECT_EQ(revenue, state.revenue) << "at commit " << cut.value;
    EXPECT_EQ(mismatched, state.mismatched) << "at commit " << cut.value;
    seen.insert(cut);
  }

  /// Plays on to this share of the capture, and until the cut has moved.
  void flow_to(double share) {
    const std::size_t before = seen.size();
    await("the cut to advance", [&] {
      const bool there = playback.play_toward(share);
      look();
      return there && seen.size() > before;
    });
  }

  const std::string name = unique_name("fraud");
  const fraud::Settings settings{.prefix = name, .output = name + "-alerts"};
  const std::vector<test::ShopState> states = test::shop_states("pg-shop", settings);
  Playback playback{"pg-shop", name};
  std::map<CommitNumber, const test::ShopState*> truth;
  std::set<CommitNumber> seen;

  std::array<ScratchDir, 2> other_states;
  std::array<std::optional<Instance>, 2> others;
  ScratchDir own_state;
  std::optional<Application> own;
};

TEST_F(FraudOnKafka, ShowsOnlyRealStatesAndAlertsOnceThoughInstancesAreKilled) {
  await("every instance to have tasks", [&] {
    return std::ranges::all_of(others, [](const auto& other) { return other->tasks() > 0; });
  });
  flow_to(0.25);
  for (const double share : {0.5, 0.75}) {
    const std::size_t victim = share == 0.5 ? 0 : 1;
    while (!playback.play_toward(share - 0.1)) look();
    others[victim]->signal(SIGKILL);
    EXPECT_EQ(others[victim]->wait(), 128 + SIGKILL);
    if (victim == 0) start(victim);  // The other's tasks must be restored from their changelogs.
    flow_to(share);
  }
  flow_to(1);
  await("the cut to reach the last commit", [&] {
    look();
    return *seen.rbegin() >= truth.rbegin()->first;
  });

  TopicReader alerts(settings.output);
  std::vector<Row> lines;
  for (const Message& alert : alerts.read_to_end()) lines.push_back(Row::from_json(*alert.value));
  EXPECT_EQ(test::by_order(lines), test::alerts_owed(states));
  EXPECT_EQ(others[0]->terminate(), 0);
}

}  // namespace
}  // namespace weir::live
