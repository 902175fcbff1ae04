// TLS, SASL/PLAIN and OAuth, against the broker's secure listener.
#include <atomic>
#include <chrono>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <absl/strings/escaping.h>

#include <weir/application.h>

#include "tests/support/topics.h"
#include "tests/system/instance.h"
#include "tests/unit/api/helpers.h"

namespace weir::live {
namespace {

using test::mentions;
using KafkaProperties = std::map<std::string, std::string>;

constexpr const char* kPassword = "open-sesame";

std::string certificate(const std::string& name) {
  return setting("WEIR_STACK_DIR") + "/" + name + ".pem";
}

/// Adds flags that log in over TLS, and have librdkafka log all of that. An empty change removes a
/// property.
Command secure(Command command, KafkaProperties changes = {}) {
  changes.merge(KafkaProperties{{"security.protocol", "sasl_ssl"},
                                {"ssl.ca.location", certificate("broker")},
                                {"ssl.endpoint.identification.algorithm", "https"},
                                {"sasl.mechanism", "PLAIN"},
                                {"sasl.username", "weir"},
                                {"sasl.password", kPassword},
                                {"debug", "broker,security,conf"}});
  command.insert(command.end(), {"--brokers", setting("WEIR_TEST_SECURE_BROKERS")});
  for (const auto& [name, value] : changes) {
    if (!value.empty()) command.insert(command.end(), {"-X", name + "=" + value});
  }
  return command;
}

class SecureListener : public testing::Test {
 protected:
  Command tally(const KafkaProperties& changes = {}) const {
    return secure({WEIR_TALLY, "--prefix", name, "--app-id", name, "--state-dir", state.path(),
                   "--log-level", "debug", "--exit-at-end"},
                  changes);
  }

  const std::string name = unique_name("secure");
  const ScratchDir state;
};

TEST_F(SecureListener, ARunOverTlsAndPlainSucceedsAndLogsNoPassword) {
  for (const char* topic : {".left", ".right", ".counts"}) create_topic(name + topic, 1);
  TopicWriter(name + ".left").write({{"1", "word"}, {"2", "word"}});
  Instance program(tally());
  ASSERT_EQ(program.wait(), 0);
  EXPECT_EQ(TopicReader(name + ".counts").read_to_end().at(1).value, "2");
  EXPECT_TRUE(mentions(program.errors(), {"SASL", "sasl.password"})) << "the log is at its fullest";
  EXPECT_FALSE(mentions(program.errors() + program.output(), {kPassword}));

  const Command list = secure({"/usr/bin/env", std::string("WEIR_KAFKA_SASL_PASSWORD=") + kPassword,
                               WEIR_TOOL, "dead-letters", "list", "--topic", name + ".counts"},
                              {{"sasl.password", ""}});
  Child tool(list);
  EXPECT_EQ(tool.wait(), 0) << tool.errors();
}

// Side by side, since each waits out the time allowed for connecting.
TEST_F(SecureListener, EachMistakeIsNamedWithItsRemedy) {
  struct Mistake {
    KafkaProperties changes;
    std::string cause;
    std::string remedy;
  };
  const std::vector<Mistake> mistakes = {
      {{{"sasl.password", "open-barley"}}, "refuses the log-in", "sasl.password"},
      {{{"ssl.ca.location", certificate("stranger")}}, "is not trusted", "ssl.ca.location"},
      {{{"ssl.ca.location", certificate("missing")}}, "ssl.ca.location failed", "check the Kafka"},
      {{{"security.protocol", "plaintext"}}, "does not answer", "security.protocol"},
      {{{"security.protocol", "ssl"}}, "does not answer", "security.protocol"},
  };
  std::list<Instance> programs;
  for (const Mistake& mistake : mistakes) programs.emplace_back(tally(mistake.changes));
  for (auto mistake = mistakes.begin(); Instance & program : programs) {
    EXPECT_EQ(program.wait(), 1);
    const std::string log = program.errors();
    EXPECT_TRUE(
        mentions(log.substr(log.rfind("\ntally: ") + 1), {mistake->cause, mistake->remedy}));
    EXPECT_FALSE(mentions(log, {"open-"}));
    ++mistake;
  }
}

/// What the test broker takes for a token: a JWT with no signature.
OAuthToken unsigned_token() {
  const auto expires = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()) +
                       std::chrono::hours(1);
  const std::string claims =
      R"({"sub":"weir","exp":)" + std::to_string(expires.time_since_epoch().count()) + "}";
  return {.value = absl::WebSafeBase64Escape(R"({"alg":"none"})") + "." +
                   absl::WebSafeBase64Escape(claims) + ".",
          .principal = "weir",
          .expires = expires};
}

class OAuthLogin : public SecureListener {
 protected:
  Result<Application> start(const std::function<Result<OAuthToken>()>& fetch_token) {
    Builder builder;
    builder.stream(Topic<Bytes, Bytes>{in}).to({out});
    weir::Config config{.app_id = name,
                        .brokers = setting("WEIR_TEST_SECURE_BROKERS"),
                        .state_dir = state.path(),
                        .max_instances = 1};
    config.kafka["ssl.ca.location"] = certificate("broker");
    config.oauth = fetch_token;
    config.kafka["debug"] = "broker,security,conf";
    config.log = [this](LogLevel /*level*/, std::string_view line) {
      const std::scoped_lock lock(mutex);
      log.append(line) += '\n';
    };
    return Application::start(*builder.build(), config);
  }

  const std::string in = name + "-in";
  const std::string out = name + "-out";
  std::mutex mutex;
  std::string log;
};

TEST_F(OAuthLogin, ClientsShareATokenThatIsNotLogged) {
  create_topic(in, 1);
  create_topic(out, 1);
  TopicWriter(in).write({{"k", "v"}});
  OAuthToken token = unsigned_token();
  std::atomic<int> fetches = 0;
  {
    const Result<Application> application = start([&] {
      ++fetches;
      return token;
    });
    ASSERT_TRUE(test::succeeds(application));
    TopicReader copies(out);
    await("the copy", [&] { return copies.poll().size() == 1; });
  }
  EXPECT_LE(fetches, 2) << "one to look for the brokers, and one for all the clients";
  EXPECT_TRUE(mentions(log, {"OAUTHBEARER"}));
  EXPECT_FALSE(mentions(log, {token.value}));
}

TEST_F(OAuthLogin, AFailureToFetchATokenIsReportedInItsOwnWords) {
  EXPECT_TRUE(test::fails_with(start([] { return Error{"the vault is sealed"}; }),
                               {"the vault is sealed", "Config::oauth"}));
}

}  // namespace
}  // namespace weir::live
