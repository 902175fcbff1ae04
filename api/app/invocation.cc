#include "api/app/invocation.h"

#include <map>
#include <vector>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace weir::app {
namespace {

constexpr ExitCode kBadUsage{2};

template <class Choice>
void add_choice(CLI::App& app, const std::string& name, Choice& target,
                const std::vector<std::string>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& chosen) {
    target = static_cast<Choice>(std::ranges::find(choices, chosen) - choices.begin());
  };
  app.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(choices))
      ->type_name("")
      ->default_str(choices.at(static_cast<std::size_t>(target)));
}

void add_duration(CLI::App& app, const std::string& name, Duration& target,
                  const std::string& help) {
  constexpr std::int64_t kDay = 86'400'000;
  app.add_option_function<std::int64_t>(
         name, [&target](std::int64_t ms) { target = Duration{ms}; }, help)
      ->check(CLI::Range(std::int64_t{1}, kDay).description(""))
      ->default_str(std::to_string(target.count()));
}

void add_input_flags(CLI::App& app, Invocation& asked) {
  app.option_defaults()->group("Input");
  CLI::Option* brokers =
      app.add_option("--brokers", asked.config.brokers, "Run on Kafka")->type_name("HOST:PORT,...");
  app.add_option("--capture", asked.capture,
                 "Run on a file of `kcat -C -J` lines and print the output; - is standard input")
      ->type_name("FILE")
      ->excludes(brokers);
  app.add_option_function<std::uint64_t>(
         "--seed", [&asked](std::uint64_t seed) { asked.seed = seed; },
         "Deliver across partitions in a random order, not in time order")
      ->type_name("N");
  app.add_flag("--dry-run", asked.dry_run,
               "Read the brokers from the start and print the output; write nothing to them");
  app.add_flag("--exit-at-end", asked.exit_at_end,
               "Stop once all that the brokers hold is processed");
  app.add_flag("--stay", asked.stay, "Go on serving after a capture or a dry run has ended");
}

void add_application_flags(CLI::App& app, Config& config) {
  app.option_defaults()->group("Application")->always_capture_default();
  app.add_option("--app-id", config.app_id, "Instances with the same id share the work");
  app.add_option("--state-dir", config.state_dir, "Where state is kept")->type_name("DIR");
  app.add_option("--workers", config.workers, "Processing threads");
  app.add_option("--memory", config.memory_budget, "The memory budget, such as 512MiB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE")
      ->default_str(std::to_string(config.memory_budget >> 20U) + "MiB");
  add_duration(app, "--commit-interval-ms", config.commit_interval, "Time between commits");
  add_choice(app, "--on-bad-record", config.on_bad_record, {"stop", "skip", "dead-letter"},
             "What becomes of a record that cannot be processed");
  app.add_option("--dead-letter-topic", config.dead_letter_topic,
                 "Default: weir.<app-id>.dead-letters");
  add_choice(app, "--log-level", config.log_level, {"debug", "info", "warning", "error"},
             "The least that is logged");
}

void add_kafka_flags(CLI::App& app, Config& config) {
  app.option_defaults()->group("Kafka");
  add_duration(app, "--session-timeout-ms", config.session_timeout,
               "How long a silent instance keeps its tasks");
  add_duration(app, "--transaction-timeout-ms", config.transaction_timeout,
               "How long a transaction may stay open");
  add_duration(app, "--connect-timeout-ms", config.connect_timeout,
               "How long to wait for a broker at the start");
  app.add_option("--replication-factor", config.replication_factor,
                 "For Weir's own topics; -1 leaves it to the broker");
  app.add_option("--max-instances", config.max_instances, "Fixed at the application's first start");
  const auto set_properties = [&config](const std::vector<std::string>& properties) {
    for (const std::string& property : properties) {
      const std::size_t equals = property.find('=');
      // The text is not repeated, since it may be a secret.
      if (equals == std::string::npos) throw CLI::ValidationError("-X", "write it as NAME=VALUE");
      config.kafka[property.substr(0, equals)] = property.substr(equals + 1);
    }
  };
  app.add_option_function<std::vector<std::string>>("-X", set_properties, "Any librdkafka property")
      ->type_name("NAME=VALUE");
}

void add_server_flags(CLI::App& app, Config& config) {
  QueryConfig& query = config.query;
  app.option_defaults()->group("Servers");
  app.add_option("--http", config.http, "Serve the status page, metrics and health checks");
  app.add_option("--grpc", query.listen, "Serve queries");
  app.add_option("--grpc-advertise", query.advertise, "Where other instances reach this one");
  app.add_option("--grpc-cert", query.tls.certificate, "Serve with TLS, and this certificate");
  app.add_option("--grpc-key", query.tls.key, "The certificate's private key");
  app.add_option("--grpc-ca", query.tls.authority, "Who signs the other side's certificate");
  app.add_flag("--grpc-mutual-tls", query.mutual_tls, "Refuse callers with no such certificate");
  app.add_flag("--grpc-allow-plaintext", query.allow_plaintext, "Leave loopback with no TLS");
  app.add_option("--grpc-max-request", query.limits.request_bytes, "The largest request");
  app.add_option("--grpc-max-response", query.limits.response_bytes, "The largest message sent");
  app.add_option("--grpc-max-keys", query.limits.keys, "Keys in one request");
  app.add_option("--grpc-max-scan", query.limits.scan_entries, "Entries before a scan pauses");
  app.add_option("--grpc-max-calls", query.limits.calls, "Calls at once");
  app.add_option("--grpc-max-watches", query.limits.watches, "Watches at once");
  add_duration(app, "--grpc-wait-ms", query.limits.wait, "How long a call with no deadline waits");
}

void add_own_flag(CLI::App& app, const Flag& flag) {
  if (const auto* on = std::get_if<bool*>(&flag.target)) {
    app.add_flag(flag.name, **on, flag.help);
  } else if (const auto* number = std::get_if<std::int64_t*>(&flag.target)) {
    app.add_option(flag.name, **number, flag.help)->capture_default_str();
  } else if (const auto* text = std::get_if<std::string*>(&flag.target)) {
    app.add_option(flag.name, **text, flag.help)->capture_default_str();
  } else if (const auto* choices = std::get_if<Choices>(&flag.target)) {
    const auto choose = [choices](const std::string& word) { choices->by_word.at(word)(); };
    app.add_option_function<std::string>(flag.name, choose, flag.help)
        ->check(CLI::IsMember(choices->by_word))
        ->default_str(choices->initial);
  } else {
    app.add_option(flag.name, *std::get<std::vector<std::string>*>(flag.target), flag.help);
  }
}

}  // namespace

Result<Invocation, ExitCode> parse_flags(int argc, const char* const* argv,
                                         const Program& program) {
  Invocation asked{.config = program.defaults, .dry_run = program.read_only};
  CLI::App app(program.description, program.name);
  app.get_formatter()->column_width(40);
  for (const Flag& flag : program.flags) add_own_flag(app, flag);
  add_input_flags(app, asked);
  add_application_flags(app, asked.config);
  add_kafka_flags(app, asked.config);
  add_server_flags(app, asked.config);

  try {
    app.parse(argc, argv);
    if (asked.capture.empty() && asked.config.brokers.empty()) {
      throw CLI::RequiredError("--brokers HOST:PORT or --capture FILE");
    }
  } catch (const CLI::ParseError& mistake) {
    return app.exit(mistake) == 0 ? ExitCode{} : kBadUsage;
  }
  asked.state_dir_given = app.count("--state-dir") != 0;
  return asked;
}

}  // namespace weir::app
