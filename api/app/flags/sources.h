// Settings from a TOML file and from the environment. See docs/configuration.md.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.h>

#include "api/app/flags/option.h"

namespace weir::app {

Result<std::vector<Given>> read_config_file(const std::string& path,
                                            std::span<const Option> options);

struct Environment {
  std::vector<Given> given{};
  /// Other programs may use the prefix too, so only a near miss is remarked on, and none is fatal.
  std::vector<std::string> warnings{};
};

/// Reads NAME=VALUE entries.
Environment read_environment(std::span<const std::string_view> entries,
                             std::span<const Option> options);

}  // namespace weir::app
