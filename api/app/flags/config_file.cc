#include <algorithm>
#include <cerrno>
#include <fstream>
#include <optional>
#include <system_error>
#include <toml++/toml.h>
#include <utility>

#include <fmt/core.h>

#include "api/app/flags/sources.h"
#include "engine/spelling.h"

namespace weir::app {
namespace {

constexpr std::size_t kLargestConfigFile = std::size_t{32} << 10U;
constexpr std::size_t kLongestProperty = 100;

Result<std::string> text_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargestConfigFile + 1, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad()) {
    return Error{fmt::format("cannot read the configuration file {}: {}; check its path", path,
                             std::generic_category().message(errno))};
  }
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.size() <= kLargestConfigFile) return text;
  return Error{fmt::format("{} is over {} KiB, so it is no configuration file; check its path",
                           path, kLargestConfigFile >> 10U)};
}

std::optional<std::string> word_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  return std::nullopt;
}

class ConfigFile {
 public:
  ConfigFile(const std::string& path, std::span<const Option> options)
      : path_(path), options_(options) {}

  Result<std::vector<Given>> read(const toml::table& file) && {
    for (const auto& [key, node] : file) {
      if (Status taken = take(std::string(key.str()), node); !taken) return taken.error();
    }
    return std::move(given_);
  }

 private:
  const Option* find(const std::string& key) const {
    const auto found = std::ranges::find(options_, key, &Option::key);
    return found == options_.end() ? nullptr : &*found;
  }

  std::string place_of(const std::string& key, const toml::node& node) const {
    return fmt::format("{}, line {}: {:.100}", path_, node.source().begin.line, key);
  }

  Status take(const std::string& key, const toml::node& node) {
    const std::string place = place_of(key, node);
    const Option* option = find(key);
    if (option == nullptr) return Error{place + " is no setting; " + suggestion_for(key)};
    if (!option->lasting) return Error{place + " can be given only on the command line"};
    if (option->reader.form == Reader::Form::kProperties) {
      if (node.is_table()) return take_properties(*option, "", *node.as_table());
      return Error{fmt::format("{}: put NAME = VALUE lines under [{}]", place, key)};
    }

    std::vector<const toml::node*> values{&node};
    const bool takes_list = option->reader.form == Reader::Form::kList;
    if (takes_list && node.is_array()) {
      values.clear();
      for (const toml::node& element : *node.as_array()) values.push_back(&element);
    }
    given_.push_back({option, {}, place});
    for (const toml::node* value : values) {
      std::optional<std::string> word = word_of(*value);
      if (!word) {
        return Error{fmt::format("{}: give {}, with text in quotes; the only table is [kafka]",
                                 place, takes_list ? "a list of values" : "one value")};
      }
      given_.back().words.push_back(*std::move(word));
    }
    return {};
  }

  // To TOML, sasl.password is the key "password" of a table "sasl".
  Status take_properties(const Option& option, const std::string& stem, const toml::table& table) {
    for (const auto& [key, node] : table) {
      const std::string name = stem + std::string(key.str());
      const std::string place = place_of(name, node);
      if (node.is_table() && name.size() < kLongestProperty) {
        if (Status taken = take_properties(option, name + ".", *node.as_table()); !taken) {
          return taken;
        }
      } else if (find(name) != nullptr) {
        return Error{
            fmt::format("{} is no Kafka property; move it above [{}]", place, option.key())};
      } else if (const std::optional<std::string> word = word_of(node)) {
        given_.push_back({&option, {name + "=" + *word}, place});
      } else {
        return Error{place + ": give one value, with text in quotes"};
      }
    }
    return {};
  }

  std::string suggestion_for(const std::string& key) const {
    Words known;
    for (const Option& option : options_) {
      if (option.lasting) known.push_back(option.key());
    }
    const std::optional<std::string> meant = engine::likely_meant(key, known);
    if (meant) return "did you mean " + *meant + "?";
    return "the keys are the flags of --help, and librdkafka's properties go under [kafka]";
  }

  const std::string& path_;
  std::span<const Option> options_;
  std::vector<Given> given_;
};

}  // namespace

Result<std::vector<Given>> read_config_file(const std::string& path,
                                            std::span<const Option> options) {
  const Result<std::string> text = text_of(path);
  if (!text) return text.error();
  try {
    return ConfigFile(path, options).read(toml::parse(*text));
  } catch (const toml::parse_error& mistake) {
    // The parser's own description quotes the text, which may be a password.
    const toml::source_position at = mistake.source().begin;
    return Error{
        fmt::format("{}, line {}, column {}: this is not TOML; write KEY = VALUE in UTF-8, with "
                    "text in quotes and each key once",
                    path, at.line, at.column)};
  }
}

}  // namespace weir::app
