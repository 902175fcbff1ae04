#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "api/app/flags/sources.h"
#include "engine/spelling.h"

namespace weir::app {
namespace {

constexpr std::string_view kVariablePrefix = "WEIR_";

std::string variable_of(const Option& option) {
  return std::string(kVariablePrefix) +
         absl::StrReplaceAll(absl::AsciiStrToUpper(option.key()), {{"-", "_"}});
}

/// What a variable says of this option. Empty if it is not about it.
Words words_for(const Option& option, const std::string& name, const std::string& value) {
  const std::string variable = variable_of(option);
  if (option.reader.form == Reader::Form::kProperties) {
    if (!name.starts_with(variable + "_")) return {};
    const std::string property = absl::AsciiStrToLower(name.substr(variable.size() + 1));
    return {absl::StrReplaceAll(property, {{"_", "."}}) + "=" + value};
  }
  if (name != variable) return {};
  if (option.reader.form != Reader::Form::kList) return {value};
  return absl::StrSplit(value, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

std::string remark_on(const std::string& name, std::span<const Option> options) {
  for (const Option& option : options) {
    const std::string variable = variable_of(option);
    if (engine::edit_distance(name, variable) > 1) continue;
    if (!option.lasting) {
      return fmt::format("{} is ignored: only the command line can give --{}", name, option.key());
    }
    const bool takes_a_name = option.reader.form == Reader::Form::kProperties;
    return fmt::format("{} is ignored; did you mean {}{}?", name, variable,
                       takes_a_name ? "_<PROPERTY>" : "");
  }
  return {};
}

}  // namespace

Environment read_environment(std::span<const std::string_view> entries,
                             std::span<const Option> options) {
  Environment found;
  for (const std::string_view entry : entries) {
    if (!entry.starts_with(kVariablePrefix)) continue;
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(std::string(entry), absl::MaxSplits('=', 1));
    const auto& [name, value] = variable;
    if (value.empty()) continue;

    const std::size_t before = found.given.size();
    for (const Option& option : options) {
      Words words = option.lasting ? words_for(option, name, value) : Words{};
      if (!words.empty()) found.given.push_back({&option, std::move(words), name});
    }
    if (found.given.size() != before) continue;
    if (std::string remark = remark_on(name, options); !remark.empty()) {
      found.warnings.push_back(std::move(remark));
    }
  }
  return found;
}

}  // namespace weir::app
