// `weir outbox`: the records that routing an outbox gives, in the capture format.
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <weir/outbox.h>
#include <weir/program.h>

#include "tools/commands.h"

namespace weir::tools {
namespace {

struct OutboxFlags {
  std::string prefix;
  OutboxOptions outbox;
  std::vector<std::string> options;
  std::string snapshots = "initial";
};

Result<OutboxOptions> outbox_options(const OutboxFlags& asked) {
  OutboxOptions outbox = asked.outbox;
  for (const std::string& option : asked.options) {
    const std::size_t equals = option.find('=');
    if (equals == std::string::npos) {
      return Error{"write --option as in route.by.field=type, not " + option};
    }
    outbox.router[option.substr(0, equals)] = option.substr(equals + 1);
  }
  if (asked.snapshots == "none") {
    outbox.snapshots = OutboxSnapshots::kNone;
  } else if (asked.snapshots == "all") {
    outbox.snapshots = OutboxSnapshots::kAll;
  } else if (asked.snapshots != "initial") {
    return Error{"--snapshots is initial, none or all, not '" + asked.snapshots + "'"};
  }
  return outbox;
}

/// Takes the one table with "outbox" in its name, or else the messages with that prefix.
Status find_outbox(const DebeziumOptions& source, OutboxOptions& outbox) {
  const std::string tables = ". The tables are: " + absl::StrJoin(source.tables, ", ");
  if (!outbox.table.empty() && std::ranges::count(source.tables, outbox.table) == 0) {
    return Error{"there is no topic for the table " + outbox.table + tables};
  }
  if (!outbox.table.empty() || !outbox.message_prefix.empty()) return {};

  std::vector<std::string> candidates = source.tables;
  std::erase_if(candidates, [](const std::string& table) {
    return absl::AsciiStrToLower(table).find("outbox", table.rfind('.')) == std::string::npos;
  });
  if (candidates.size() == 1) {
    outbox.table = candidates.front();
  } else if (candidates.empty() && source.messages) {
    outbox.message_prefix = "outbox";
  } else {
    return Error{"cannot tell which table is the outbox; give --table" + tables};
  }
  return {};
}

Result<Topology> outbox_topology(const OutboxFlags& asked, std::span<const TopicInfo> topics) {
  Result<OutboxOptions> outbox = outbox_options(asked);
  if (!outbox) return outbox.error();
  const Result<DebeziumOptions> source = Debezium::discover(topics, asked.prefix);
  if (!source) return source.error();
  if (const Status found = find_outbox(*source, *outbox); !found) return found.error();

  Builder builder;
  route_outbox(builder, {.prefix = source->prefix}, topics, "outbox", *outbox);
  return builder.build();
}

}  // namespace

int outbox(int argc, const char* const* argv) {
  OutboxFlags asked;
  return run(
      argc, argv,
      {.topology =
           [&](std::span<const TopicInfo> topics) { return outbox_topology(asked, topics); },
       .name = "weir outbox",
       .description = "Routes a Debezium outbox, and prints the records as `kcat -C -J` would.",
       .flags = {{"--prefix", &asked.prefix, "The connector's topic.prefix, if there are several"},
                 {"--table", &asked.outbox.table, "Default: the one with outbox in its name"},
                 {"--message-prefix", &asked.outbox.message_prefix, "Route these logical messages"},
                 {"--option", &asked.options, "An option of EventRouter: route.by.field=type"},
                 {"--random-key", &asked.outbox.random_key, "Spread events, and keep no order"},
                 {"--snapshots", &asked.snapshots, "Whose rows to route: initial, none or all"}},
       .read_only = true});
}

}  // namespace weir::tools
