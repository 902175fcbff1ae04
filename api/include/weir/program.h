// A ready-made main(): flags, signals, captures and exit codes around a topology.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include <weir/config.h>
#include <weir/graph.h>
#include <weir/record.h>
#include <weir/result.h>

namespace weir {

/// The words that a flag may be given, and what each does. `one_of` makes it.
struct Choices {
  std::map<std::string, std::function<void()>> by_word{};
  std::string initial{};  ///< The word for the target's value before any is given.
};

/// For a flag that picks one of a few values:
///
///     {"--order", weir::one_of(&order, {{"commit", Order::kStrict}, {"any", Order::kAny}})}
template <class T>
Choices one_of(T* target, const std::map<std::string, std::type_identity_t<T>>& values) {
  Choices choices;
  for (const auto& choice : values) {
    choices.by_word[choice.first] = [target, value = choice.second] { *target = value; };
    if (choice.second == *target) choices.initial = choice.first;
  }
  return choices;
}

/// A flag of the program's own. Like Weir's, it may also be given in the environment or the
/// configuration file. It is set before the topology is asked for.
struct Flag {
  std::string name;  ///< With its dashes, as in "--naive".
  std::variant<bool*, std::int64_t*, std::string*, std::vector<std::string>*, Choices> target;
  std::string help{};
};

/// What `run` makes a command of. The targets of its flags must outlive that call.
struct Program {
  /// Is given the topics that the capture or the cluster has.
  std::function<Result<Topology>(std::span<const TopicInfo> topics)> topology{};

  std::string name{};  ///< For messages, and the default app_id. If empty, the executable's.
  std::string description{};
  std::vector<Flag> flags{};
  Config defaults{};

  /// With --capture or --dry-run, is shown each committed output record, in each partition's order.
  /// If empty, they go to standard output in the capture format.
  std::function<void(const Origin&, const RawRecord&)> print{};
  /// Makes --brokers imply --dry-run, for a tool that only looks.
  bool read_only = false;
};

/// Runs the program on `--brokers` until SIGTERM or SIGINT, or on a `--capture` until it ends. If
/// the first argument is `describe`, `plan`, `doctor` or `reset`, it does that instead.
/// Returns main's exit code: 0, 1 for a failure, or 2 for bad flags.
int run(int argc, const char* const* argv, const Program& program);

/// The same for a program with no settings of its own.
int run(int argc, const char* const* argv, const Result<Topology>& topology);

}  // namespace weir
