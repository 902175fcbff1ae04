#include "api/app/console_log.h"

#include <array>
#include <memory>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace weir::app {
namespace {

spdlog::level::level_enum translate(LogLevel level) {
  using spdlog::level::level_enum;
  constexpr std::array kLevels{level_enum::debug, level_enum::info, level_enum::warn,
                               level_enum::err};
  return kLevels.at(static_cast<std::size_t>(level));
}

}  // namespace

LogSink console_log(const std::string& name, LogLevel least) {
  auto logger =
      std::make_shared<spdlog::logger>(name, std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_level(translate(least));
  logger->set_pattern("%Y-%m-%d %T.%e %n %l: %v");
  return [logger](LogLevel level, std::string_view line) {
    logger->log(translate(level), spdlog::string_view_t(line.data(), line.size()));
  };
}

}  // namespace weir::app
