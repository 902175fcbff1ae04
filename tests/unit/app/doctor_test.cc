// A healthy set-up, spoilt in one way at a time.

#include "api/app/commands/doctor.h"

#include <string>
#include <vector>

#include <boost/json/parse.hpp>

#include <weir/debezium.h>

#include "api/app/commands/connect.h"
#include "tests/unit/app/helpers.h"

namespace weir::test {
namespace {

using app::Finding;
using enum Finding::Verdict;

constexpr const char* kOrdersTopic = "shop.public.orders";

class Diagnosis : public testing::Test {
 protected:
  Diagnosis() {
    evidence.survey.topics = {{"copies", 1}, {kOrdersTopic, 3}, {"shop.transaction", 1}};
    for (const TopicInfo& topic : evidence.survey.topics) {
      evidence.survey.settings[topic.name] = {{"cleanup.policy", "delete"},
                                              {"retention.ms", "604800000"}};
    }
    evidence.cluster = {"2.8.0", true, 3};
    evidence.broker = {{"group.min.session.timeout.ms", "6000"},
                       {"transaction.max.timeout.ms", "900000"},
                       {"transaction.state.log.replication.factor", "3"}};
    evidence.samples[kOrdersTopic] = {"public.orders", true, true};
    evidence.connectors = std::vector<app::ConnectorFacts>{
        {"source",
         {{"topic.prefix", "shop"},
          {"connector.class", "io.debezium.connector.postgresql.PostgresConnector"},
          {"database.password", "hunter2"},
          {"table.include.list", R"(public\.ORD.*, public.beat)"},
          {"provide.transaction.metadata", "true"},
          {"skipped.operations", "none"},
          {"heartbeat.interval.ms", "1000"},
          {"heartbeat.action.query", R"(update "public"."beat" set at = now())"}},
         {"RUNNING", "RUNNING"}}};
    source.decode.tables["public.orders"].replica_identity_full = true;
  }

  app::ConnectorFacts& connector() { return (**evidence.connectors).front(); }

  std::vector<Finding> troubles() const {
    Builder builder;
    if (assembles) {
      Debezium(builder, source).transactions("t");
    } else {
      Debezium(builder, source).changes().to({"copies"});
    }
    std::vector<Finding> found = app::diagnose(*builder.build(), settings, evidence);
    EXPECT_FALSE(mentions(app::to_text(found), "hunter2"));
    std::erase_if(found, [](const Finding& finding) { return finding.verdict == kOk; });
    return found;
  }

  /// There must be this one finding and no other. The set-up is then healthy again.
  testing::AssertionResult finds(Finding::Verdict verdict, const std::string& check,
                                 const std::string& what, const std::string& fix) {
    const std::vector<Finding> found = troubles();
    evidence = healthy;
    if (found.size() == 1 && found[0].verdict == verdict && found[0].check == check &&
        mentions(found[0].what, what) && mentions(found[0].fix, fix)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << app::to_text(found);
  }

  void SetUp() override { healthy = evidence; }

  DebeziumOptions source{.prefix = "shop", .tables = {"public.orders"}};
  bool assembles = true;
  engine::Settings settings{{.app_id = "app"}};
  app::Evidence evidence;
  app::Evidence healthy;
};

TEST_F(Diagnosis, FindsNothingInAHealthySetUp) { EXPECT_TRUE(troubles().empty()); }

TEST_F(Diagnosis, OfTheBroker) {
  evidence.broker["group.min.session.timeout.ms"] = "10001";
  EXPECT_TRUE(finds(kProblem, "broker", "is 10000", "--session-timeout-ms 10001"));
  evidence.broker["transaction.max.timeout.ms"] = "9999";
  EXPECT_TRUE(finds(kProblem, "broker", "is 10000", "--transaction-timeout-ms 9999"));
  evidence.cluster.brokers = 1;
  EXPECT_TRUE(finds(kProblem, "broker", "cannot create __transaction_state", "more brokers"));
  evidence.cluster.replicas = {{"weir.app.manifest", 1}, {"other", 1}, {"weir.app.control", 2}};
  EXPECT_TRUE(finds(kWarning, "broker", "weir.app.manifest has one replica", "reassign"));
  evidence.broker["unclean.leader.election.enable"] = "true";
  EXPECT_TRUE(finds(kWarning, "broker", "unclean", "=false"));
  evidence.broker.clear();
  EXPECT_TRUE(finds(kUnchecked, "broker", "settings", "DescribeConfigs"));
  evidence.cluster.library_is_recommended = false;
  EXPECT_TRUE(finds(kWarning, "library", "2.8.0", "install"));
  settings.config.replication_factor = 4;
  EXPECT_TRUE(finds(kProblem, "broker", "is 4", "--replication-factor 3"));
}

TEST_F(Diagnosis, OfCompactionAndRetention) {
  const TopicPartition input{kOrdersTopic, {2}};
  evidence.survey.settings[kOrdersTopic]["cleanup.policy"] = "compact,delete";
  EXPECT_TRUE(finds(kProblem, "compaction", kOrdersTopic, "--add-config cleanup.policy=delete"));
  evidence.survey.settings["shop.transaction"]["retention.ms"] = "3600000";
  EXPECT_TRUE(finds(kWarning, "retention", "3600000 ms", "--topic shop.transaction"));
  evidence.readings[input] = {{{10}, {20}}, {{{7}}}};
  EXPECT_TRUE(finds(kProblem, "retention", "offsets 7 to 9", "shop.public.orders:2=10"));
  evidence.readings[input] = {{{0}, {5}}, {{{7}}}};
  EXPECT_TRUE(finds(kProblem, "retention", "re-created", "reset --to-start"));
  evidence.readings[input] = {{{10}, {20}}};
  EXPECT_TRUE(troubles().empty());
  evidence.survey.deployed.started = {input};
  EXPECT_TRUE(finds(kProblem, "retention", "has expired", "reset --to-start"));
  evidence.survey.topics.push_back({"weir.app.manifest", 1});
  evidence.survey.settings["weir.app.manifest"] = {{"cleanup.policy", "delete"}};
  EXPECT_TRUE(finds(kProblem, "topics", "would lose records", "set cleanup.policy=compact"));

  assembles = false;
  evidence.survey.settings[kOrdersTopic]["cleanup.policy"] = "compact";
  EXPECT_TRUE(troubles().empty());
}

TEST_F(Diagnosis, OfAGlobalTopicThatForgets) {
  evidence.survey = before_any_start();
  evidence.survey.settings = {{"in", {}}, {"rates", {{"cleanup.policy", "delete"}}}};
  EXPECT_TRUE(mentions(app::to_text(app::diagnose(keeping({}), settings, evidence)),
                       {"--topic rates --add-config cleanup.policy=compact", "1 warning"}));
}

TEST_F(Diagnosis, OfMarkers) {
  connector().settings.erase("provide.transaction.metadata");
  EXPECT_TRUE(finds(kProblem, "markers", "no markers", "provide.transaction.metadata=true"));
  evidence.samples[kOrdersTopic].has_transaction = false;
  EXPECT_TRUE(finds(kProblem, "markers", "public.orders", "provide.transaction.metadata=true"));
  connector().settings["topic.transaction"] = "txns";
  EXPECT_TRUE(finds(kProblem, "markers", "elsewhere", "marker_suffix"));
  connector().settings["transforms"] = "outbox";
  EXPECT_TRUE(finds(kWarning, "markers", "transforms", "route the outbox in Weir"));
  evidence.survey.topics.back().partitions = 3;
  EXPECT_TRUE(mentions(app::to_text(troubles()),
                       {"markers        the marker topic shop.transaction has 3 partitions",
                        "fix: Have the connector write to a topic with one", "1 problem"}));
}

TEST_F(Diagnosis, OfRecordsAndBeforeImages) {
  const char* fix = "ALTER TABLE public.orders REPLICA IDENTITY FULL";
  evidence.samples[kOrdersTopic].fault = "offset 3 cannot be decoded";
  EXPECT_TRUE(finds(kProblem, "records", "offset 3", "DecodeOptions"));
  evidence.samples[kOrdersTopic].has_before = false;
  EXPECT_TRUE(finds(kProblem, "before-images", "no old row", fix));
  evidence.samples[kOrdersTopic].has_before.reset();
  EXPECT_TRUE(finds(kUnchecked, "before-images", "no recent update", fix));

  source.decode.tables["public.orders"] = {};
  evidence.samples[kOrdersTopic].has_before = false;
  EXPECT_TRUE(troubles().empty());
  source.decode.tables["public.orders"].key_columns = {"code"};
  EXPECT_TRUE(finds(kWarning, "before-images", "key_columns", fix));
}

TEST_F(Diagnosis, OfTheConnector) {
  connector().settings.erase("skipped.operations");
  EXPECT_TRUE(finds(kWarning, "truncates", "skips truncates", "skipped.operations=none"));
  connector().settings["skipped.operations"] = "u, d";
  EXPECT_TRUE(finds(kWarning, "truncates", "updates", "skipped.operations=none"));
  connector().states.back() = "FAILED";
  EXPECT_TRUE(finds(kProblem, "connector", "not running", "restart"));
  connector().settings["table.include.list"] = "public.order,public.beat,(";
  EXPECT_TRUE(finds(kProblem, "connector", "public.orders, which", "include"));
  connector().settings["topic.prefix"] = "other";
  EXPECT_TRUE(mentions(app::to_text(troubles()), "no connector with topic.prefix=shop"));
}

TEST_F(Diagnosis, OfTheHeartbeat) {
  connector().settings.erase("heartbeat.action.query");
  EXPECT_TRUE(finds(kWarning, "heartbeat", "waits for an LSN", "heartbeat.action.query"));
  connector().settings.erase("heartbeat.interval.ms");
  EXPECT_TRUE(finds(kWarning, "heartbeat", "never runs", "heartbeat.interval.ms"));
  connector().settings["heartbeat.action.query"] = "INSERT INTO public.pulse VALUES (1)";
  EXPECT_TRUE(finds(kWarning, "heartbeat", "public.pulse, which is not captured", "captured"));
  connector().settings["heartbeat.action.query"] = "SELECT beat('hunter2')";
  EXPECT_TRUE(finds(kUnchecked, "heartbeat", "whether", "plain INSERT"));

  evidence.connectors.reset();
  EXPECT_TRUE(mentions(app::to_text(troubles()), {"--connect", "skipped.operations=none",
                                                  "source-time timers", "3 unchecked"}));
}

TEST(DoctorsReport, KeepsForeignTextInItsPlace) {
  const std::vector<Finding> findings{{kProblem, "records", "a\n\x1b[2J\"b", "c"}};
  EXPECT_TRUE(mentions(app::to_text(findings), "records        a  [2J\"b\n"));
  EXPECT_TRUE(boost::json::parse(app::to_json(findings)).at_pointer("/findings/0/what") ==
              findings[0].what.c_str());
}

TEST(ConnectsAnswer, IsRefusedUnquotedIfItIsAnythingElse) {
  const auto one = app::parse_connectors(R"({"a":{"info":{"config":{"k":"v","n":null}},
      "status":{"connector":{"state":"PAUSED"},"tasks":[{"state":"FAILED"}]}}})");
  ASSERT_TRUE(succeeds(one));
  EXPECT_EQ(one->at(0).settings, (log::Properties{{"k", "v"}}));
  EXPECT_EQ(one->at(0).states, (std::vector<std::string>{"PAUSED", "FAILED"}));
  for (const char* answer : {"", "<html>hunter2", R"(["hunter2"])", R"({"hunter2":1})"}) {
    const auto refused = app::parse_connectors(answer);
    ASSERT_TRUE(fails_with(refused, {"correct --connect"}));
    EXPECT_FALSE(mentions(refused.error().message, "hunter2"));
  }
}

}  // namespace
}  // namespace weir::test
