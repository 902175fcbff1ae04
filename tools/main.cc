#include <array>
#include <cstdio>
#include <span>
#include <string_view>

#include <fmt/core.h>

#include "tools/commands.h"

namespace {

struct Command {
  std::string_view name;
  int (*run)(int argc, const char* const* argv);
  std::string_view summary;
};

constexpr std::array kCommands = {
    Command{"assemble", weir::tools::assemble, "Print each database transaction whole, as JSON"},
    Command{"dead-letters", weir::tools::dead_letters, "List, replay or discard failed records"},
    Command{"load", weir::tools::load, "Write a directory's files to a topic, exactly once"},
    Command{"outbox", weir::tools::outbox, "Print the records that routing an outbox gives"},
    Command{"query", weir::tools::query_stores, "Read the stores of a running application"},
    Command{"reconcile", weir::tools::reconcile, "Compare a store with the database it follows"},
    Command{"set-aside", weir::tools::set_aside, "List, retry or discard incomplete transactions"},
    Command{"status", weir::tools::show_status, "Show what a running instance is doing"},
};

void print_usage(std::FILE* to) {
  fmt::print(to, "Usage: weir COMMAND [OPTIONS]\n\n");
  for (const Command& command : kCommands) {
    fmt::print(to, "  {:<14}{}\n", command.name, command.summary);
  }
  fmt::print(to, "\n`weir COMMAND --help` lists a command's options.\n");
}

}  // namespace

int main(int argc, char** argv) {
  const std::span<const char* const> words(argv, static_cast<std::size_t>(argc));
  const std::string_view asked = words.size() > 1 ? words[1] : "";
  for (const Command& command : kCommands) {
    if (command.name == asked) return command.run(argc - 1, words.subspan(1).data());
  }
  if (asked == "--help" || asked == "-h" || asked == "help") {
    print_usage(stdout);
    return 0;
  }
  if (!asked.empty()) fmt::print(stderr, "weir: there is no command '{}'\n\n", asked);
  print_usage(stderr);
  return 2;
}
