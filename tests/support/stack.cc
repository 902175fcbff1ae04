#include "tests/support/stack.h"

#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace weir::live {

std::string setting(const char* name) {
  if (const char* value = std::getenv(name)) return value;
  throw std::runtime_error(fmt::format(
      "{} is not set; use scripts/test, or `scripts/stack up` and `scripts/stack env`", name));
}

std::string unique_name(std::string_view stem) {
  return fmt::format("{}_{:08x}", stem, std::random_device()());
}

void stack(const Command& arguments) {
  Command command{setting("WEIR_STACK_SCRIPT")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  Child script(command);
  if (script.wait() != 0) throw std::runtime_error(script.errors());
}

Connector::Connector(std::string name, Dbms dbms, const Command& overrides)
    : name_(std::move(name)) {
  Command arguments{"connector", "add", name_, dbms == Dbms::kPostgres ? "postgres" : "mysql"};
  arguments.insert(arguments.end(), overrides.begin(), overrides.end());
  stack(arguments);
}

bool Connector::has_stored_streaming_offset() const {
  Child curl({"/usr/bin/env", "curl", "-fsS", "--noproxy", "*",
              fmt::format("{}/connectors/{}/offsets", setting("WEIR_TEST_CONNECT"), name_)});
  if (curl.wait() != 0) throw std::runtime_error(curl.errors());
  const std::string offsets = curl.output();
  return offsets.find("\"offset\"") != std::string::npos &&
         offsets.find("snapshot") == std::string::npos;
}

Connector::~Connector() {
  try {
    stack({"up", "connect"});  // A test that failed may have left it down.
    stack({"connector", "remove", name_});
  } catch (const std::exception& error) {
    fmt::print(stderr, "connector {} is left behind: {}\n", name_, error.what());
  }
}

}  // namespace weir::live
