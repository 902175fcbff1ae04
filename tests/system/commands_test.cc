// plan, doctor, reset and upgrades, on the real broker and Kafka Connect.

#include <chrono>
#include <cstdint>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>
#include <boost/json/parse.hpp>

#include <weir/application.h>
#include <weir/debezium.h>
#include <weir/program.h>
#include <weir/table.h>

#include "tests/support/shop.h"
#include "tests/support/topics.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

struct Ran {
  int code = 0;
  std::string out;
  std::string err;
};

Ran run_program(const Result<Topology>& topology, const Strings& arguments) {
  std::vector<const char*> argv{"program"};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int code = run(static_cast<int>(argv.size()), argv.data(), topology);
  return {code, testing::internal::GetCapturedStdout(), testing::internal::GetCapturedStderr()};
}

testing::AssertionResult ends_with(int code, const Ran& ran,
                                   std::initializer_list<std::string_view> parts = {}) {
  if (ran.code == code) return mentions(ran.out + ran.err, parts);
  return testing::AssertionFailure() << "it ended with " << ran.code << ":\n" << ran.out << ran.err;
}

// The code of docs/running.md.
weir::Status run_during(const weir::Topology& topology, const weir::Config& config,
                        const std::function<void(const weir::Application&)>& work) {
  weir::Result<weir::Application> app = weir::Application::start(topology, config);
  if (!app) return app.error();
  work(*app);
  app->request_stop();
  return app->wait();  // Or the error that stopped it earlier.
}

/// A count of the records of each key, on topics of its own.
class Commands : public testing::Test {
 protected:
  Commands() {
    live::create_topic(in, 1);
    live::create_topic(out, 1);
    std::ofstream(file) << "brokers = '" << live::brokers() << "'\napp-id = '" << id
                        << "'\nstate-dir = '" << folder.path() << "'\nmax-instances = 2\n";
  }

  Result<Topology> counting(const char* store = "counts", bool with_more = false) const {
    Builder builder;
    const auto words = builder.stream(Topic<std::string, std::string>{in});
    const auto same = [](const std::string& word) { return word; };
    auto moved = words.key_by("by-word", same);
    if (with_more) {
      moved = moved.filter([](const std::string& word) { return word != "skipped"; });
      words.key_by("by-length", [](const std::string& word) { return std::to_string(word.size()); })
          .count({"lengths"});
    }
    moved.count({store}).map([](std::int64_t count) { return std::to_string(count); }).to({out});
    return builder.build();
  }

  Ran command(Strings arguments, const Result<Topology>& topology) const {
    arguments.insert(arguments.end(), {"--config", file});
    return run_program(topology, arguments);
  }
  Ran command(const Strings& arguments) const { return command(arguments, counting()); }

  void write(const Strings& words) const {
    std::vector<live::Message> messages;
    messages.reserve(words.size());
    for (const std::string& word : words) messages.push_back({"k", word});
    live::TopicWriter(in).write(messages);
  }

  /// Processes all the input, and gives the latest count of each word that this run wrote.
  std::map<std::string, std::string> process(const Result<Topology>& topology, Strings flags = {}) {
    flags.emplace_back("--exit-at-end");
    EXPECT_TRUE(ends_with(0, command(flags, topology)));
    live::TopicReader reader(out);
    const std::vector<live::Message>& all = reader.read_to_end();
    std::map<std::string, std::string> counts;
    for (; seen < all.size(); ++seen) counts[all[seen].key] = all[seen].value.value_or("-");
    return counts;
  }
  std::map<std::string, std::string> process() { return process(counting()); }

  using Counts = std::map<std::string, std::string>;

  const std::string id = live::unique_name("commands");
  const std::string in = id + ".in";
  const std::string out = id + ".out";
  const live::ScratchDir folder;
  const std::string file = folder.path() + "/settings.toml";
  std::size_t seen = 0;
};

TEST_F(Commands, WhatPlanPrintsIsEnoughForAUserWhoMayCreateNothing) {
  const Ran plan = command({"plan"});
  ASSERT_TRUE(ends_with(0, plan, {"Nothing is deployed"}));
  std::string script = R"(set -e
    BROKERS=$WEIR_TEST_BROKERS PRINCIPAL=User:guest
    kafka-topics.sh() { "$WEIR_STACK_SCRIPT" tool TopicCommand "$@"; }
    kafka-acls.sh() { "$WEIR_STACK_SCRIPT" tool AclCommand "$@"; }
  )";
  std::istringstream lines(plan.out);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("  kafka-") && !absl::StrContains(line, "# only for"))
      script += line + "\n";
  }
  const Strings guest{
      "--brokers", live::setting("WEIR_TEST_SECURE_BROKERS"),
      "-X",        "security.protocol=sasl_ssl",
      "-X",        "ssl.ca.location=" + live::setting("WEIR_STACK_DIR") + "/broker.pem",
      "-X",        "sasl.mechanism=PLAIN",
      "-X",        "sasl.username=guest",
      "-X",        "sasl.password=guest"};
  EXPECT_TRUE(ends_with(1, command(guest), {in}));

  live::Child administrator({"/bin/bash", "-c", script});
  ASSERT_EQ(administrator.wait(std::chrono::minutes(5)), 0)
      << administrator.output() << administrator.errors();
  Strings plan_as_guest = guest;
  plan_as_guest.insert(plan_as_guest.begin(), "plan");
  live::await("the broker to hear of the ACLs", [&] { return command(plan_as_guest).code == 0; });
  write({"a", "b", "a"});
  EXPECT_EQ(process(counting(), guest), (Counts{{"a", "2"}, {"b", "1"}}));

  const boost::json::value after = boost::json::parse(command({"plan", "--json"}).out);
  EXPECT_TRUE(after.at("deployed").as_bool());
  for (const boost::json::value& topic : after.at("topics").as_array()) {
    EXPECT_TRUE(topic.at("exists").as_bool());
  }
}

TEST_F(Commands, AStartTakesNewStepsAndStagesButRefusesToStrandState) {
  write({"a", "a"});
  EXPECT_EQ(process(), (Counts{{"a", "2"}}));

  const Result<Topology> grown = counting("counts", true);
  EXPECT_TRUE(ends_with(0, command({"plan"}, grown), {"safe     the store 'lengths' is new"}));
  write({"a", "skipped"});
  EXPECT_EQ(process(grown), (Counts{{"a", "3"}}));

  const Result<Topology> renamed = counting("totals", true);
  write({"a"});
  for (const char* first : {"plan", "doctor", "--exit-at-end"}) {
    EXPECT_TRUE(ends_with(1, command({first}, renamed), {"--accept-change remove:counts"}));
  }
  EXPECT_EQ(process(renamed, {"--accept-change", "remove:counts"}), (Counts{{"a", "1"}}));
}

TEST_F(Commands, ResetWaitsForTheInstancesToStopAndThenStartsAfresh) {
  write({"a", "b", "a"});
  const Config config{.app_id = id, .brokers = live::brokers(), .state_dir = folder.path()};
  ASSERT_TRUE(succeeds(run_during(*counting(), config, [&](const Application& running) {
    live::await("the counts", [&] { return running.caught_up(); });
    EXPECT_TRUE(ends_with(1, command({"reset", "--to-start"}), {"1 running instance"}));
  })));
  EXPECT_TRUE(ends_with(0, command({"reset", "--to-start", "--dry-run"}),
                        {"from offset 3 to 0", "delete  topic weir." + id + ".changelog.counts"}));
  write({"a"});
  EXPECT_EQ(process(), (Counts{{"a", "3"}, {"b", "1"}}));

  // The state directory still has the old counts, and they must not come back.
  EXPECT_TRUE(ends_with(0, command({"reset", "--to-start"}), {"from offset 4 to 0", "Done"}));
  EXPECT_EQ(process(), (Counts{{"a", "3"}, {"b", "1"}}));
}

TEST_F(Commands, ResetGoesToAnOffsetOrATimeWithOrWithoutTheState) {
  write({"a", "b"});
  const absl::Time between = absl::Now() + absl::Milliseconds(2);
  live::await("the clock", [&] { return absl::Now() > between; });
  write({"a", "c"});
  EXPECT_EQ(process(), (Counts{{"a", "2"}, {"b", "1"}, {"c", "1"}}));

  EXPECT_TRUE(ends_with(1, command({"reset", "--to-offset", in + ":0=3"}), {"--keep-state"}));
  EXPECT_TRUE(ends_with(0, command({"reset", "--keep-state", "--to-offset", in + ":0=3"})));
  EXPECT_EQ(process(), (Counts{{"c", "2"}}));

  EXPECT_TRUE(ends_with(0,
                        command({"reset", "--clear-state", "--to-time", absl::FormatTime(between)}),
                        {"from offset 4 to 2"}));
  EXPECT_EQ(process(), (Counts{{"a", "1"}, {"c", "1"}}));

  write({"never"});
  EXPECT_TRUE(ends_with(0, command({"reset", "--keep-state", "--to-time", "2200-01-01T00:00:00Z"}),
                        {"from offset 4 to 5"}));
}

/// What `doctor` finds wrong, as "verdict check", once a connector has streamed one update.
Strings troubles_of(live::Shop& shop) {
  live::TopicReader orders(shop.name() + ".public.orders");
  const std::size_t rows = shop.observer().query("SELECT id FROM orders").size();
  shop.observer().execute("UPDATE orders SET note = 'x' WHERE id = (SELECT min(id) FROM orders)");
  live::await("the update", [&] { return orders.poll().size() > rows; });
  live::await_topic(shop.name() + ".transaction");

  DebeziumOptions source{.prefix = shop.name(), .tables = {"public.orders"}};
  source.decode.tables["public.orders"].replica_identity_full = true;
  Builder builder;
  Debezium(builder, source).transactions("transactions");
  const Ran ran =
      run_program(builder.build(), {"doctor", "--json", "--brokers", live::brokers(), "--app-id",
                                    shop.name(), "--connect", live::setting("WEIR_TEST_CONNECT")});
  const boost::json::value report = boost::json::parse(ran.out);
  Strings troubles{"exit " + std::to_string(ran.code)};
  for (const boost::json::value& finding : report.at("findings").as_array()) {
    const std::string verdict(finding.at("verdict").as_string());
    const std::string check(finding.at("check").as_string());
    if (verdict != "ok" && check != "library") troubles.push_back(verdict + " " + check);
  }
  return troubles;
}

TEST(DoctorOnConnect, FindsEachFaultOfACarelessConnector) {
  live::Shop shop(live::Dbms::kPostgres, 1);
  const live::Connector connector(shop.name(), live::Dbms::kPostgres,
                                  {"topic.creation.single.retention.ms=3600000",
                                   "topic.creation.single.cleanup.policy=compact,delete"});
  EXPECT_EQ(troubles_of(shop),
            (Strings{"exit 1", "problem compaction", "warning retention", "problem before-images",
                     "warning truncates", "warning heartbeat"}));
}

TEST(DoctorOnConnect, NamesAWrongAddressWithoutItsPassword) {
  Builder builder;
  Debezium(builder, {.prefix = live::unique_name("none")}).transactions("transactions");
  const std::string url =
      absl::StrReplaceAll(live::setting("WEIR_TEST_CONNECT"), {{"://", "://user:hunter2@"}});
  const Ran ran = run_program(
      builder.build(), {"doctor", "--brokers", live::brokers(), "--connect", url + "/elsewhere"});
  EXPECT_TRUE(ends_with(1, ran, {"HTTP status 404", "fix: correct --connect"}));
  EXPECT_FALSE(mentions(ran.out + ran.err, "hunter2"));
}

TEST(DoctorOnConnect, FindsNothingOnceItsFixesAreMade) {
  live::Shop shop(live::Dbms::kPostgres, 1);
  shop.observer().execute("ALTER TABLE orders REPLICA IDENTITY FULL");
  shop.observer().execute("CREATE TABLE heartbeat (id INT PRIMARY KEY, at TIMESTAMPTZ)");
  shop.observer().execute("INSERT INTO heartbeat VALUES (1, now())");
  const live::Connector connector(
      shop.name(), live::Dbms::kPostgres,
      {"skipped.operations=none", "heartbeat.interval.ms=5000",
       "heartbeat.action.query=UPDATE public.heartbeat SET at = now()"});
  EXPECT_EQ(troubles_of(shop), Strings{"exit 0"});
}

}  // namespace
}  // namespace weir::test
