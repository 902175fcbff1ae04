// The checks of a Debezium connector. They quote none of its settings that could hold a secret.
#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <boost/regex.hpp>
#include <fmt/core.h>

#include <weir/debezium_options.h>

#include "api/app/commands/check.h"

namespace weir::app {
namespace {

constexpr const char* kHeartbeatNeed =
    "on a quiet database, waits for an LSN never end, source-time timers stand still and "
    "staleness grows";
constexpr const char* kHeartbeatFix =
    "set heartbeat.interval.ms=5000 on the connector, and heartbeat.action.query to a statement "
    "that changes a captured table, such as: UPDATE public.heartbeat SET at = now()";

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

/// As Debezium matches its lists: each item is a regular expression for the whole name, in any
/// case.
bool is_listed(const std::string& name, const std::string& list) {
  return std::ranges::any_of(items_of(list), [&](const std::string& item) {
    const boost::regex pattern(item, boost::regex::icase | boost::regex::no_except);
    return pattern.status() == 0 && boost::regex_match(name, pattern);
  });
}

/// The table that a statement changes, if it is a plain one that names the schema.
std::optional<std::string> table_changed_by(std::string statement) {
  static const boost::regex kChange(R"(\b(?:insert\s+into|update)\s+(\w+\.\w+))",
                                    boost::regex::icase);
  std::erase_if(statement, [](char letter) { return letter == '"' || letter == '`'; });
  boost::smatch match;
  if (!boost::regex_search(statement, match, kChange)) return std::nullopt;
  return match[1];
}

class ConnectorDoctor {
 public:
  ConnectorDoctor(const SourceSpec& source, const Evidence& evidence,
                  std::vector<Finding>& findings)
      : source_(source), evidence_(evidence), findings_(findings) {}

  void run() {
    find_connector();
    check_records();
    if (assembles(source_)) check_markers();
    check_before_images();
    check_truncates();
    if (assembles(source_)) check_heartbeat();
  }

 private:
  std::string setting(const std::string& name, const std::string& absent = "") const {
    const log::Properties& settings = connector_->settings;
    return settings.contains(name) ? settings.at(name) : absent;
  }

  bool captures(const std::string& table) const {
    const auto passes = [&](const std::string& kind, const std::string& name) {
      const std::string included = setting(kind + ".include.list");
      return included.empty() ? !is_listed(name, setting(kind + ".exclude.list"))
                              : is_listed(name, included);
    };
    const bool is_postgres = absl::StrContains(setting("connector.class"), "Postgres");
    return passes("table", table) &&
           passes(is_postgres ? "schema" : "database", table.substr(0, table.find('.')));
  }

  std::vector<TableSample> samples() const {
    std::vector<TableSample> found;
    for (const TopicInfo& topic : read_by(source_, evidence_.survey.topics)) {
      if (evidence_.samples.contains(topic.name)) found.push_back(evidence_.samples.at(topic.name));
    }
    return found;
  }

  void find_connector() {
    Check check("connector", findings_);
    if (!evidence_.connectors) {
      return check.unchecked("the settings of the connector of " + options_.prefix,
                             "give Kafka Connect's address, as in --connect http://localhost:8083");
    }
    if (!*evidence_.connectors) return check.problem(evidence_.connectors->error());
    for (const ConnectorFacts& connector : **evidence_.connectors) {
      const auto prefix = connector.settings.find("topic.prefix");
      if (prefix == connector.settings.end() || prefix->second != options_.prefix) continue;
      if (connector_ == nullptr || is_running(connector)) connector_ = &connector;
    }
    if (connector_ == nullptr) {
      return check.problem("Kafka Connect has no connector with topic.prefix=" + options_.prefix,
                           "create it, or correct the prefix or the address");
    }
    if (!is_running(*connector_)) {
      check.problem(fmt::format("the connector {} or its task is not running", connector_->name),
                    "GET /connectors/NAME/status says why; mend that, and restart or resume it");
    }
    for (const std::string& table : options_.tables) {
      if (captures(table)) continue;
      check.problem(fmt::format("the program reads {}, which the connector leaves out", table),
                    "correct its include and exclude lists, and take a snapshot of the table");
    }
    check.otherwise(fmt::format("{} is running, and captures the tables", connector_->name));
  }

  static bool is_running(const ConnectorFacts& connector) {
    return connector.states.size() > 1 &&
           std::ranges::count(connector.states, "RUNNING") == std::ssize(connector.states);
  }

  void check_records() {
    Check check("records", findings_);
    const std::vector<TableSample> all = samples();
    for (const TableSample& sample : all) {
      if (sample.fault.empty()) continue;
      check.problem(
          sample.fault,
          "make the program's DecodeOptions fit the connector's converters and transforms");
    }
    check.otherwise(fmt::format("the latest records of {} topic(s) decode", all.size()));
  }

  void check_markers() {
    Check check("markers", findings_);
    const std::string& markers = source_.topics.front();
    const char* turn_on = "set provide.transaction.metadata=true on the connector";
    const Status fit = source_.check ? source_.check(evidence_.survey.topics) : Status{};
    if (!fit) check.problem(fit.error());
    for (const TableSample& sample : samples()) {
      if (sample.has_transaction.value_or(true)) continue;
      check.problem(fmt::format("the latest change to {} names no transaction", sample.table),
                    turn_on);
    }
    if (connector_ != nullptr) {
      if (!absl::EqualsIgnoreCase(setting("provide.transaction.metadata"), "true")) {
        check.problem("the connector writes no markers", turn_on);
      }
      if (setting("topic.transaction", "transaction") != options_.marker_suffix) {
        check.problem("the connector writes its markers elsewhere than to " + markers,
                      "set DebeziumOptions::marker_suffix to its topic.transaction");
      }
      if (!items_of(setting("transforms")).empty()) {
        check.warning(
            "the connector has transforms; a row that one drops or reroutes leaves its "
            "transaction incomplete",
            "leave tables out with table.include.list, and route the outbox in Weir");
      }
    }
    check.otherwise(fmt::format("topic {} can order and complete transactions", markers));
  }

  // The decoder trusts the declaration, so a false one makes a delete's fillers pass for data.
  void check_before_images() {
    Check check("before-images", findings_);
    for (const TableSample& sample : samples()) {
      const auto declared = options_.decode.tables.find(sample.table);
      if (declared == options_.decode.tables.end() || sample.has_before.value_or(false)) continue;
      const TableOptions& table = declared->second;
      const std::string fix = fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", sample.table);
      if (table.replica_identity_full && sample.has_before) {
        check.problem(fmt::format("the program declares {} REPLICA IDENTITY FULL, but its latest "
                                  "update has no old row",
                                  sample.table),
                      fix);
      } else if (table.replica_identity_full) {
        check.unchecked(fmt::format("{} has no recent update to show its old rows", sample.table),
                        "make sure of them with " + fix);
      } else if (!table.key_columns.empty() && sample.has_before) {
        check.warning(fmt::format("{} sends no old rows, so a delete may lack the key_columns that "
                                  "the program declares",
                                  sample.table),
                      fix);
      }
    }
    check.otherwise("the program relies on no old row that the database does not send");
  }

  void check_truncates() {
    Check check("truncates", findings_);
    const char* fix = "set skipped.operations=none on the connector";
    if (connector_ == nullptr) return check.unchecked("Debezium skips them by default", fix);
    const std::vector<std::string> skipped =
        items_of(absl::AsciiStrToLower(setting("skipped.operations", "t")));
    const auto skips = [&](const char* operation) {
      return std::ranges::count(skipped, operation) != 0;
    };
    if (skips("c") || skips("u") || skips("d")) {
      check.warning(
          "the connector skips inserts, updates or deletes, so tables built from it "
          "differ from the database's",
          fix);
    }
    if (skips("t")) {
      check.warning("the connector skips truncates, so Weir would keep a truncated table's rows",
                    fix);
    }
    check.otherwise("the connector skips nothing");
  }

  void check_heartbeat() {
    Check check("heartbeat", findings_);
    const auto lacking = [&](const std::string& cause) {
      check.warning(fmt::format("{}: {}", cause, kHeartbeatNeed), kHeartbeatFix);
    };
    if (connector_ == nullptr) {
      return check.unchecked(fmt::format("without heartbeat.action.query, {}", kHeartbeatNeed),
                             kHeartbeatFix);
    }
    const std::string query = setting("heartbeat.action.query");
    const std::optional<std::string> table = table_changed_by(query);
    if (query.empty()) {
      lacking("the connector has no heartbeat.action.query");
    } else if (setting("heartbeat.interval.ms", "0") == "0") {
      lacking("heartbeat.action.query never runs, since heartbeat.interval.ms is 0");
    } else if (!table) {
      check.unchecked("whether heartbeat.action.query changes a captured table",
                      "make it a plain INSERT or UPDATE that names the table with its schema");
    } else if (!captures(*table)) {
      lacking(fmt::format("heartbeat.action.query changes {}, which is not captured", *table));
    }
    check.otherwise("heartbeat.action.query changes a captured table");
  }

  const SourceSpec& source_;
  const DebeziumOptions& options_ = *source_.connector;
  const Evidence& evidence_;
  std::vector<Finding>& findings_;
  const ConnectorFacts* connector_ = nullptr;
};

}  // namespace

void diagnose_connector(const SourceSpec& source, const Evidence& evidence,
                        std::vector<Finding>& findings) {
  ConnectorDoctor(source, evidence, findings).run();
}

}  // namespace weir::app
