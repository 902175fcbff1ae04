// What a user sees when the set-up is wrong: a failure whose message names the cause and the fix.

#include <initializer_list>
#include <netinet/in.h>
#include <string>
#include <sys/socket.h>
#include <unistd.h>

#include <gtest/gtest.h>

#include "tests/support/shop.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"

namespace weir::live {
namespace {

/// A loopback port that is bound, so that nobody else can serve it, and refuses connections.
class DeadPort {
 public:
  DeadPort() {
    sockaddr_in bound{};
    bound.sin_family = AF_INET;
    bound.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof bound;
    auto* generic = reinterpret_cast<sockaddr*>(&bound);
    if (bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0) {
      throw std::runtime_error("could not bind a loopback port");
    }
    address_ = "127.0.0.1:" + std::to_string(ntohs(bound.sin_port));
  }
  ~DeadPort() { close(socket_); }
  DeadPort(const DeadPort&) = delete;
  DeadPort& operator=(const DeadPort&) = delete;

  const std::string& address() const { return address_; }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string address_;
};

/// The program must fail, and its last line must have every one of these phrases.
void expect_refusal(Instance& program, std::initializer_list<std::string> phrases) {
  EXPECT_EQ(program.wait(), 1);
  const std::string log = program.errors();
  const std::string last_line = log.substr(log.rfind('\n', log.size() - 2) + 1);
  for (const std::string& phrase : phrases) {
    EXPECT_TRUE(last_line.find(phrase) != std::string::npos) << "no '" << phrase << "'";
  }
}

class Refusal : public ::testing::Test {
 protected:
  void create_topics(std::initializer_list<std::pair<const char*, int>> topics) const {
    for (const auto& [suffix, partitions] : topics) create_topic(name + suffix, partitions);
  }

  const std::string name = unique_name("refusal");
  const ScratchDir state;
};

TEST_F(Refusal, UnreachableBroker) {
  const DeadPort port;
  Instance program({WEIR_TALLY, "--brokers", port.address(), "--state-dir", state.path()});
  expect_refusal(program, {port.address(), "does not answer", "correct the address"});
}

// The broker would create the topic for anyone who asked about it carelessly.
TEST_F(Refusal, MissingInputTopic) {
  create_topics({{".left", 2}, {".counts", 2}});
  for (int attempt = 0; attempt < 2; ++attempt) {
    Instance program(WEIR_TALLY, name, state);
    expect_refusal(program, {name + ".right", "does not exist", "create"});
  }
}

TEST_F(Refusal, MissingOutputTopic) {
  create_topics({{".left", 2}, {".right", 2}});
  Instance program(WEIR_TALLY, name, state);
  expect_refusal(program, {name + ".counts", "does not exist", "create"});
}

TEST_F(Refusal, UnequalPartitionCounts) {
  create_topics({{".left", 2}, {".right", 3}, {".counts", 2}});
  Instance program(WEIR_TALLY, name, state);
  expect_refusal(program,
                 {name + ".left", name + ".right", "equal partition counts", "2 and 3", "key_by"});
}

TEST_F(Refusal, StateDirectoryInUse) {
  create_topics({{".left", 1}, {".right", 1}, {".counts", 1}});
  TopicWriter words(name + ".left");
  TopicReader counts(name + ".counts");
  Instance first(WEIR_TALLY, name, state);
  words.write({{"1", "before"}});
  await("the first count", [&] { return counts.poll().size() == 1; });

  Instance second(WEIR_TALLY, name, state);
  expect_refusal(second, {state.path(), "in use", "its own"});

  words.write({{"2", "after"}});
  await("the first instance to go on", [&] { return counts.poll().size() == 2; });
}

/// A real connector that has streamed one order.
class Misconfigured {
 public:
  explicit Misconfigured(const std::string& property)
      : connector_(shop_.name(), Dbms::kPostgres, {property}) {
    TopicReader orders(shop_.name() + ".public.orders");  // It exists once the snapshot is taken.
    const std::size_t expected = shop_.observer().query("SELECT id FROM orders").size() + 1;
    shop_.place_order(2);
    await("the order", [&] { return orders.poll().size() == expected; });
  }

  const std::string& prefix() const { return shop_.name(); }
  Command assemble() const {
    return {WEIR_TOOL, "assemble", "--brokers", brokers(), "--prefix", prefix()};
  }

 private:
  Shop shop_{Dbms::kPostgres, 1};
  Connector connector_;
};

TEST_F(Refusal, MarkerTopicWithSeveralPartitions) {
  const Misconfigured database("topic.creation.single.partitions=3");
  Instance program(database.assemble());
  expect_refusal(program, {database.prefix() + ".transaction", "3 partitions", "one partition"});
}

TEST_F(Refusal, TransactionMetadataOff) {
  const Misconfigured database("provide.transaction.metadata=false");
  Instance without_marker_topic(database.assemble());
  expect_refusal(without_marker_topic, {database.prefix(), "provide.transaction.metadata=true"});

  create_topic(database.prefix() + ".transaction", 1);
  Instance with_empty_marker_topic(database.assemble());
  expect_refusal(with_empty_marker_topic, {database.prefix(), "provide.transaction.metadata=true"});
}

}  // namespace
}  // namespace weir::live
