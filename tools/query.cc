// `weir query`: reads the stores of a running application, through any of its instances.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "tools/commands.h"
#include "tools/grpc_flags.h"
#include "tools/query_output.h"
#include "tools/table.h"

namespace weir::tools {
namespace {

using query::Outcome;

/// What the command line asks for. The flags write straight into the parts of a request.
struct Inquiry {
  GrpcFlags grpc;
  bool json = false;
  std::int64_t timeout_ms = 0;

  std::string store;
  std::vector<std::string> keys;
  query::v1::KeyRange range;
  query::v1::TimeFilter times;
  query::v1::ReadOptions options;
  query::v1::ScanRequest scan;

  query::Call call() const {
    if (timeout_ms == 0) return {};
    return {.deadline = query::RealClock::now() + Duration(timeout_ms)};
  }

  template <class Request>
  Request over_range(Request request) const {
    request.set_store(store);
    *request.mutable_keys() = range;
    *request.mutable_times() = times;
    *request.mutable_options() = options;
    return request;
  }
};

void add_text_flag(CLI::App& app, const char* name, const char* type, const char* help,
                   const std::function<void(const std::string&)>& set, const char* group = "Keys") {
  app.add_option_function<std::string>(name, set, help)->type_name(type)->group(group);
}

void add_connection_flags(CLI::App& app, Inquiry& asked) {
  asked.grpc.add_to(app);
  app.add_option("--timeout-ms", asked.timeout_ms, "The deadline of each call")
      ->check(CLI::Range(std::int64_t{1}, Duration(std::chrono::days{365}).count()));
  app.add_flag("--json", asked.json, "Print one JSON object a line");
}

void add_wait_flags(CLI::App& app, query::v1::Wait& wait) {
  CLI::App& source = *app.add_option_group("Database", "First wait for one place in its log");
  source.require_option(0, 1);
  source.add_option_function<std::string>(
      "--after-lsn", [&](const std::string& lsn) { wait.set_lsn(lsn); }, "As in 0/16B3748");
  source.add_option_function<std::string>(
      "--after-gtid", [&](const std::string& gtid) { wait.set_gtid(gtid); }, "As in UUID:23");
  source.add_option_function<std::string>(
      "--after-binlog", [&](const std::string& place) { wait.set_binlog(place); },
      "As in binlog.000002:1234");
  source.add_option_function<std::int64_t>(
      "--after-commit", [&](std::int64_t commit) { wait.set_commit(commit); }, "A cut's commit");

  using Place = std::tuple<std::string, std::int32_t, std::int64_t>;
  const auto set_offset = [&](const Place& place) {
    query::v1::Offset& offset = *wait.add_offsets();
    offset.set_topic(std::get<0>(place));
    offset.set_partition(std::get<1>(place));
    offset.set_offset(std::get<2>(place));
  };
  app.add_option_function<Place>("--after-offset", set_offset, "First wait for this record")
      ->delimiter(':')
      ->type_name("TOPIC:PARTITION:OFFSET");
}

CLI::App& add_read_command(CLI::App& app, const char* name, const char* help, Inquiry& asked) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("store", asked.store)->required();
  const auto add_number = [&](const char* flag, const char* meaning, const auto& set) {
    command.add_option_function<std::int64_t>(flag, set, meaning);
  };
  add_number("--from-ms", "Windows that start, or sessions that last, at or after this time",
             [&](std::int64_t time) { asked.times.set_from_ms(time); });
  add_number("--to-ms", "Windows and sessions that start at or before this time",
             [&](std::int64_t time) { asked.times.set_to_ms(time); });
  add_number("--as-of-ms", "A versioned store as it was at this time",
             [&](std::int64_t time) { asked.times.set_as_of_ms(time); });
  add_number("--at-commit", "A consistent store as it was at this commit",
             [&](std::int64_t commit) { asked.options.set_at_commit(commit); });
  command.add_option("--timeline", *asked.options.mutable_timeline(),
                     "Which database a commit or a place is of, if there are several");
  command.add_flag_callback(
      "--allow-stale", [&] { asked.options.set_allow_stale(true); },
      "Take an answer from an owner that cannot reach the broker");
  add_number("--standby-within-ms", "Take an answer from a standby that is at most this stale",
             [&](std::int64_t span) { asked.options.set_standby_within_ms(span); });
  command.add_flag_callback(
      "--exactly", [&] { asked.options.set_exactly(true); },
      "A consistent store as it was at the place waited for");
  add_wait_flags(command, *asked.options.mutable_wait());
  return command;
}

CLI::App& add_range_flags(CLI::App& command, query::v1::KeyRange& range) {
  add_text_flag(command, "--key", "KEY", "Only this key",
                [&](const std::string& key) { range.mutable_key()->set_text(key); });
  add_text_flag(command, "--prefix", "TEXT", "Keys that start with this",
                [&](const std::string& key) { range.mutable_prefix()->set_text(key); });
  add_text_flag(command, "--from", "KEY", "From this key",
                [&](const std::string& key) { range.mutable_from_key()->set_text(key); });
  add_text_flag(command, "--until", "KEY", "Up to but not including this key",
                [&](const std::string& key) { range.mutable_until_key()->set_text(key); });
  return command;
}

void add_commands(CLI::App& app, Inquiry& asked) {
  app.require_subcommand(1);
  app.add_subcommand("stores", "List the stores that are served");
  add_read_command(app, "get", "Read keys; exits with 1 if any is missing", asked)
      .add_option("keys", asked.keys, "Text as it is, and other types as JSON")
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();

  CLI::App& scan =
      add_range_flags(add_read_command(app, "scan", "Read a range of keys", asked), asked.range);
  scan.add_option_function<std::int64_t>(
          "--limit", [&](std::int64_t limit) { asked.scan.set_limit(limit); },
          "Stop after this many entries")
      ->check(CLI::PositiveNumber);
  scan.add_flag_callback("--descending", [&] { asked.scan.set_descending(true); }, "Last first");
  add_text_flag(scan, "--resume", "TOKEN", "Go on where --limit stopped",
                [&](const std::string& token) {
                  if (absl::WebSafeBase64Unescape(token, asked.scan.mutable_resume_token())) return;
                  throw CLI::ValidationError("--resume", "that is not a token that a scan gave");
                });

  add_range_flags(add_read_command(app, "watch", "Show a range, and then its changes", asked),
                  asked.range);
  app.add_subcommand("cut", "Show the last commit that every task has applied");
  app.add_subcommand("plan", "List the instances and their tasks");
}

void remark_on_standby(const auto& response) {
  if (!response.has_standby_staleness_ms()) return;
  fmt::print(stderr, "from a standby, at most {} ms stale\n", response.standby_staleness_ms());
}

Outcome<> get_keys(query::Endpoint& server, const Inquiry& asked, QueryOutput& output) {
  query::v1::GetRequest request;
  *request.mutable_options() = asked.options;
  for (const std::string& key : asked.keys) {
    query::v1::Lookup& lookup = *request.add_lookups();
    lookup.set_store(asked.store);
    lookup.mutable_key()->set_text(key);
    *lookup.mutable_times() = asked.times;
  }
  const Outcome<query::v1::GetResponse> response = server.get(request, asked.call());
  if (!response) return response.error();

  std::string missing;
  auto key = asked.keys.begin();
  for (const query::v1::Found& found : response->results()) {
    if (key == asked.keys.end()) break;
    if (found.entries().empty()) missing += (missing.empty() ? "" : ", ") + *key;
    for (const query::v1::Entry& entry : found.entries()) output.add(entry);
    ++key;
  }
  output.flush();
  output.remark(response->cuts());
  remark_on_standby(*response);
  if (missing.empty()) return {};
  return query::mistake("{} has nothing for {}", asked.store, missing);
}

// The server ends a scan at its own limit, so this goes on from there.
Outcome<> scan_range(query::Endpoint& server, const Inquiry& asked, QueryOutput& output) {
  query::v1::ScanRequest request = asked.over_range(asked.scan);
  query::v1::ScanResponse last;
  std::int64_t shown = 0;
  bool wanted = true;
  const auto show = [&](const query::v1::ScanResponse& part) {
    for (const query::v1::Entry& entry : part.entries()) output.add(entry);
    shown += part.entries_size();
    last.set_resume_token(part.resume_token());
    *last.mutable_cuts() = part.cuts();
    if (part.has_standby_staleness_ms()) last.set_standby_staleness_ms(part.standby_staleness_ms());
    return wanted = output.flush();
  };
  const std::int64_t limit = asked.scan.limit();
  do {
    if (Outcome<> ended = server.scan(request, asked.call(), show); !ended) return ended;
    request.set_resume_token(last.resume_token());
    if (limit != 0) request.set_limit(limit - shown);
  } while (wanted && !last.resume_token().empty() && (limit == 0 || shown < limit));

  output.remark(last.cuts());
  remark_on_standby(last);
  if (!last.resume_token().empty()) {
    fmt::print(stderr, "for more: --resume {}\n", absl::WebSafeBase64Escape(last.resume_token()));
  }
  return {};
}

Outcome<> ask(query::Endpoint& server, const std::string& command, const Inquiry& asked) {
  QueryOutput output(asked.json);
  const auto show = [&](const auto& response) -> Outcome<> {
    if (!response) return response.error();
    output.show(*response);
    return {};
  };
  if (command == "stores") return show(server.list_stores(asked.call()));
  if (command == "cut") return show(server.get_cut(asked.call()));
  if (command == "plan") return show(server.get_plan(asked.call()));
  if (command == "get") return get_keys(server, asked, output);
  if (command == "scan") return scan_range(server, asked, output);
  return server.watch(asked.over_range(query::v1::WatchRequest()), asked.call(),
                      [&](const query::v1::WatchResponse& part) {
                        output.show(part);
                        return output.flush();
                      });
}

}  // namespace

int query_stores(int argc, const char* const* argv) {
  Inquiry asked;
  asked.options.set_encoding(query::v1::ENCODING_JSON);
  CLI::App app("Reads the stores of a running application.", "weir query");
  app.fallthrough();
  add_connection_flags(app, asked);
  add_commands(app, asked);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& mistake) {
    return app.exit(mistake) == 0 ? 0 : 2;
  }

  const auto server = asked.grpc.dial();
  if (!server) {
    fmt::print(stderr, "weir query: {}\n", printable(server.error().message));
    return 2;
  }
  const Outcome<> done = ask(**server, app.get_subcommands().front()->get_name(), asked);
  if (!done) fmt::print(stderr, "weir query: {}\n", printable(done.error().message));
  return done ? 0 : 1;
}

}  // namespace weir::tools
