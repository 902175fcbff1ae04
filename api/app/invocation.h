#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <weir/config.h>
#include <weir/program.h>

namespace weir::app {

/// What a program's command line asks for.
struct Invocation {
  Config config;
  std::string capture{};
  std::optional<std::uint64_t> seed{};
  bool dry_run = false;
  bool exit_at_end = false;
  bool stay = false;  ///< A rehearsal goes on serving after its input ends, until a signal.
  bool state_dir_given = false;
};

struct ExitCode {
  int value = 0;
};

/// An exit code if there is nothing to run: the help or the mistake has then been printed.
Result<Invocation, ExitCode> parse_flags(int argc, const char* const* argv, const Program& program);

}  // namespace weir::app
