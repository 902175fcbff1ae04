// `weir load`: follows a directory, and writes each file's records to a topic exactly once.
#include <fmt/format.h>

#include "api/app/console_log.h"
#include "api/app/stop_signals.h"
#include "engine/actor.h"
#include "tools/commands.h"
#include "tools/kafka_command.h"
#include "tools/load/loader.h"
#include "tools/table.h"

namespace weir::tools {
namespace {

log::Outcome<> follow_directory(log::Log& log, const LoadOptions& options, bool exit_at_end) {
  const LogSink console = app::console_log("load", LogLevel::kInfo);
  const LogSink say = [&](LogLevel level, std::string_view line) {
    console(level, printable(line));
  };
  const engine::SystemClock clock;
  Loader loader(log, clock, options, say);
  const app::StopSignals signals;
  engine::Bell bell;
  const std::stop_callback wake(signals.token(), bell.ringer());

  // Once it has started, it waits out any outage.
  for (bool started = false; !signals.token().stop_requested(); started = true) {
    const log::Outcome<bool> more = loader.step();
    if (more && *more) continue;
    if (!more && (!started || more.error().fault == log::Fault::kPermanent)) return more.error();
    if (!more) say(LogLevel::kWarning, more.error().message + "; going on from the last commit");
    if (more && exit_at_end && !loader.awaits_files()) {
      if (loader.set_aside().empty()) return {};
      return refusal(fmt::format("set aside: {}", fmt::join(loader.set_aside(), ", ")));
    }
    bell.sleep(options.poll);
  }
  return {};
}

}  // namespace

int load(int argc, const char* const* argv) {
  LoadOptions options;
  bool exit_at_end = false;
  CLI::App app(
      "Follows a directory of Datastream's events or Bigtable's entries, in JSON lines or Avro, "
      "and writes each record to a topic exactly once.",
      "weir load");
  const CLI::Validator topic_name(
      [](const std::string& name) {
        return is_legal_topic(name) ? "" : "that cannot name a topic";
      },
      "");
  app.add_option("directory", options.directory)->required()->check(CLI::ExistingDirectory);
  app.add_option("--topic", options.topic, "It must exist")->required()->check(topic_name);
  app.add_option("--backfill-topic", options.backfill_topic, "For the rows of backfills")
      ->check(topic_name);
  app.add_option("--name", options.name, "Of this loader, if several write to one topic")
      ->check(topic_name);
  const auto add_span = [&](const char* flag, Duration& span, const char* help) {
    app.add_option_function<std::int32_t>(
           flag, [&span](std::int32_t ms) { span = Duration(ms); }, help)
        ->check(CLI::NonNegativeNumber)
        ->default_str(std::to_string(span.count()));
  };
  add_span("--poll-ms", options.poll, "How often to look for files");
  add_span("--patience-ms", options.patience, "How long to wait for a bad file to change");
  app.add_flag("--exit-at-end", exit_at_end, "Stop when nothing is left; 1 if any is set aside");
  return run_on_kafka(app, argc, argv,
                      [&](log::Log& log) { return follow_directory(log, options, exit_at_end); });
}

}  // namespace weir::tools
