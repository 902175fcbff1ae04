// The contract on a real broker, and what only the real client can be made to do.
#include "engine/log/kafka.h"

#include <cstdlib>
#include <mutex>
#include <thread>

#include "tests/contract/form.h"
#include "tests/support/proxy.h"

namespace weir::log::contract {
namespace {

using live::LoopbackPort;
using live::Proxy;

std::string test_broker() {
  const char* brokers =
      std::getenv("WEIR_TEST_BROKERS");  // NOLINT(concurrency-mt-unsafe): unset by none
  if (brokers == nullptr) {
    throw std::runtime_error("WEIR_TEST_BROKERS is not set: run the tests with scripts/test");
  }
  return brokers;
}

std::unique_ptr<Log> connect_to(KafkaOptions options) {
  auto log = open_kafka(std::move(options));
  if (!log) throw std::runtime_error(log.error().message);
  return *std::move(log);
}

class KafkaForm final : public Form {
 public:
  // The session is long, so that a test can tell a member that left from one that timed out.
  std::unique_ptr<Log> connect(const std::string& group, Duration transaction_timeout) override {
    return connect_to({.brokers = test_broker(),
                       .group = group,
                       .session_timeout = 60s,
                       .transaction_timeout = transaction_timeout});
  }
  void let_pass(Duration time) override { std::this_thread::sleep_for(time); }
};

testing::AssertionResult says(const std::string& message,
                              std::initializer_list<std::string> parts) {
  for (const std::string& part : parts) {
    if (message.find(part) != std::string::npos) continue;
    return testing::AssertionFailure() << '"' << message << "\" lacks \"" << part << '"';
  }
  return testing::AssertionSuccess();
}

class RealClient : public Stage, public testing::Test {
 protected:
  RealClient() : Stage(kafka_form()) {}

  std::unique_ptr<Log> impatient(const std::string& brokers, Properties properties = {}) {
    return connect_to({.brokers = brokers,
                       .group = group(),
                       .properties = std::move(properties),
                       .deadline = 1s,
                       .log = [this](LogLevel /*level*/, std::string_view line) {
                         const std::scoped_lock lock{mutex_};
                         logged_.emplace_back(line);
                       }});
  }

  std::vector<std::string> logged() {
    const std::scoped_lock lock{mutex_};
    return logged_;
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> logged_;
};

/// A producer whose first commit had to be sent twice. The first copy is still held in the proxy.
class DelayedEndTxn : public RealClient {
 protected:
  DelayedEndTxn() {
    must(producer->init());
    must(producer->begin());
    send(*producer, topic, "committed");
    EXPECT_FALSE(producer->may_have_stray_end());
    proxy.hold_next(Proxy::kEndTxn);
    must(producer->commit());
  }

  void let_it_arrive_in_a_transaction_that_aborts() {
    must(producer->begin());
    send(*producer, topic, "aborted");
    await_end(topic, 3);
    ASSERT_TRUE(proxy.release_held());
    (void)producer->abort();
  }

  TopicPartition topic = create("t");
  Proxy proxy{test_broker()};
  std::unique_ptr<Log> proxied = connect_to({.brokers = proxy.address(), .group = group()});
  std::unique_ptr<TransactionalProducer> producer = proxied->transactional_producer(unique("p"));
};

TEST_F(DelayedEndTxn, CommitsTheNextTransactionIfTheWarningIsIgnored) {
  EXPECT_TRUE(producer->may_have_stray_end());
  let_it_arrive_in_a_transaction_that_aborts();
  Reader reader = open(topic);
  EXPECT_EQ(read_to(reader, 4), (Values{"0:committed", "2:aborted"}));
}

TEST_F(DelayedEndTxn, IsHarmlessOnceTheProducerIsReplaced) {
  producer = proxied->transactional_producer(unique("p"));
  must(producer->init());
  let_it_arrive_in_a_transaction_that_aborts();
  EXPECT_FALSE(producer->may_have_stray_end());
  Reader reader = open(topic);
  EXPECT_EQ(read_to(reader, 4), (Values{"0:committed"}));
}

TEST_F(RealClient, EveryClientExplainsABrokerThatRefusesConnections) {
  const LoopbackPort closed;
  const auto log = impatient(closed.address());
  const TopicPartition topic{"t", {0}};
  const auto expect = [&](const auto& outcome, Fault fault) {
    ASSERT_EQ(fault_of(outcome), fault);
    EXPECT_TRUE(says(outcome.error().message,
                     {"Kafka at " + closed.address(), "Connection refused", "start Kafka"}));
  };
  const auto consumer = log->consumer(ReadPattern::kInput, {});
  const auto feed = must(consumer->open(topic, {0}));
  const auto member = log->member({});
  must(member->subscribe("slots", {}));

  expect(log->admin()->topics(), Fault::kRetriable);
  expect(log->admin()->committed({&topic, 1}), Fault::kRetriable);
  expect(log->admin()->create({"t"}), Fault::kRetriable);
  expect(log->transactional_producer("p")->init(), Fault::kClientDead);
  expect(log->producer()->send(topic, record_of("a")), Fault::kClientDead);
  expect(consumer->serve(), Fault::kRetriable);
  expect(member->poll(), Fault::kRetriable);
  EXPECT_FALSE(feed->peek() != nullptr || feed->at_end());

  ASSERT_FALSE(logged().empty());
  EXPECT_TRUE(says(logged().front(), {"Connection refused"}));
  EXPECT_LE(logged().size(), 3) << "seven clients lost one broker";
}

TEST_F(RealClient, GivesUpOnABrokerThatNeverAnswers) {
  const LoopbackPort mute;
  mute.listen();
  const auto topics = impatient(mute.address())->admin()->topics();
  ASSERT_EQ(fault_of(topics), Fault::kRetriable);
  EXPECT_TRUE(says(topics.error().message, {mute.address(), "timed out", "check that Kafka"}));
}

TEST_F(RealClient, ExplainsASecurityProtocolThatTheListenerDoesNotSpeak) {
  const auto tls = impatient(test_broker(), {{"security.protocol", "ssl"}})->admin()->topics();
  ASSERT_EQ(fault_of(tls), Fault::kRetriable);
  EXPECT_TRUE(
      says(tls.error().message, {test_broker(), "SSL", "set the property security.protocol"}));

  const Properties plain{{"security.protocol", "sasl_plaintext"},
                         {"sasl.mechanism", "PLAIN"},
                         {"sasl.username", "weir"},
                         {"sasl.password", "made-up-password"},
                         {"debug", "all"}};
  const auto sasl = impatient(test_broker(), plain)->admin()->topics();
  ASSERT_EQ(fault_of(sasl), Fault::kRetriable);
  EXPECT_TRUE(says(sasl.error().message, {test_broker(), "SASL", "security.protocol"}));
  EXPECT_GT(logged().size(), 20);
  for (const std::string& line : logged()) EXPECT_FALSE(says(line, {"made-up-password"})) << line;
}

TEST_F(RealClient, AFeedRidesOutAnOutageAndACommitInItIsUnknown) {
  const TopicPartition topic = create("t");
  append(topic, {"a"});
  Proxy proxy{test_broker()};
  const auto log = connect_to({.brokers = proxy.address(), .group = group(), .deadline = 3s});
  const auto consumer = log->consumer(ReadPattern::kInput, {});
  const auto feed = must(consumer->open(topic, {0}));
  EXPECT_EQ(read_to(*consumer, *feed, 1), (Values{"0:a"}));
  const auto producer = log->transactional_producer(unique("p"));
  must(producer->init());
  must(producer->begin());
  send(*producer, topic, "lost");
  await_end(topic, 2);

  proxy.set_cut_off(true);
  EXPECT_EQ(fault_of(producer->commit()), Fault::kClientDead);
  await([&] { return fault_of(consumer->serve()) == Fault::kRetriable; });
  begin("p");
  append(topic, {"b"});

  proxy.set_cut_off(false);
  await([&] { return feed->peek() != nullptr; });
  EXPECT_EQ(read_to(*consumer, *feed, 4), (Values{"3:b"}));
}

TEST_F(RealClient, AMemberThatIsCutOffLosesItsTokenAndRejoins) {
  const TopicPartition slots = create("slots");
  Proxy proxy{test_broker()};
  const auto log =
      connect_to({.brokers = proxy.address(), .group = group(), .session_timeout = 2s});
  Joined absent{log->member({})};
  must(absent.member->subscribe(slots.topic, {}));
  await([&] {
    absent.poll();
    return absent.assignment.token != nullptr;
  });
  const Assignment before = absent.assignment;

  proxy.set_cut_off(true);
  Joined heir = join(slots.topic);
  const Checkpoints offsets{{slots, {{0}}}};
  EXPECT_EQ(fault_of(begin("p")->send_offsets(offsets, *before.token)), Fault::kStaleToken);

  proxy.set_cut_off(false);
  await([&] {
    heir.poll();
    absent.poll();
    return absent.assignment.generation == heir.assignment.generation;
  });
  EXPECT_TRUE(begin("q")->send_offsets(offsets, *absent.assignment.token));
}

TEST_F(RealClient, WaitsForRoomInAFullSendQueue) {
  constexpr std::int64_t kRecords = 2000;
  const TopicPartition topic = create("t");
  const auto log = connect_to({.brokers = test_broker(), .group = group(), .send_bytes = 1});
  const auto producer = log->transactional_producer(unique("p"));
  must(producer->init());
  must(producer->begin());
  const std::string value(10'000, 'x');
  for (std::int64_t sent = 0; sent < kRecords; ++sent) send(*producer, topic, value);
  must(producer->commit());
  EXPECT_EQ(producer->written_to(producer->route(topic)).value, kRecords);
}

TEST_F(RealClient, NamesTheRemedyForWhatOnlyTheBrokerCanRefuse) {
  const TopicPartition small = create("small", 1, {{"max.message.bytes", "64"}});
  const auto producer = begin("p");
  send(*producer, small, "more than a batch of sixty-four bytes can hold");
  const auto committed = producer->commit();
  ASSERT_EQ(fault_of(committed), Fault::kPermanent);
  EXPECT_TRUE(says(committed.error().message, {small.topic, "max.message.bytes"}));

  const auto log = connect_to({.brokers = test_broker(),
                               .group = group(),
                               .session_timeout = 100ms,
                               .transaction_timeout = 24h,
                               .replication_factor = 3});
  const auto created = log->admin()->create({unique("replicated")});
  ASSERT_EQ(fault_of(created), Fault::kPermanent);
  EXPECT_TRUE(says(created.error().message, {"replicas"}));
  const auto started = log->transactional_producer(unique("slow"))->init();
  ASSERT_EQ(fault_of(started), Fault::kPermanent);
  EXPECT_TRUE(says(started.error().message, {"transaction.max.timeout.ms"}));
  const auto member = log->member({});
  must(member->subscribe(small.topic, {}));
  await([&] { return fault_of(member->poll()) == Fault::kPermanent; });
}

}  // namespace

std::unique_ptr<Form> kafka_form() { return std::make_unique<KafkaForm>(); }

INSTANTIATE_TEST_SUITE_P(Embedded, LogContract, testing::Values(embedded_form));
INSTANTIATE_TEST_SUITE_P(Kafka, LogContract, testing::Values(kafka_form));

}  // namespace weir::log::contract
