#include "tools/kafka_command.h"

#include <cstdio>
#include <string>

#include <fmt/core.h>

#include "engine/log/kafka.h"
#include "tools/table.h"

namespace weir::tools {

int run_on_kafka(CLI::App& app, int argc, const char* const* argv,
                 detail::FunctionRef<log::Outcome<>(log::Log&)> act) {
  log::KafkaOptions options{.group = "weir-tool"};
  app.add_option("--brokers", options.brokers)
      ->required()
      ->envname("WEIR_BROKERS")
      ->type_name("HOST:PORT,...");
  app.add_option("-X", "Any librdkafka property")
      ->type_name("NAME=VALUE")
      ->take_all()
      ->each([&](const std::string& property) {
        const std::size_t equals = property.find('=');
        if (equals == std::string::npos) throw CLI::ValidationError("write it as NAME=VALUE");
        options.properties[property.substr(0, equals)] = property.substr(equals + 1);
      });
  try {
    app.parse(argc, argv);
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
