// A Python client, generated from the .proto, against three instances on the real broker.
#include <array>
#include <csignal>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tests/support/database.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"

namespace weir::live {
namespace {

constexpr const char* kBankSchema = R"(
    CREATE TABLE accounts (id int PRIMARY KEY, branch int NOT NULL, balance int NOT NULL);
    INSERT INTO accounts SELECT id, id % 3, id * 100 FROM generate_series(0, 12) AS id;
    CREATE TABLE heartbeat (id int PRIMARY KEY, beats int NOT NULL);
    INSERT INTO heartbeat VALUES (0, 0))";

class PythonClient : public ::testing::Test {
 protected:
  PythonClient() {
    connect(Dbms::kPostgres)->execute("CREATE DATABASE " + name);
    connect(Dbms::kPostgres, name)->execute(kBankSchema);
    connector.emplace(name, Dbms::kPostgres,
                      Command{"heartbeat.interval.ms=200",
                              "heartbeat.action.query=UPDATE heartbeat SET beats = beats + 1"});
    await_topic(name + ".public.accounts");
    await_topic(name + ".transaction");
  }

  void start(std::size_t i) {
    instances[i].emplace(WEIR_BANK, name, states[i], Command{"--grpc", "0"});
  }

  std::string address_of(std::size_t i) {
    constexpr std::string_view kPhrase = "serving queries at ";
    await("an instance to have tasks", [&] { return instances[i]->tasks().value_or(0) > 0; });
    const std::string log = instances[i]->errors();
    const std::size_t at = log.find(kPhrase) + kPhrase.size();
    return log.substr(at, log.find('\n', at) - at);
  }

  /// Waits until, from now on, each of these has passed each kind of check.
  void await_answers(std::initializer_list<std::size_t> from) {
    const std::size_t before = client->output().size();
    for (const std::size_t i : from) {
      for (const std::string kind : {"own_write", "multi_get", "scan", "watch"}) {
        const std::string line = kind + " " + address_of(i) + "\n";
        await(line, [&] {
          if (!client->running()) throw std::runtime_error(client->errors());
          return client->output().find(line, before) != std::string::npos;
        });
      }
    }
  }

  const std::string name = unique_name("bank");
  std::optional<Connector> connector;
  std::array<ScratchDir, 4> states;
  std::array<std::optional<Instance>, 4> instances;
  std::optional<Instance> client;
};

TEST_F(PythonClient, ReadsOnlyRealStatesAndItsOwnWritesWhileOneInstanceIsKilledAndAnotherJoins) {
  for (const std::size_t i : {0, 1, 2}) start(i);
  for (const std::size_t i : {1, 2}) address_of(i);
  client.emplace(Command{"/usr/bin/env", std::string("PYTHONPATH=") + WEIR_STUBS,
                         "/usr/bin/python3", WEIR_CLIENT,
                         setting("WEIR_TEST_POSTGRES") + "/" + name, address_of(0)});
  await_answers({0, 1, 2});

  instances[0]->signal(SIGKILL);
  EXPECT_EQ(instances[0]->wait(), 128 + SIGKILL);
  start(3);
  address_of(3);
  await_answers({1, 2, 3});

  EXPECT_EQ(client->terminate(), 0);
  for (const std::size_t i : {1, 2, 3}) EXPECT_EQ(instances[i]->terminate(), 0);
}

}  // namespace
}  // namespace weir::live
