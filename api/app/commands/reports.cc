// What `plan` and `doctor` print. docs/commands.md has the JSON's fields.
#include <algorithm>
#include <array>
#include <string_view>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "api/app/commands/doctor.h"
#include "api/app/commands/plan.h"

namespace weir::app {
namespace {

constexpr int kReportVersion = 1;

std::string_view name_of(Finding::Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"ok", "unchecked", "warning", "problem"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

/// Records and connectors name things too, and must not break a line or steer the terminal.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, absl::ascii_iscntrl, ' ');
  return text;
}

std::string topic_lines(const DeploymentPlan& plan) {
  std::size_t width = 0;
  for (const auto& topic : plan.topics) width = std::max(width, topic.spec.name.size());
  std::string text = "Topics\n";
  for (const auto& [role, spec, exists] : plan.topics) {
    text +=
        fmt::format("  {:<7} {:<8} {:<{}}", role, exists ? "exists" : "missing", spec.name, width);
    if (spec.partitions != 0) text += fmt::format("  partitions={}", spec.partitions);
    for (const auto& [name, value] : spec.settings) text += fmt::format(" {}={}", name, value);
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  }
  return text;
}

std::string creation_lines(const DeploymentPlan& plan) {
  std::string text;
  for (const auto& [role, spec, exists] : plan.topics) {
    if (exists || role != "own") continue;
    text += fmt::format(
        "  kafka-topics.sh --bootstrap-server \"$BROKERS\" --create --topic {} --partitions {}",
        spec.name, spec.partitions);
    if (plan.replication_factor > 0) {
      text += fmt::format(" --replication-factor {}", plan.replication_factor);
    }
    for (const auto& [name, value] : spec.settings) {
      text += fmt::format(" --config {}={}", name, value);
    }
    text += '\n';
  }
  if (text.empty()) return text;
  return "\nA start creates its own topics. Where it may not, run:\n" + text;
}

std::string acl_lines(const DeploymentPlan& plan) {
  std::string text = "\nACLs\n";
  for (const DeploymentPlan::Acl& acl : plan.acls) {
    text += fmt::format(
        "  kafka-acls.sh --bootstrap-server \"$BROKERS\" --add --allow-principal \"$PRINCIPAL\" "
        "--{} {}{} --operation {}{}\n",
        acl.resource, acl.name, acl.prefixed ? " --resource-pattern-type prefixed" : "",
        absl::StrJoin(acl.operations, " --operation "),
        acl.only_for.empty() ? "" : "  # only for " + acl.only_for);
  }
  return text;
}

std::string change_lines(const DeploymentPlan& plan) {
  if (!plan.deployed) return fmt::format("\nNothing is deployed as {} yet.\n", plan.app_id);
  if (plan.changes.empty()) return "\nIts inputs, stores and stages are those that are deployed.\n";
  std::string text = "\nChanges from what is deployed\n";
  for (const auto& [what, acceptance, refused] : plan.changes) {
    const char* verdict = refused ? "refused" : "accepted";
    text += fmt::format("  {:<9}{}\n", acceptance.empty() ? "safe" : verdict, what);
  }
  return text;
}

boost::json::value or_null(const std::string& text) {
  if (text.empty()) return nullptr;
  return boost::json::string_view(text);
}

}  // namespace

std::string to_text(const DeploymentPlan& plan) {
  std::string text =
      topic_lines(plan) + creation_lines(plan) + acl_lines(plan) + change_lines(plan);
  if (!plan.obstacles.empty()) text += "\nA start would be refused\n";
  for (const Error& obstacle : plan.obstacles) text += "  " + obstacle.message + "\n";
  return text;
}

std::string to_json(const DeploymentPlan& plan) {
  using boost::json::array;
  using boost::json::object;
  array topics;
  for (const auto& [role, spec, exists] : plan.topics) {
    object topic{{"name", spec.name}, {"role", role}, {"exists", exists}, {"partitions", nullptr}};
    if (spec.partitions != 0) topic["partitions"] = spec.partitions;
    object& settings = topic["settings"].emplace_object();
    for (const auto& [name, value] : spec.settings) settings[name] = value;
    topics.push_back(std::move(topic));
  }
  array acls;
  for (const DeploymentPlan::Acl& acl : plan.acls) {
    acls.push_back(object{{"resource", acl.resource},
                          {"name", acl.name},
                          {"pattern", acl.prefixed ? "prefixed" : "literal"},
                          {"operations", array(acl.operations.begin(), acl.operations.end())},
                          {"only_for", or_null(acl.only_for)}});
  }
  array changes;
  for (const auto& [what, acceptance, refused] : plan.changes) {
    changes.push_back(
        object{{"what", what}, {"acceptance", or_null(acceptance)}, {"refused", refused}});
  }
  array obstacles;
  for (const Error& obstacle : plan.obstacles) obstacles.emplace_back(obstacle.message);
  const object whole{
      {"version", kReportVersion}, {"app_id", plan.app_id}, {"deployed", plan.deployed},
      {"topics", topics},          {"acls", acls},          {"changes", changes},
      {"obstacles", obstacles}};
  return boost::json::serialize(whole) + '\n';
}

std::string to_text(std::span<const Finding> findings) {
  std::string text;
  for (const auto& [verdict, check, what, fix] : findings) {
    text += fmt::format("{:<11}{:<15}{}\n", name_of(verdict), check, on_one_line(what));
    if (!fix.empty()) text += fmt::format("{:>25} {}\n", "fix:", on_one_line(fix));
  }
  const auto count = [&](Finding::Verdict verdict) {
    return std::ranges::count(findings, verdict, &Finding::verdict);
  };
  return text + fmt::format("\n{} problem(s), {} warning(s), {} unchecked\n",
                            count(Finding::Verdict::kProblem), count(Finding::Verdict::kWarning),
                            count(Finding::Verdict::kUnchecked));
}

std::string to_json(std::span<const Finding> findings) {
  boost::json::array all;
  for (const auto& [verdict, check, what, fix] : findings) {
    all.push_back(boost::json::object{{"verdict", std::string(name_of(verdict))},
                                      {"check", check},
                                      {"what", what},
                                      {"fix", or_null(fix)}});
  }
  const boost::json::object whole{{"version", kReportVersion}, {"findings", all}};
  return boost::json::serialize(whole) + '\n';
}

}  // namespace weir::app
