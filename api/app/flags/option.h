// One setting, whether it is given as a flag, as a variable or in a file.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <weir/program.h>
#include <weir/result.h>

#include "api/app/invocation.h"

namespace weir::app {

using Words = std::vector<std::string>;

/// Turns words into a value, and stores that.
struct Reader {
  enum class Form : std::uint8_t {
    kSwitch,
    kValue,
    kList,        ///< Each source replaces the whole list.
    kProperties,  ///< NAME=VALUE. Each source replaces the names that it gives.
  };

  Form form = Form::kValue;
  std::string placeholder{};  ///< These two are for the help.
  std::string initial{};
  /// An error says what is wanted. It never repeats a word, since any may be a misplaced secret.
  std::function<Status(const Words&)> read{};
};

struct Option {
  std::string flag;  ///< With its dashes, after any short form: "-X,--kafka".
  Reader reader;
  std::string help{};
  std::string group{};  ///< Its heading in the help. If empty, it is not shown.
  /// False for what to do this once, which a forgotten variable or a file must never decide.
  bool lasting = true;

  std::string key() const { return flag.substr(flag.find_first_not_of('-', flag.rfind(',') + 1)); }
};

/// What one source says of one option.
struct Given {
  const Option* option = nullptr;
  Words words{};
  std::string place{};  ///< For messages: "--workers", "WEIR_WORKERS" or "a.toml, line 3: workers".
};

/// All that `asked.command` takes. They write to `asked`, and to the targets of the program's
/// flags.
std::vector<Option> options_of(const Program& program, Invocation& asked);

}  // namespace weir::app
