#include "operators/cdc/assembly/topics.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

namespace weir::cdc {
namespace {

constexpr std::string_view kMarkerSuffix = ".transaction";

bool is_under(std::string_view topic, std::string_view prefix) {
  return topic.size() > prefix.size() && topic.starts_with(prefix) && topic[prefix.size()] == '.';
}

/// The prefixes that have a marker topic or, failing that, topics named as tables' are.
std::set<std::string> likely_prefixes(std::span<const TopicInfo> existing) {
  std::set<std::string> marked;
  std::set<std::string> others;
  for (const TopicInfo& topic : existing) {
    const std::string& name = topic.name;
    if (name.starts_with("weir.") || name.starts_with("__")) continue;
    if (name.ends_with(kMarkerSuffix)) {
      marked.insert(name.substr(0, name.size() - kMarkerSuffix.size()));
    } else if (std::ranges::count(name, '.') >= 2) {
      others.insert(name.substr(0, name.rfind('.', name.rfind('.') - 1)));
    }
  }
  // "shop.public.transaction" beside "shop.transaction" is a table's topic.
  std::set<std::string> prefixes;
  for (const std::string& prefix : marked.empty() ? others : marked) {
    const auto covers = [&](const std::string& shorter) { return is_under(prefix, shorter); };
    if (std::ranges::none_of(prefixes, covers)) prefixes.insert(prefix);
  }
  return prefixes;
}

}  // namespace

ConnectorTopics::ConnectorTopics(const DebeziumOptions& options)
    : prefix_(options.prefix),
      markers_(options.prefix + "." + options.marker_suffix),
      messages_(options.messages),
      tables_(options.tables.begin(), options.tables.end()) {
  for (const std::string& table : tables_) table_topics_.insert(topic_of(table));
}

std::string ConnectorTopics::topic_of(std::string_view table) const {
  std::string topic = prefix_ + ".";
  // Debezium writes an underscore for each character that Kafka forbids, however long in UTF-8.
  for (const char byte : table.empty() ? "message" : table) {
    const auto code = static_cast<unsigned char>(byte);
    if ((code & 0xc0U) == 0x80U) continue;
    topic += absl::ascii_isalnum(code) || byte == '.' || byte == '-' ? byte : '_';
  }
  return topic;
}

bool ConnectorTopics::reads_rows_from(std::string_view topic) const {
  if (!is_under(topic, prefix_) || topic == markers_) return false;
  const std::string_view rest = topic.substr(prefix_.size() + 1);
  if (rest == "message") return messages_;
  return tables_.empty() ? rest.find('.') != std::string_view::npos : table_topics_.contains(topic);
}

bool ConnectorTopics::reads_table(std::string_view table) const {
  if (table.empty()) return messages_;
  return tables_.empty() || tables_.contains(table) || table_topics_.contains(topic_of(table));
}

Status ConnectorTopics::check_prefix(std::span<const TopicInfo> existing) const {
  const auto is_ours = [&](const TopicInfo& topic) { return is_under(topic.name, prefix_); };
  if (std::ranges::any_of(existing, is_ours)) return {};
  const std::set<std::string> others = likely_prefixes(existing);
  return Error{fmt::format(
      "no topic starts with \"{}.\". The prefix must be the connector's topic.prefix, and the "
      "connector must have started{}",
      prefix_, others.empty() ? "" : ". There are topics under: " + absl::StrJoin(others, ", "))};
}

Status ConnectorTopics::check_markers(std::span<const TopicInfo> existing,
                                      CommitOrder order) const {
  if (Status status = check_prefix(existing); !status) return status;
  const auto markers = std::ranges::find(existing, markers_, &TopicInfo::name);
  if (markers == existing.end()) {
    return Error{fmt::format(
        "the marker topic {} is missing, so transaction metadata is probably off. Set "
        "provide.transaction.metadata=true on the connector. If that is set, no transaction has "
        "been committed yet: create the topic, with one partition",
        markers_)};
  }
  if (order == CommitOrder::kStrict && markers->partitions != 1) {
    return Error{fmt::format(
        "the marker topic {} has {} partitions, so it does not show the order of commits. Have the "
        "connector write to a topic with one partition (its topic.transaction names it), or "
        "assemble in any order: CommitOrder::kAny, or `weir assemble --order any`",
        markers_, markers->partitions)};
  }
  return {};
}

Result<DebeziumOptions> discover_connector(std::span<const TopicInfo> existing,
                                           std::string_view prefix) {
  DebeziumOptions options{.prefix = std::string(prefix)};
  if (prefix.empty()) {
    const std::set<std::string> prefixes = likely_prefixes(existing);
    if (prefixes.empty()) {
      return Error{"found no Debezium topics, such as PREFIX.transaction or PREFIX.SCHEMA.TABLE"};
    }
    if (prefixes.size() > 1) {
      return Error{"found the topics of several connectors; give one prefix of: " +
                   absl::StrJoin(prefixes, ", ")};
    }
    options.prefix = *prefixes.begin();
  }
  const ConnectorTopics all(options);
  if (const Status status = all.check_prefix(existing); !status) return status.error();
  for (const TopicInfo& topic : existing) {
    options.messages |= topic.name == all.topic_of("");
    if (all.reads_rows_from(topic.name)) {
      options.tables.push_back(topic.name.substr(options.prefix.size() + 1));
    }
  }
  return options;
}

}  // namespace weir::cdc
