// The health checks, the metrics and the status, and the alerts and docs that depend on them.
#include <fstream>
#include <iterator>
#include <regex>
#include <set>

#include <absl/strings/ascii.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "tests/unit/cdc/scenario.h"
#include "tests/unit/http/shown.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using live::metric;
using Names = std::set<std::string>;

std::string source_file(const std::string& path) {
  std::ifstream file(WEIR_SOURCE_DIR "/" + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

Names captured_in(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

/// The parser refuses what is not UTF-8.
boost::json::value status_of(const Shown& site) {
  return boost::json::parse(site.get("/v1/status").body);
}

Ids findings_of(const Shown& site) {
  Ids found;
  const boost::json::value status = status_of(site);
  for (const auto& finding : status.at("findings").as_array()) {
    found.push_back(std::string(finding.at("kind").as_string()) + ": " +
                    std::string(finding.at("summary").as_string()));
  }
  return found;
}

TEST(Site, ListensOnLoopbackIfGivenOnlyAPort) {
  const Shown site({});
  EXPECT_TRUE(site.address().starts_with("127.0.0.1:"));
  EXPECT_TRUE(mentions(site.get("/").head, "text/html"));
  EXPECT_EQ(site.get("/health").status, 404);
  EXPECT_TRUE(mentions(site.get("/health").body, "/livez"));
}

TEST(Site, TellsLivenessFromReadiness) {
  Shown site({});
  const auto health = [&](const Progress& progress) {
    site.show(progress);
    const live::HttpAnswer ready = site.get("/readyz");
    return std::to_string(site.get("/livez").status) + ' ' + std::to_string(ready.status) + ' ' +
           ready.body;
  };
  EXPECT_EQ(health({.phase = Phase::kJoining}), "200 503 joining\n");
  EXPECT_EQ(health(troubled("")), "200 503 restoring\n");
  EXPECT_EQ(health({.phase = Phase::kRunning, .unresponsive_for = 4min}), "200 200 ok\n");
  EXPECT_EQ(health({.phase = Phase::kRunning, .unresponsive_for = 6min}),
            "503 503 a worker has been in one call for 6m\n");
  EXPECT_EQ(health({.phase = Phase::kFailed, .error = Error{"no disk"}}),
            "503 503 failed: no disk\n");
}

TEST(Site, ExportsInPrometheussUnits) {
  const Shown site(troubled(""));
  std::ofstream(site.stores() + "/000001.sst") << std::string(1'234, 'x');
  const std::string scrape = site.get("/metrics").body;
  EXPECT_EQ(metric(scrape, "weir_records_read_total", R"(app_id="shop",stage="in",topic="in")"),
            40);
  EXPECT_EQ(metric(scrape, "weir_task_lag_offsets"), 12) << "a restore is not lag";
  EXPECT_EQ(metric(scrape, "weir_task_restore_remaining_offsets"), 250);
  EXPECT_EQ(metric(scrape, "weir_topic_lag_offsets", R"(topic="input")"), 7);
  EXPECT_EQ(metric(scrape, "weir_cut_staleness_seconds"), 100);
  EXPECT_EQ(metric(scrape, "weir_phase", "restoring"), 1);
  EXPECT_EQ(metric(scrape, "weir_phase"), 1);
  EXPECT_EQ(metric(scrape, "weir_commit_duration_seconds_bucket", R"(le="0.025)"), 2);
  EXPECT_EQ(metric(scrape, "weir_commit_duration_seconds_bucket", R"(le="+Inf")"), 3);
  EXPECT_EQ(metric(scrape, "weir_commit_duration_seconds_sum"), 12.5);
  EXPECT_EQ(metric(scrape, "weir_disk_bytes"), 1'234);
  EXPECT_GT(metric(scrape, "weir_memory_bytes"), 1 << 20);
}

TEST(Site, KeepsAnyBytesInsideTheirString) {
  const Shown site(troubled("\"}\n\\\xC3"));
  const std::string scrape = site.get("/metrics").body;
  EXPECT_TRUE(mentions(scrape, "reason=\"reason\\\"}\\n\\\\\uFFFD\"} 3\n"));
  EXPECT_EQ(metric(scrape, "weir_gauge_____"), 1);
  EXPECT_EQ(status_of(site).at_pointer("/tasks/0/notes/0"), "note\"}\n\\\uFFFD");
}

TEST(Site, PutsCausesBeforeSymptoms) {
  Shown site(troubled(""));
  EXPECT_EQ(findings_of(site),
            (Ids{"stalled: in[0] has got no further for 1m30s",
                 "stale: The cut of timeline is 1m40s behind", "stale: in[0] is 1m35s behind",
                 "restoring: Restoring 1 of 2 tasks",
                 "upgrade: The instances run different topologies"}));
  site.show(
      {.phase = Phase::kRunning, .tasks = {{.stage = "in", .partition = {}, .staleness = 60s}}});
  EXPECT_EQ(findings_of(site), Ids{});
}

TEST(Site, ListsTopicsThatAreDeclaredOrSeen) {
  EXPECT_EQ(status_of(Shown(troubled(""))).at_pointer("/stages/0/reads"), boost::json::parse(R"([
      {"topic": "in", "records": 40, "per_second": 0.0, "lag": 5},
      {"topic": "input", "records": 0, "per_second": 0.0, "lag": 7}])"));
  EXPECT_EQ(status_of(Shown(troubled(""))).at_pointer("/stages/0/writes"), boost::json::parse(R"([
      {"topic": "out", "records": 0, "per_second": 0.0},
      {"topic": "output", "records": 30, "per_second": 0.0}])"));
}

void collect_members(const boost::json::value& value, Names& names) {
  if (const auto* array = value.if_array()) {
    for (const auto& item : *array) collect_members(item, names);
  } else if (const auto* object = value.if_object()) {
    for (const auto& member : *object) {
      names.emplace(member.key());
      const bool keyed_by_users =
          member.value().is_object() && (member.key() == "drops" || member.key() == "tasks");
      if (!keyed_by_users) collect_members(member.value(), names);
    }
  }
}

TEST(Site, HasEachMemberOfTheStatusDocumented) {
  Names members;
  collect_members(status_of(Shown(troubled(""))), members);
  const std::string page = source_file("docs/formats/status.md");
  EXPECT_GT(members.size(), 50);
  for (const std::string& member : members) EXPECT_TRUE(mentions(page, '`' + member + '`'));
}

class Alerts : public Scenario {
 protected:
  std::string scrape() { return Shown(weir()->progress()).get("/metrics").body; }

  /// Three transactions, of which the second lacks the row that is returned.
  KafkaRecord leave_a_gap() {
    write(records({insert(1)}));
    KafkaRecord late = write_without(1, records({insert(2)}));
    write(records({insert(3)}));
    return late;
  }
};

TEST_F(Alerts, SeeAnIncompleteTransactionUntilItsRowArrives) {
  const KafkaRecord late = leave_a_gap();
  ASSERT_EQ(wait(10s), "");
  EXPECT_EQ(metric(scrape(), "weir_open_transactions"), 2);
  EXPECT_EQ(metric(scrape(), "weir_incomplete_transactions"), 0) << "so far it is only late";

  ASSERT_EQ(wait(1h), "");
  weir()->crash_and_restart();
  ASSERT_EQ(wait(1s), "");
  EXPECT_EQ(metric(scrape(), "weir_incomplete_transactions", R"(subject="txns")"), 1);
  EXPECT_TRUE(mentions(
      boost::json::serialize(status_of(Shown(weir()->progress())).at_pointer("/findings/0")),
      {"incomplete-transaction", "transaction 2 lacks 1 of its 1 changes"}));

  write({late});
  ASSERT_EQ(wait(1s), "");
  EXPECT_EQ(metric(scrape(), "weir_incomplete_transactions"), 0);
  EXPECT_EQ(metric(scrape(), "weir_open_transactions"), 0);
}

TEST_F(Alerts, SeeATransactionThatIsSetAside) {
  assembly_.options.on_incomplete = IncompletePolicy::kSetAside;
  leave_a_gap();
  ASSERT_EQ(wait(1h), "");
  EXPECT_EQ(metric(scrape(), "weir_set_aside_transactions"), 1);
  EXPECT_EQ(metric(scrape(), "weir_incomplete_transactions"), 0);
}

TEST_F(Alerts, NameOnlyWhatARealInstanceExports) {
  write(records({insert(1)}));
  ASSERT_EQ(wait(1min), "");
  const std::string exported = scrape();
  const std::string rules = source_file("examples/deploy/alerts.yml");
  const Names metrics = captured_in(rules, R"((weir_\w+))");
  EXPECT_GE(metrics.size(), 3);
  for (const std::string& name : metrics) EXPECT_NE(metric(exported, name), std::nullopt) << name;
  for (const std::string& label : captured_in(rules, R"(\$labels\.(\w+))")) {
    EXPECT_TRUE(mentions(exported, label + "=\""));
  }
}

TEST_F(Alerts, HaveARunbookEntryEach) {
  const std::string rules = source_file("examples/deploy/alerts.yml");
  const Names alerts = captured_in(rules, R"(alert: (\w+))");
  EXPECT_EQ(alerts, captured_in(source_file("docs/runbook.md"), R"(## (Weir\w+))"));
  for (const std::string& alert : alerts) {
    EXPECT_TRUE(mentions(rules, "docs/runbook.md#" + absl::AsciiStrToLower(alert) + '\n'));
  }
}

TEST_F(Alerts, CanUseAnyMetricFromItsPage) {
  write(records({insert(1)}));
  ASSERT_EQ(wait(1min), "");
  const std::string page = source_file("docs/metrics.md");
  Names exported =
      captured_in(scrape() + Shown(troubled("")).get("/metrics").body, R"(# TYPE (\w+))");
  EXPECT_EQ(exported.erase("weir_gauge"), 1);
  for (const std::string& name : exported) EXPECT_TRUE(mentions(page, '`' + name + '`'));
}

}  // namespace
}  // namespace weir::test
