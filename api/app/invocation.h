#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/config.h>
#include <weir/program.h>

#include "api/app/commands/reset_request.h"

namespace weir::app {

enum class Command : std::uint8_t { kRun, kDescribe, kPlan, kDoctor, kReset };

/// What a program's command line, environment and configuration files ask for.
struct Invocation {
  Config config;
  Command command = Command::kRun;
  std::string capture{};
  std::optional<std::uint64_t> seed{};
  bool dry_run = false;
  bool exit_at_end = false;
  bool stay = false;  ///< A rehearsal goes on serving after its input ends, until a signal.
  bool state_dir_given = false;

  bool json = false;
  bool graphviz = false;
  std::string connect{};  ///< Kafka Connect's URL, which may hold a password.
  ResetRequest reset{};
};

struct ExitCode {
  int value = 0;
};

/// A flag beats a variable, which beats a file, which beats the program's default. Gives an exit
/// code if there is nothing to run: the help or the mistake has then been printed.
Result<Invocation, ExitCode> parse_flags(int argc, const char* const* argv, const Program& program);
/// The same with these NAME=VALUE entries in place of the process's environment.
Result<Invocation, ExitCode> parse_flags(int argc, const char* const* argv, const Program& program,
                                         std::span<const std::string_view> environment);

}  // namespace weir::app
