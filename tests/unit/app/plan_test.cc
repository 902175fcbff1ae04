#include "api/app/commands/plan.h"

#include <string>
#include <vector>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include <weir/debezium.h>

#include "tests/unit/app/helpers.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

class Planning : public testing::Test {
 protected:
  app::DeploymentPlan plan(const Topology& topology) const {
    return *app::plan_deployment(topology, settings, survey);
  }

  static std::vector<std::string> acls_of(const app::DeploymentPlan& plan) {
    std::vector<std::string> lines;
    for (const auto& acl : plan.acls) {
      for (const std::string& operation : acl.operations) {
        lines.push_back(operation + " " + acl.resource + " " + acl.name +
                        (acl.prefixed ? "*" : "") + (acl.only_for.empty() ? "" : "?"));
      }
    }
    return lines;
  }

  engine::Settings settings{{.app_id = "app", .replication_factor = 3}};
  app::Survey survey = before_any_start();
};

TEST_F(Planning, GivesTheCommandsForEachTopicThatIsMissing) {
  survey.topics.push_back({"weir.app.control", 1});
  const app::DeploymentPlan first = plan(keeping({"totals"}));
  const std::string text = to_text(first);
  EXPECT_TRUE(first.obstacles.empty());
  EXPECT_TRUE(mentions(
      text, {"--topic weir.app.changelog.totals --partitions 2 --replication-factor 3 --config "
             "cleanup.policy=compact",
             "--topic weir.app.repartition.moved --partitions 2", "retention.ms=-1",
             "--topic weir.app.slots --partitions 32", "Nothing is deployed as app"}));
  EXPECT_FALSE(mentions(text, "--create --topic weir.app.control"));
  EXPECT_THAT(acls_of(first),
              ElementsAre("Read group weir.app.group", "Write transactional-id weir.app.*",
                          "Read topic weir.app.*", "Write topic weir.app.*",
                          "DescribeConfigs topic weir.app.*", "Create topic weir.app.*?",
                          "Delete topic weir.app.*?", "Read topic rates", "Write topic out",
                          "Delete topic weir.app.repartition.*", "Read topic in"));
}

TEST_F(Planning, AllowsForTablesThatHaveNoTopicYet) {
  survey.topics = {{"shop.public.a", 1}, {"shop.transaction", 1}};
  const auto acls = [&](std::vector<std::string> tables) {
    Builder builder;
    Debezium(builder, {.prefix = "shop", .tables = std::move(tables)}).transactions("t");
    return acls_of(plan(*builder.build()));
  };
  EXPECT_THAT(acls({"public.a", "public.b"}),
              IsSupersetOf({"Read topic shop.public.a", "Read topic shop.public.b",
                            "Read topic shop.transaction"}));
  EXPECT_THAT(acls({}), testing::Contains("Read topic shop.*"));
}

TEST_F(Planning, TellsHarmlessChangesFromThoseThatAStartRefuses) {
  survey = after_start_of(keeping({"totals"}), settings);
  EXPECT_TRUE(mentions(to_text(plan(keeping({"totals"}))), "those that are deployed"));
  const app::DeploymentPlan added = plan(keeping({"totals", "more"}));
  EXPECT_TRUE(added.obstacles.empty());
  EXPECT_TRUE(mentions(to_text(added), "safe     the store 'more' is new"));

  EXPECT_TRUE(mentions(to_text(plan(keeping({"sums"}))),
                       {"refused  the store 'totals'", "--accept-change remove:totals"}));
  settings.config.accepted_changes = {"remove:totals"};
  EXPECT_TRUE(plan(keeping({"sums"})).obstacles.empty());
}

TEST_F(Planning, ListsEveryObstacleAtOnce) {
  survey = after_start_of(keeping({"totals"}), settings);
  std::erase(survey.topics, TopicInfo{"out", 5});
  std::erase(survey.topics, TopicInfo{"weir.app.repartition.moved", 2});
  survey.settings["weir.app.changelog.totals"]["cleanup.policy"] = "delete";
  const app::DeploymentPlan troubled = plan(keeping({"totals"}));
  EXPECT_EQ(troubled.obstacles.size(), 3U);
  EXPECT_TRUE(mentions(
      to_text(troubled),
      {"output topic out does not exist", "set cleanup.policy=compact", "moved has been deleted"}));

  survey.topics.clear();
  EXPECT_TRUE(fails_with(app::plan_deployment(keeping({}), settings, survey), {"input topic in"}));
}

TEST_F(Planning, PrintsTheSameAsJson) {
  survey = after_start_of(keeping({"totals"}), settings);
  const boost::json::value json = boost::json::parse(to_json(plan(keeping({"sums"}))));
  const auto expect = [&](const char* pointer, const char* expected) {
    EXPECT_TRUE(json.at_pointer(pointer) == boost::json::parse(expected)) << pointer;
  };
  expect("/version", "1");
  expect("/topics/0", R"({"name":"in","role":"input","exists":true,"partitions":2,"settings":{}})");
  expect("/acls/0", R"({"resource":"group","name":"weir.app.group","pattern":"literal",
                        "operations":["Read"],"only_for":null})");
  expect("/changes/0/acceptance", R"("remove:totals")");
  expect("/changes/0/refused", "true");
  expect("/changes/1/acceptance", "null");
  EXPECT_EQ(json.at("obstacles").as_array().size(), 1U);
}

}  // namespace
}  // namespace weir::test
