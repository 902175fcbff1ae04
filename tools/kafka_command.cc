#include "tools/kafka_command.h"

#include <array>
#include <cstdio>
#include <string>
#include <string_view>
#include <unistd.h>
#include <vector>

#include <fmt/core.h>

#include "api/app/flags/readers.h"
#include "api/app/flags/sources.h"
#include "engine/log/kafka.h"
#include "tools/table.h"

namespace weir::tools {
namespace {

/// As a program does: the variables, and then the flags over them.
Status read_properties(const app::Words& flags, log::Properties& properties) {
  const std::array options{app::Option{"--kafka", app::into(&properties)}};
  std::vector<std::string_view> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  app::Words words;
  for (const app::Given& given : app::read_environment(entries, options).given) {
    words.insert(words.end(), given.words.begin(), given.words.end());
  }
  words.insert(words.end(), flags.begin(), flags.end());
  return options[0].reader.read(words);
}

}  // namespace

int run_on_kafka(CLI::App& app, int argc, const char* const* argv,
                 detail::FunctionRef<log::Outcome<>(log::Log&)> act) {
  log::KafkaOptions options{.group = "weir-tool"};
  app.add_option("--brokers", options.brokers)
      ->required()
      ->envname("WEIR_BROKERS")
      ->type_name("HOST:PORT,...");
  std::vector<std::string> properties;
  app.add_option("-X,--kafka", properties, "Any librdkafka property; also WEIR_KAFKA_<PROPERTY>")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  try {
    app.parse(argc, argv);
    const Status read = read_properties(properties, options.properties);
    if (!read) throw CLI::ValidationError("-X", read.error().message);
  } catch (const CLI::ParseError& mistake) {
    return app.exit(mistake) == 0 ? 0 : 2;
  }

  const auto fail = [&](const std::string& message) {
    fmt::print(stderr, "{}: {}\n", app.get_name(), printable(message));
    return 1;
  };
  const auto kafka = log::open_kafka(options);
  if (!kafka) return fail(kafka.error().message);
  const log::Outcome<> outcome = act(**kafka);
  return outcome ? 0 : fail(outcome.error().message);
}

}  // namespace weir::tools
