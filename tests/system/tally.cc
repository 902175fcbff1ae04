// The system tests' program with keyed, parallel stages: it merges two topics, moves each record to
// the task of its value, and counts the values.

#include <cstdint>
#include <string>

#include <weir/builder.h>
#include <weir/program.h>
#include <weir/table.h>

int main(int argc, char** argv) {
  std::string prefix;
  const auto topology = [&](std::span<const weir::TopicInfo> /*topics*/) {
    using Words = weir::Topic<std::string, std::string>;
    const std::string left = prefix + ".left";
    const std::string right = prefix + ".right";
    const std::string counts = prefix + ".counts";
    weir::Builder builder;
    builder.stream(Words{left})
        .merge(builder.stream(Words{right}))
        .key_by("by-word", [](const std::string& word) { return word; })
        .count({"counts"})
        .map([](const std::int64_t& count) { return std::to_string(count); })
        .to(Words{counts});
    return builder.build();
  };
  return weir::run(
      argc, argv, {.topology = topology, .flags = {{"--prefix", &prefix, "Starts topics' names"}}});
}
