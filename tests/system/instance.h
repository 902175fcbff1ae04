// One process of an application under test.
#pragma once

#include <chrono>
#include <csignal>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gtest/gtest.h>

#include "tests/support/child.h"
#include "tests/support/stack.h"

namespace weir::live {

inline constexpr std::chrono::milliseconds kSessionTimeout{4000};

/// If the test fails, what the process logged is shown.
class Instance : public Child {
 public:
  /// `name` is both the application's id and its topics' prefix.
  Instance(const char* program, const std::string& name, const ScratchDir& state,
           const Command& flags = {})
      : Instance(with(
            {program, "--brokers", brokers(), "--prefix", name, "--app-id", name, "--state-dir",
             state.path(), "--session-timeout-ms", std::to_string(kSessionTimeout.count())},
            flags)) {}

  explicit Instance(const Command& command) : Child(command), program_(command.front()) {}

  ~Instance() {
    if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
      ADD_FAILURE() << "the log of " << program_ << ":\n" << errors();
    }
  }

  /// How many tasks it last said that it has. None until it has joined its group.
  std::optional<int> tasks() const {
    constexpr std::string_view kPhrase = "gives this instance ";
    const std::string log = errors();
    const std::size_t at = log.rfind(kPhrase);
    if (at == std::string::npos) return std::nullopt;
    return std::stoi(log.substr(at + kPhrase.size()));
  }

  /// Sends SIGTERM, and returns the exit code.
  int terminate() {
    signal(SIGTERM);
    return wait();
  }

 private:
  static Command with(Command command, const Command& flags) {
    command.insert(command.end(), flags.begin(), flags.end());
    return command;
  }

  std::string program_;
};

}  // namespace weir::live
