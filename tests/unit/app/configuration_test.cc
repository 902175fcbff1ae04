// Flags, variables and files.

#include <array>
#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include <weir/builder.h>
#include <weir/program.h>

#include "api/app/flags/option.h"
#include "api/app/invocation.h"
#include "tests/support/assertions.h"
#include "tests/support/child.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using app::Words;

enum class Tone : std::uint8_t { kPlain, kLoud };

class Configuration : public testing::Test {
 protected:
  Configuration() {
    program.name = "shop";
    program.defaults.brokers = "default:9092";
    program.flags = {{"--naive", &naive},
                     {"--limit", &limit},
                     {"--target", &target},
                     {"--tables", &tables},
                     {"--tone", one_of(&tone, {{"plain", Tone::kPlain}, {"loud", Tone::kLoud}})}};
  }

  std::string file(std::string_view text) {
    std::string path = folder.path() + "/" + std::to_string(++files) + ".toml";
    std::ofstream(path, std::ios::binary) << text;
    return path;
  }

  /// Leaves all that was printed in `said`.
  Result<app::Invocation, app::ExitCode> parse(
      const Words& flags, const std::vector<std::string_view>& variables = {}) {
    std::vector<const char*> argv{"shop"};
    for (const std::string& flag : flags) argv.push_back(flag.c_str());
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    auto asked = app::parse_flags(static_cast<int>(argv.size()), argv.data(), program, variables);
    said = testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr();
    return asked;
  }

  Config config(const Words& flags, const std::vector<std::string_view>& variables = {}) {
    const auto asked = parse(flags, variables);
    EXPECT_TRUE(asked) << said;
    return asked ? asked->config : Config{};
  }

  std::string refusal(const Words& flags, const std::vector<std::string_view>& variables = {}) {
    const auto asked = parse(flags, variables);
    EXPECT_TRUE(!asked && asked.error().value == 2) << "it was taken";
    return said;
  }

  std::string file_refusal(std::string_view text) { return refusal({"--config", file(text)}); }

  Program program;
  bool naive = false;
  std::int64_t limit = 5;
  std::string target;
  Words tables{"default"};
  Tone tone = Tone::kPlain;

  live::ScratchDir folder;
  int files = 0;
  std::string said;
};

TEST_F(Configuration, AFlagBeatsAVariableBeatsALaterFileBeatsAnEarlierOneBeatsTheDefault) {
  const std::string first =
      file("workers = 2\napp-id = 'first'\nstate-dir = 'first'\nzone = 'first'\n");
  const std::string second = file("workers = 3\napp-id = 'second'\nstate-dir = 'second'\n");
  const Config got = config({"--workers", "5", "--config", first, second},
                            {"WEIR_WORKERS=4", "WEIR_APP_ID=variable", "WEIR_ZONE="});
  EXPECT_EQ(std::tie(got.workers, got.app_id, got.state_dir, got.zone, got.brokers),
            std::tuple(5, "variable", "second", "first", "default:9092"));

  const std::string variable = "WEIR_CONFIG=" + first;
  EXPECT_EQ(config({}, {variable}).workers, 2);
  EXPECT_EQ(config({"--config", second}, {variable}).zone, "");
  EXPECT_TRUE(parse({}, {variable})->state_dir_given);
  EXPECT_FALSE(parse({})->state_dir_given);
}

TEST_F(Configuration, KafkaPropertiesMergeByNameAndListsAreReplaced) {
  const std::string path = file(R"(accept-change = ["remove:a", "remove:b"]
    [kafka]
    sasl.username = "file"
    "sasl.password" = "file"
    client.id = "file"
    producer.linger.ms = 5
    enable.ssl.certificate.verification = false)");
  const Config got =
      config({"--config", path, "-X", "client.id=a=b", "-X", "client.rack=r"},
             {"WEIR_KAFKA_SASL_PASSWORD=two words=", "WEIR_KAFKA_CLIENT_ID=variable"});
  const std::map<std::string, std::string> expected{
      {"sasl.username", "file"},   {"sasl.password", "two words="},
      {"client.id", "a=b"},        {"client.rack", "r"},
      {"producer.linger.ms", "5"}, {"enable.ssl.certificate.verification", "false"}};
  EXPECT_EQ(got.kafka, expected);
  EXPECT_EQ(got.accepted_changes, (Words{"remove:a", "remove:b"}));
  EXPECT_EQ(config({"--config", path}, {"WEIR_ACCEPT_CHANGE=revive:c  revive:d"}).accepted_changes,
            (Words{"revive:c", "revive:d"}));
}

TEST_F(Configuration, EachKeyReachesItsField) {
  const Config got = config({"--config", file(R"(
    brokers = "b:1"
    memory = "1GiB"
    commit-interval-ms = 1
    input-wait-ms = -1
    heartbeat-timeout-ms = 2
    session-timeout-ms = 3
    transaction-timeout-ms = 4
    connect-timeout-ms = 5
    copy-lifetime-ms = 0
    grpc-wait-ms = 6_000
    on-bad-record = "dead-letter"
    dead-letter-topic = "letters"
    log-level = "error"
    replication-factor = 3
    max-instances = 7
    standbys = 2
    max-catch-up = 8
    http = 8080
    grpc = "h:1"
    grpc-advertise = "a"
    grpc-cert = "c"
    grpc-key = "k"
    grpc-ca = "ca"
    grpc-mutual-tls = true
    grpc-max-request = 9
    grpc-max-response = "2KiB"
    grpc-max-keys = 10
    grpc-max-scan = 11
    grpc-max-calls = 12
    grpc-max-watches = 13)")});
  const QueryConfig& query = got.query;
  const QueryLimits& limits = query.limits;
  EXPECT_EQ(
      (std::vector{got.commit_interval, got.input_wait, got.heartbeat_timeout, got.session_timeout,
                   got.transaction_timeout, got.connect_timeout, got.copy_lifetime, limits.wait}),
      (std::vector<Duration>{1ms, -1ms, 2ms, 3ms, 4ms, 5ms, 0ms, 6s}));
  EXPECT_EQ((std::vector<std::int64_t>{got.replication_factor, got.max_instances, got.standbys,
                                       got.max_catch_up, limits.keys, limits.scan_entries,
                                       limits.calls, limits.watches}),
            (std::vector<std::int64_t>{3, 7, 2, 8, 10, 11, 12, 13}));
  EXPECT_EQ((std::vector{got.memory_budget, limits.request_bytes, limits.response_bytes}),
            (std::vector<std::size_t>{1'073'741'824, 9, 2048}));
  EXPECT_EQ((Words{got.brokers, got.dead_letter_topic, got.http, query.listen, query.advertise,
                   query.tls.certificate, query.tls.key, query.tls.authority}),
            (Words{"b:1", "letters", "8080", "h:1", "a", "c", "k", "ca"}));
  EXPECT_EQ(got.on_bad_record, BadRecordPolicy::kDeadLetter);
  EXPECT_EQ(got.log_level, LogLevel::kError);
  EXPECT_TRUE(query.mutual_tls && !query.allow_plaintext);
  EXPECT_TRUE(config({"--grpc-allow-plaintext"}).query.allow_plaintext);
  EXPECT_EQ(config({"--input-wait-ms", "-1"}).input_wait, -1ms);
}

TEST_F(Configuration, TheProgramsOwnFlagsComeFromEverySource) {
  const std::string path =
      file("naive = true\nlimit = 6\ntarget = 'f'\ntables = ['a', 'b']\ntone = 'loud'");
  config({"--config", path});
  EXPECT_EQ(std::tie(naive, limit, target, tables, tone),
            std::tuple(true, 6, "f", Words{"a", "b"}, Tone::kLoud));
  config({"--config", path}, {"WEIR_NAIVE=0", "WEIR_LIMIT=7", "WEIR_TARGET=v w",
                              "WEIR_TABLES=c,d e", "WEIR_TONE=plain"});
  EXPECT_EQ(std::tie(naive, limit, target, tables, tone),
            std::tuple(false, 7, "v w", Words{"c,d", "e"}, Tone::kPlain));
  config({"--naive", "--limit=8", "--tables", "f", "g", "--tables", "h", "--tone", "loud"});
  EXPECT_EQ(std::tie(naive, limit, tables, tone),
            std::tuple(true, 8, Words{"f", "g", "h"}, Tone::kLoud));
  config({"--naive=false", "--config", path});
  EXPECT_FALSE(naive);
}

TEST_F(Configuration, AFileReadsTheSameHoweverItWasSaved) {
  for (const std::string_view text :
       {"workers = 3\n[kafka]\nclient.id = \"a\"\n",
        "\xEF\xBB\xBFworkers = 3\n[kafka]\nclient.id = \"a\"\n",
        "workers = 3\r\n[kafka]\r\nclient.id = \"a\"\r\n",
        "\n \nworkers = 3\n\n\t\n[kafka]\n\nclient.id = \"a\"\n\n",
        "workers = 3\n[kafka]\nclient.id = \"a\"",
        "\xEF\xBB\xBF\r\n# Caf\xC3\xA9\r\nworkers = \"3\"\r\n\r\n[kafka]\r\nclient.id = \"a\""}) {
    const Config got = config({"--config", file(text)});
    EXPECT_EQ(got.workers, 3) << text;
    EXPECT_EQ(got.kafka, (std::map<std::string, std::string>{{"client.id", "a"}})) << text;
  }
  EXPECT_EQ(config({"--config", file("")}).workers, 1);
}

TEST_F(Configuration, AnUnknownNameGetsASuggestion) {
  EXPECT_TRUE(mentions(file_refusal("\nworkres = 2"), {".toml, line 2", "did you mean workers?"}));
  EXPECT_TRUE(mentions(file_refusal("commit_interval_ms = 2"), "did you mean commit-interval-ms?"));
  EXPECT_TRUE(mentions(file_refusal("tabels = []"), "did you mean tables?"));
  EXPECT_TRUE(mentions(file_refusal("sasl.username = 'a'"), "go under [kafka]"));
  EXPECT_TRUE(mentions(file_refusal("[kafka]\nworkers = 2"), {"line 2", "move it above [kafka]"}));
  EXPECT_TRUE(mentions(refusal({"--broker", "b"}), "did you mean --brokers?"));
  EXPECT_TRUE(mentions(refusal({"docter"}), "did you mean the command doctor?"));

  config({}, {"WEIR_BROKER=b", "WEIR_STACK_DIR=d", "PATH=/bin"});
  EXPECT_EQ(said, "shop: WEIR_BROKER is ignored; did you mean WEIR_BROKERS?\n");
}

TEST_F(Configuration, ABadValueIsRefusedWithItsPlace) {
  EXPECT_TRUE(mentions(file_refusal("\n\nworkers = 2.5"), "line 3: workers: give a whole number"));
  EXPECT_TRUE(mentions(file_refusal("workers = [1]"), "give one value"));
  EXPECT_TRUE(mentions(file_refusal("[grpc]\nkey = 'k'"), "the only table is [kafka]"));
  EXPECT_TRUE(mentions(file_refusal("a = 1\nb = what"), {"line 2, column 5", "in quotes"}));
  EXPECT_TRUE(mentions(file_refusal(std::string(40'000, '#')), "over 32 KiB"));
  EXPECT_TRUE(mentions(refusal({"--config", folder.path()}), "cannot read"));
  EXPECT_TRUE(mentions(refusal({"--config", folder.path() + "/none"}), "No such file"));
  EXPECT_TRUE(mentions(refusal({}, {"WEIR_NAIVE=maybe"}), "WEIR_NAIVE: give true or false"));
  EXPECT_TRUE(mentions(refusal({"--tone", "shrill"}), "--tone: give one of loud, plain"));
  EXPECT_TRUE(mentions(refusal({"--commit-interval-ms", "0"}), "from 1 to 86400000"));
  EXPECT_TRUE(mentions(refusal({"--workers"}), "--workers"));
  for (const char* size : {"-1", "1.5GiB", "12 parsecs", "", "99999999999TiB"}) {
    EXPECT_TRUE(mentions(refusal({"--memory", size}), "as in 512MiB")) << size;
  }
}

TEST_F(Configuration, NothingThatIsPrintedRepeatsASecret) {
  const std::string secrets = file("target = 'fhunter2'\n[kafka]\nsasl.password = 'fhunter2'");
  for (const Words& flags :
       std::vector<Words>{{"-X", "fhunter2"},
                          {"--sasl-password=fhunter2"},
                          {"--sasl-password", "fhunter2"},
                          {"--target", "host=h", "password=fhunter2"},
                          {"--workers", "fhunter2"},
                          {"--naive=fhunter2"},
                          {"--memory", "1fhunter"},
                          {"--config", secrets, "--help"},
                          {"--config", file("[kafka]\nsasl.password = fhunter2")},
                          {"--config", file("[kafka]\nsasl.password = 'fhunter2")},
                          {"--config", file("[kafka]\nsasl.password = ['fhunter2']")},
                          {"--config", file("password = 'fhunter2'")}}) {
    target.clear();  // Or the help would take it for the default.
    EXPECT_FALSE(parse(flags, {"WEIR_TARGET=fhunter2", "WEIR_TARGE=fhunter2"}));
    // The folder's name is random, so it may have the secret's first letters by chance.
    const std::string rest = absl::StrReplaceAll(said, {{folder.path(), ""}});
    EXPECT_FALSE(rest.empty() || mentions(rest, "fh")) << said;
  }
}

TEST_F(Configuration, OnlyTheCommandLineSaysWhatToDoThisOnce) {
  EXPECT_TRUE(mentions(refusal({"reset", "--config", file("to-start = true")}), "command line"));
  EXPECT_TRUE(mentions(refusal({"reset"}, {"WEIR_TO_START=1"}), {"is ignored", "give one of"}));
  EXPECT_EQ(parse({"--capture", "c"}, {"WEIR_BROKERS=b"})->capture, "c");
  EXPECT_TRUE(mentions(refusal({"--capture", "c", "--brokers", "b"}), "not both"));
}

TEST_F(Configuration, EachCommandHasItsOwnFlagsAndSharesTheRest) {
  const std::string path = file("connect = 'http://c'\nhttp = 80\nlimit = 9");
  const auto doctor = parse({"doctor", "--json", "--config", path});
  EXPECT_EQ(std::tie(doctor->command, doctor->json, doctor->connect, limit),
            std::tuple(app::Command::kDoctor, true, "http://c", 9));
  EXPECT_EQ(parse({"--config", path})->command, app::Command::kRun);
  EXPECT_TRUE(mentions(refusal({"--json"}), "no flag --json"));

  EXPECT_EQ(parse({"reset", "--to-time", "1970-01-01T01:00:02.5+01:00"})->reset.to_time,
            Timestamp{2500ms});
  const auto places = parse({"reset", "--to-offset", "a.b:2=7", "c=0"})->reset.to_offsets;
  ASSERT_EQ(places.size(), 2U);
  EXPECT_EQ(std::tie(places[0].topic, places[0].partition, places[0].next.value),
            std::tuple("a.b", Partition{2}, 7));
  EXPECT_EQ(places[1].partition, std::nullopt);
  EXPECT_TRUE(mentions(refusal({"reset", "--to-time", "2026-03-01T14:00:00"}), "with its zone"));
  EXPECT_TRUE(mentions(refusal({"reset", "--to-offset", "7"}), "as in orders:2=1500"));
  EXPECT_TRUE(mentions(refusal({"reset", "--to-start", "--to-offset", "a=1"}), "give one of"));
  EXPECT_TRUE(mentions(refusal({"reset", "--to-start", "--keep-state", "--clear-state"}), "both"));

  program.read_only = true;
  refusal({"reset", "--to-start"});
}

TEST_F(Configuration, TheManualListsEveryFlag) {
  std::stringstream manual;
  for (const char* page : {"/configuration.md", "/commands.md", "/running.md"}) {
    manual << std::ifstream(WEIR_DOCS + std::string(page)).rdbuf();
  }
  using enum app::Command;
  for (const app::Command command : {kRun, kDescribe, kPlan, kDoctor, kReset}) {
    app::Invocation asked{.config = {}, .command = command};
    for (const app::Option& option : app::options_of({}, asked)) {
      const std::string flag = "`--" + option.key();
      EXPECT_TRUE(mentions(manual.str(), flag + "`") || mentions(manual.str(), flag + " ")) << flag;
    }
  }
}

// The code of docs/configuration.md.
TEST(ConfigurationPage, AProgramAddsFlagsOfItsOwn) {
  const std::array argv{"copier", "describe", "--output", "there", "--order", "any"};
  const int argc = static_cast<int>(argv.size());
  enum class Order : std::uint8_t { kCommit, kAny };
  std::string output = "copies";
  Order order = Order::kCommit;
  const auto topology = [&](auto /*topics*/) {
    Builder builder;
    builder.stream(Topic<std::string, std::string>{"in"}).to({output});
    return builder.build();
  };
  const weir::Program program{
      .topology = topology,
      .flags = {{"--output", &output, "The topic to write to"},
                {"--order",
                 weir::one_of(&order, {{"commit", Order::kCommit}, {"any", Order::kAny}}),
                 "commit or any"}},
      .defaults = {.workers = 2}};
  testing::internal::CaptureStdout();
  EXPECT_EQ(run(argc, argv.data(), program), 0);
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStdout(), {"stage in", "read in", "there"}));
  EXPECT_EQ(order, Order::kAny);
}

}  // namespace
}  // namespace weir::test
