// The frame of a command that goes to Kafka: its flags, its connection and its exit code.
#pragma once

#include <string>
#include <utility>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <weir/detail/function_ref.h>

#include "engine/log/log.h"

namespace weir::tools {

inline log::Failure refusal(std::string message) {
  return {log::Fault::kPermanent, std::move(message)};
}

/// Adds --brokers and -X to `app`, parses, and calls `act`. Returns main's exit code.
int run_on_kafka(CLI::App& app, int argc, const char* const* argv,
                 detail::FunctionRef<log::Outcome<>(log::Log&)> act);

}  // namespace weir::tools
