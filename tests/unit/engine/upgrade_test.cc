// One topology after another, on the same embedded cluster.

#include "engine/deploy/upgrade.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include <weir/key_value_store.h>

#include "engine/deploy/own_topics.h"
#include "engine/deploy/provision.h"
#include "engine/log/embedded.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

struct Celsius {
  std::string text;
};

struct Kelvin {
  std::string text;
};

template <class Unit>
struct UnitCodec {
  static Bytes encode(const Unit& unit, std::string& /*buffer*/) { return unit.text; }
  static Unit decode(Bytes bytes) { return {std::string(bytes)}; }
};

}  // namespace
}  // namespace weir::test

template <>
struct weir::Codec<weir::test::Celsius> : weir::test::UnitCodec<weir::test::Celsius> {};
template <>
struct weir::Codec<weir::test::Kelvin> : weir::test::UnitCodec<weir::test::Kelvin> {};

namespace weir::test {
namespace {

template <class K = std::string, class V = std::int64_t>
StoreSpec declared(std::string_view name) {
  return KeyValueStore<K, V>{name};
}

/// The source "in", these repartitions in a row, and a step with these stores.
Topology chain(std::vector<StoreSpec> stores, const Strings& repartitions = {}) {
  Graph graph;
  Edge edge = graph.add(SourceSpec{.topics = {"in"}}, {});
  for (const std::string& name : repartitions) edge = graph.add(RepartitionSpec{name, edge}, {});
  graph.add(OperatorSpec{.label = "step",
                         .inputs = {edge},
                         .make = [](Context&) { return std::unique_ptr<Operator>(); },
                         .stores = std::move(stores)},
            {});
  return *graph.build();
}

class Upgrade : public testing::Test {
 protected:
  Upgrade() { cluster.ensure_topic("in", 2); }

  log::Outcome<engine::Deployment> deploy(const Topology& topology, Strings accepted = {}) {
    clock.advance(Duration{1});
    return engine::provision(topology, {{.app_id = "app", .accepted_changes = std::move(accepted)}},
                             *kafka, clock);
  }

  engine::VirtualClock clock;
  log::EmbeddedCluster cluster{clock};
  std::unique_ptr<log::Log> kafka = cluster.connect({.group = "weir.app.group"});
};

TEST_F(Upgrade, AllowsNewStoresAndStagesAndKeepsTheOldState) {
  const auto first = deploy(chain({declared("totals")}));
  const auto second = deploy(chain({declared("totals"), declared("more")}, {"moved"}));
  ASSERT_TRUE(succeeds(first));
  ASSERT_TRUE(succeeds(second));
  EXPECT_EQ(second->changelogs.at("totals").incarnation,
            first->changelogs.at("totals").incarnation);
  EXPECT_NE(second->fingerprint, first->fingerprint);
}

TEST_F(Upgrade, RefusesARenamedStoreAndCreatesNothingUntilThatIsMeant) {
  ASSERT_TRUE(succeeds(deploy(chain({declared("totals")}))));
  const std::vector<TopicInfo> topics = *kafka->admin()->topics();
  const Topology renamed = chain({declared("sums")});
  EXPECT_TRUE(
      fails_with(deploy(renamed), {"'totals' is removed or renamed", "weir.app.changelog.totals",
                                   "--accept-change remove:totals"}));
  EXPECT_FALSE(deploy(renamed, {"remove:sums", "reinterpret:totals"}));
  EXPECT_EQ(*kafka->admin()->topics(), topics);

  EXPECT_TRUE(succeeds(deploy(renamed, {"remove:totals"})));
  EXPECT_TRUE(succeeds(deploy(renamed)));
}

TEST_F(Upgrade, RefusesToBringBackStaleStateUnlessItsTopicIsGone) {
  const auto first = deploy(chain({declared("totals")}));
  ASSERT_TRUE(succeeds(deploy(chain({}), {"remove:totals"})));
  EXPECT_TRUE(fails_with(deploy(chain({declared("totals")})), {"is back", "revive:totals"}));
  EXPECT_TRUE(
      fails_with(deploy(chain({declared<std::string, double>("totals")}), {"revive:totals"}),
                 {"from int64 to float64"}));

  cluster.delete_topic("weir.app.changelog.totals");
  const auto again = deploy(chain({declared("totals")}));
  ASSERT_TRUE(succeeds(again));
  EXPECT_NE(again->changelogs.at("totals").incarnation, first->changelogs.at("totals").incarnation);
}

TEST_F(Upgrade, RefusesAStoreThatWouldMisreadItsEntries) {
  ASSERT_TRUE(succeeds(deploy(chain({declared("s"), declared<std::string, Celsius>("t")}))));
  const auto refusal = [&](StoreSpec s, StoreSpec t = declared<std::string, Celsius>("t")) {
    return deploy(chain({std::move(s), std::move(t)}));
  };
  EXPECT_TRUE(fails_with(refusal(declared<std::int32_t>("s")), {"key type from text to int32"}));
  EXPECT_TRUE(fails_with(refusal(declared<std::string, std::uint64_t>("s")),
                         {"value type from int64 to uint64", "reinterpret:s"}));
  EXPECT_TRUE(fails_with(refusal("s"), {"from a key-value to a raw store"}));
  EXPECT_TRUE(fails_with(refusal(declared("s"), declared<std::string, Kelvin>("t")),
                         {"::Celsius to ", "::Kelvin"}));
  EXPECT_TRUE(fails_with(refusal(declared<std::string, google::protobuf::Int64Value>("s")),
                         {"to google.protobuf.Int64Value"}));
  StoreSpec shaped = declared("s");
  shaped.shape = "windows of 5 ms";
  EXPECT_TRUE(fails_with(refusal(shaped), {"to \"windows of 5 ms\""}));

  EXPECT_TRUE(succeeds(
      deploy(chain({declared("s"), declared<std::string, Kelvin>("t")}), {"reinterpret:t"})));
}

TEST_F(Upgrade, RefusesToStrandARepartition) {
  ASSERT_TRUE(succeeds(deploy(chain({}, {"moved"}))));
  EXPECT_TRUE(
      fails_with(deploy(chain({}, {"shifted"})), {"weir.app.repartition.moved", "remove:moved"}));
  EXPECT_TRUE(succeeds(deploy(chain({}, {"shifted"}), {"remove:moved"})));
}

TEST_F(Upgrade, WaitsForAResetToFinish) {
  const engine::Names names("app");
  const auto first = deploy(chain({declared("totals")}));
  ASSERT_TRUE(succeeds(engine::write_reset_begun(*kafka, names)));
  cluster.delete_topic("weir.app.changelog.totals");
  EXPECT_TRUE(fails_with(deploy(chain({declared("totals")})), {"reset", "run it again"}));

  ASSERT_TRUE(succeeds(engine::write_reset_ended(*kafka, names, {}, true)));
  const auto second = deploy(chain({declared("totals")}));
  ASSERT_TRUE(succeeds(second));
  EXPECT_NE(second->changelogs.at("totals").incarnation,
            first->changelogs.at("totals").incarnation);
  EXPECT_EQ(second->fingerprint, first->fingerprint);
}

TEST(StoredType, LetsAProtobufMessageEvolveButNotReuseAFieldNumber) {
  // It contains itself, through nested_type.
  const auto was = engine::StoredType::of(DataType::of<google::protobuf::DescriptorProto>());
  const std::string number = "google.protobuf.FieldDescriptorProto field 3";
  EXPECT_EQ(was.fields.at(number), "int32");
  EXPECT_EQ(was.fields.at("google.protobuf.DescriptorProto field 3"),
            "repeated google.protobuf.DescriptorProto");

  engine::StoredType now = was;
  now.fields.erase(now.fields.begin());
  now.fields["google.protobuf.DescriptorProto field 99"] = "bool";
  now.fields[number] = "int64";
  EXPECT_EQ(was.misread_by(now), std::nullopt);
  EXPECT_EQ(now.misread_by(was), "in " + number + ", from int64 to int32");
}

}  // namespace
}  // namespace weir::test
