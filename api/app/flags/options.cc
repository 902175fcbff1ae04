// Every setting that a program takes. docs/configuration.md lists them too.
#include <utility>
#include <variant>

#include "api/app/flags/option.h"
#include "api/app/flags/readers.h"

namespace weir::app {
namespace {

using Options = std::vector<Option>;

Options own_options(const Program& program) {
  Options options;
  options.reserve(program.flags.size());
  for (const Flag& flag : program.flags) {
    const auto reader = [](const auto& target) { return into(target); };
    options.push_back({flag.name, std::visit(reader, flag.target), flag.help});
  }
  return options;
}

Options run_options(Invocation& asked) {
  return {
      {"--capture", into(&asked.capture, "FILE"),
       "Run on a file of `kcat -C -J` lines and print the output; - is standard input"},
      {"--seed", into(&asked.seed), "Deliver across partitions in a random order"},
      {"--dry-run", into(&asked.dry_run),
       "Read the brokers from the start and print the output; write nothing to them"},
      {"--exit-at-end", into(&asked.exit_at_end),
       "Stop once all that the brokers hold is processed"},
      {"--stay", into(&asked.stay), "Go on serving after a capture or a dry run has ended"},
  };
}

Options reset_options(Invocation& asked) {
  ResetRequest& reset = asked.reset;
  return {
      {"--to-start", into(&reset.to_start), "Read every input again, from its first record"},
      {"--to-time", into(&reset.to_time), "Read every input from its first record at this time"},
      {"--to-offset", into(&reset.to_offsets), "Read these inputs from these offsets"},
      {"--clear-state", into(&reset.clear_state), "Empty every store; --to-start implies it"},
      {"--keep-state", into(&reset.keep_state), "Leave the stores as they are"},
      {"--dry-run", into(&asked.dry_run), "Say what would be done, and do nothing"},
  };
}

Options command_options(Invocation& asked) {
  switch (asked.command) {
    case Command::kRun:
      return run_options(asked);
    case Command::kDescribe:
      return {{"--graphviz", into(&asked.graphviz), "Print a drawing, for `dot`"},
              {"--capture", into(&asked.capture, "FILE"), "Take the topics from this file"}};
    case Command::kPlan:
    case Command::kDoctor:
      return {{"--json", into(&asked.json), "Print JSON, for scripts"}};
    case Command::kReset:
      break;
  }
  return reset_options(asked);
}

Options application_options(Config& config) {
  const Choices policies =
      one_of(&config.on_bad_record, {{"stop", BadRecordPolicy::kStop},
                                     {"skip", BadRecordPolicy::kSkip},
                                     {"dead-letter", BadRecordPolicy::kDeadLetter}});
  const Choices levels = one_of(&config.log_level, {{"debug", LogLevel::kDebug},
                                                    {"info", LogLevel::kInfo},
                                                    {"warning", LogLevel::kWarning},
                                                    {"error", LogLevel::kError}});
  return {
      {"--app-id", into(&config.app_id), "Instances with the same id share the work"},
      {"--state-dir", into(&config.state_dir, "DIR"), "Where state is kept"},
      {"--workers", into(&config.workers), "Processing threads"},
      {"--memory", into_size(&config.memory_budget), "The memory budget"},
      {"--commit-interval-ms", into(&config.commit_interval), "Time between commits"},
      {"--input-wait-ms", into(&config.input_wait, Duration{-1}),
       "How long a task waits for an empty input; -1 waits for none"},
      {"--heartbeat-timeout-ms", into(&config.heartbeat_timeout),
       "How long a database may be silent before that counts as staleness"},
      {"--on-bad-record", into(policies), "stop, skip or dead-letter"},
      {"--dead-letter-topic", into(&config.dead_letter_topic, "TOPIC"),
       "Default: weir.<app-id>.dead-letters"},
      {"--accept-change", into(&config.accepted_changes, "CHANGE"),
       "A change to the topology that strands or reinterprets state, and is meant"},
      {"--log-level", into(levels), "debug, info, warning or error"},
  };
}

Options broker_options(Config& config) {
  return {
      {"--brokers", into(&config.brokers, "HOST:PORT,..."), "The cluster"},
      {"--session-timeout-ms", into(&config.session_timeout),
       "How long a silent instance keeps its tasks"},
      {"--transaction-timeout-ms", into(&config.transaction_timeout),
       "How long a transaction may stay open"},
      {"--connect-timeout-ms", into(&config.connect_timeout),
       "How long to wait for a broker at the start"},
      {"--replication-factor", into(&config.replication_factor),
       "For Weir's own topics; -1 leaves it to the broker"},
      {"-X,--kafka", into(&config.kafka), "Any librdkafka property"},
  };
}

Options scaling_options(Config& config) {
  return {
      {"--max-instances", into(&config.max_instances), "Fixed at the application's first start"},
      {"--standbys", into(&config.standbys), "Other instances that keep each task's state warm"},
      {"--zone", into(&config.zone), "The same for instances that may fail together"},
      {"--max-catch-up", into(&config.max_catch_up),
       "A task moves here once only this many changelog records are left to read"},
      {"--copy-lifetime-ms", into(&config.copy_lifetime, Duration{0}),
       "How long the state of a task that has left stays on disk"},
  };
}

Options server_options(Config& config) {
  QueryConfig& query = config.query;
  QueryLimits& limits = query.limits;
  return {
      {"--http", into(&config.http, "ADDR"), "Serve the status page, metrics and health checks"},
      {"--grpc", into(&query.listen, "ADDR"), "Serve queries, on HOST:PORT or a loopback port"},
      {"--grpc-advertise", into(&query.advertise, "ADDR"), "Where other instances reach this one"},
      {"--grpc-cert", into(&query.tls.certificate, "FILE"), "Serve with TLS, and this certificate"},
      {"--grpc-key", into(&query.tls.key, "FILE"), "The certificate's private key"},
      {"--grpc-ca", into(&query.tls.authority, "FILE"), "Who signs the other side's certificate"},
      {"--grpc-mutual-tls", into(&query.mutual_tls), "Refuse callers with no such certificate"},
      {"--grpc-allow-plaintext", into(&query.allow_plaintext),
       "Listen beyond loopback with no TLS"},
      {"--grpc-max-request", into_size(&limits.request_bytes), "The largest request"},
      {"--grpc-max-response", into_size(&limits.response_bytes), "The largest message sent"},
      {"--grpc-max-keys", into(&limits.keys), "Keys in one request"},
      {"--grpc-max-scan", into(&limits.scan_entries), "Entries before a scan stops with a token"},
      {"--grpc-max-calls", into(&limits.calls), "Calls at once"},
      {"--grpc-max-watches", into(&limits.watches), "Watches at once"},
      {"--grpc-wait-ms", into(&limits.wait), "How long a call with no deadline waits"},
  };
}

}  // namespace

std::vector<Option> options_of(const Program& program, Invocation& asked) {
  Options all;
  const auto add = [&](const char* group, Options options, bool lasting = true) {
    for (Option& option : options) {
      option.group = group;
      option.lasting = lasting;
      all.push_back(std::move(option));
    }
  };
  // Each command takes every lasting option, so that one file serves them all.
  add("Options", own_options(program));
  add("Options", command_options(asked), false);
  add(asked.command == Command::kDoctor ? "Options" : "",
      {{"--connect", into(&asked.connect, "URL"), "Kafka Connect, to check the connector too"}});
  add("Kafka", broker_options(asked.config));
  add("Application", application_options(asked.config));
  add(asked.command == Command::kRun ? "Scaling" : "", scaling_options(asked.config));
  add(asked.command == Command::kRun ? "Servers" : "", server_options(asked.config));
  return all;
}

}  // namespace weir::app
