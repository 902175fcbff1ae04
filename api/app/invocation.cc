#include "api/app/invocation.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <unistd.h>
#include <utility>
#include <vector>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "api/app/flags/readers.h"
#include "api/app/flags/sources.h"
#include "engine/spelling.h"

namespace weir::app {
namespace {

constexpr ExitCode kBadUsage{2};

struct Subcommand {
  Command command;
  std::string_view name;
  std::string_view summary;
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {Command::kDescribe, "describe", "Print the topology"},
    {Command::kPlan, "plan", "Print the topics and ACLs that it needs, and what a start changes"},
    {Command::kDoctor, "doctor", "Check the cluster and the connector, and print each fix"},
    {Command::kReset, "reset", "Move the inputs to the start, an offset or a time"},
});

/// A tool that only looks is no application, so it has none.
std::span<const Subcommand> subcommands_of(const Program& program) {
  return std::span(kSubcommands).first(program.read_only ? 0 : kSubcommands.size());
}

std::string footer_of(std::span<const Subcommand> subcommands) {
  std::string text = subcommands.empty() ? "" : "Commands, which go first:\n";
  for (const Subcommand& one : subcommands) {
    text += fmt::format("  {:<10}{}\n", one.name, one.summary);
  }
  return text + (text.empty() ? "" : "\n") +
         "A setting such as --app-id may also be WEIR_APP_ID, or app-id in a --config file.";
}

void declare(CLI::App& app, const Option& option) {
  const Reader& reader = option.reader;
  const std::string& help = option.help;
  CLI::Option* flag = reader.form == Reader::Form::kSwitch ? app.add_flag(option.flag, help)
                                                           : app.add_option(option.flag, help);
  flag->group(option.group)->take_all();
  if (reader.form == Reader::Form::kSwitch) return;
  flag->type_name(reader.placeholder)->default_str(reader.initial);
  if (reader.form != Reader::Form::kValue) flag->expected(1, -1)->allow_extra_args();
}

/// Names an unknown flag without its value, and a stray word not at all: it may be half a secret.
Error stray(const std::string& word, std::span<const Option> options,
            std::span<const Subcommand> subcommands) {
  const bool is_flag = word.starts_with("--");
  const std::string typed = is_flag ? word.substr(2, word.find('=') - 2) : word;
  Words known;
  if (is_flag) {
    for (const Option& option : options) known.push_back(option.key());
  } else {
    for (const Subcommand& subcommand : subcommands) known.emplace_back(subcommand.name);
  }
  const std::optional<std::string> meant = engine::likely_meant(typed, known);
  if (is_flag) {
    return {fmt::format("there is no flag --{:.100}; {}", typed,
                        meant ? "did you mean --" + *meant + "?" : "--help lists them")};
  }
  if (meant) return {"did you mean the command " + *meant + "? It goes before the flags"};
  return {"an argument belongs to no flag; quote a value that has spaces, and see --help"};
}

std::vector<Given> flags_given(const CLI::App& app, std::span<const Option> options) {
  std::vector<Given> given;
  for (const Option& option : options) {
    const std::string flag = option.flag.substr(0, option.flag.find(','));
    const Words& words = app.get_option(flag)->results();
    if (!words.empty()) given.push_back({&option, words, flag});
  }
  return given;
}

bool gives(std::span<const Given> given, std::string_view key) {
  return std::ranges::any_of(given, [&](const Given& one) { return one.option->key() == key; });
}

/// All that the sources say, weakest first. `files` is the option that names the files.
Result<std::vector<Given>> in_order(const std::vector<Given>& variables,
                                    const std::vector<Given>& flags, const Option& files,
                                    std::span<const Option> options) {
  std::vector<Given> stronger = variables;
  stronger.insert(stronger.end(), flags.begin(), flags.end());
  Words paths;
  for (const Given& given : stronger) {
    if (given.option == &files) paths = given.words;
  }
  std::vector<Given> all;
  for (const std::string& path : paths) {
    const Result<std::vector<Given>> file = read_config_file(path, options);
    if (!file) return file.error();
    all.insert(all.end(), file->begin(), file->end());
  }
  all.insert(all.end(), stronger.begin(), stronger.end());
  return all;
}

Status check_whole(const Invocation& asked, std::span<const Given> flags) {
  if (gives(flags, "brokers") && gives(flags, "capture")) {
    return Error{"give --brokers or --capture, not both"};
  }
  if (asked.command == Command::kDescribe) return {};
  if (asked.capture.empty() && asked.config.brokers.empty()) {
    return Error{asked.command == Command::kRun ? "give --brokers HOST:PORT or --capture FILE"
                                                : "give --brokers HOST:PORT"};
  }
  if (asked.command != Command::kReset) return {};
  const ResetRequest& reset = asked.reset;
  const std::array targets{reset.to_start, reset.to_time.has_value(), !reset.to_offsets.empty()};
  if (std::ranges::count(targets, true) != 1) {
    return Error{"give one of --to-start, --to-time and --to-offset"};
  }
  if (reset.keep_state && reset.clear_state) {
    return Error{"give --keep-state or --clear-state, not both"};
  }
  return {};
}

/// Fills in `asked` from all the sources. Throws as CLI11 does, also when the help is asked for.
Status read_sources(CLI::App& app, Words arguments, std::span<const std::string_view> environment,
                    const Program& program, Invocation& asked) {
  Words paths;
  std::vector<Option> options = options_of(program, asked);
  options.push_back(
      {"--config", into(&paths, "FILE"), "Settings in TOML; later ones win", "Options"});
  for (const Option& option : options) declare(app, option);
  std::ranges::reverse(arguments);  // As CLI11 wants them.
  app.allow_extras()->parse(arguments);
  if (const Words strays = app.remaining(); !strays.empty()) {
    return stray(strays.front(), options, subcommands_of(program));
  }

  const std::vector<Given> flags = flags_given(app, options);
  const Environment variables = read_environment(environment, options);
  for (const std::string& warning : variables.warnings) {
    fmt::print(stderr, "{}: {}\n", program.name, warning);
  }
  const Result<std::vector<Given>> all = in_order(variables.given, flags, options.back(),
                                                  std::span(options).first(options.size() - 1));
  if (!all) return all.error();
  for (const Given& given : *all) {
    const Status read = given.option->reader.read(given.words);
    if (!read) return Error{given.place + ": " + read.error().message};
  }
  asked.state_dir_given = gives(*all, "state-dir");
  return check_whole(asked, flags);
}

}  // namespace

Result<Invocation, ExitCode> parse_flags(int argc, const char* const* argv, const Program& program,
                                         std::span<const std::string_view> environment) {
  Invocation asked{.config = program.defaults, .dry_run = program.read_only};
  Words arguments(argv + std::min(argc, 1), argv + argc);
  CLI::App app(program.description, program.name);
  app.get_formatter()->column_width(40);
  app.footer(footer_of(subcommands_of(program)));
  for (const Subcommand& subcommand : subcommands_of(program)) {
    if (arguments.empty() || arguments.front() != subcommand.name) continue;
    asked.command = subcommand.command;
    app.name(program.name + " " + arguments.front());
    app.description(std::string(subcommand.summary))->footer(footer_of({}));
    arguments.erase(arguments.begin());
    break;
  }

  Status read;
  try {
    read = read_sources(app, std::move(arguments), environment, program, asked);
  } catch (const CLI::CallForHelp& help) {
    return ExitCode{app.exit(help)};
  } catch (const CLI::Error& mistake) {
    read = Error{mistake.what()};
  }
  if (read) return asked;
  fmt::print(stderr, "{}: {}\n", program.name, read.error().message);
  return kBadUsage;
}

Result<Invocation, ExitCode> parse_flags(int argc, const char* const* argv,
                                         const Program& program) {
  std::vector<std::string_view> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  return parse_flags(argc, argv, program, environment);
}

}  // namespace weir::app
