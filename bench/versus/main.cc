// Measures Weir beside Kafka Streams and a bare librdkafka loop. docs/performance.md has the
// method.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <boost/json.hpp>
#include <fmt/core.h>

#include "bench/versus/meeting.h"

namespace weir::bench {
namespace {

void add_rules(CLI::App& flags, Rules& rules) {
  flags.add_option("--brokers", rules.brokers, "A broker to fill with topics")->required();
  flags.add_option("--scratch", rules.terms.scratch, "A directory for state")->required();
  flags.add_flag("--quick", rules.quick, "One round, on a smaller input");
  flags.add_option("--records", rules.records, "The size of the input")->check(CLI::PositiveNumber);
  flags.add_option("--rounds", rules.rounds, "How often to run each contender")
      ->check(CLI::PositiveNumber);
  flags.add_option("--only", rules.only, "Run one contender alone")
      ->check(CLI::IsMember({"weir", "kafka_streams", "bare_librdkafka"}));
  flags.add_option("--threads", rules.terms.threads)->check(CLI::PositiveNumber);
  flags.add_option("--partitions", rules.partitions)->check(CLI::PositiveNumber);
  flags.add_option("--heap", rules.heap_mib, "Kafka Streams' heap, in MiB");
  flags.add_option("--transactional-stores", rules.transactional_stores,
                   "Whether Kafka Streams has them");
}

std::vector<std::string> names_of(const std::vector<Match>& matches) {
  std::vector<std::string> names(matches.size());
  std::ranges::transform(matches, names.begin(), &Match::name);
  return names;
}

int versus(int argc, const char* const* argv) {
  std::vector<Match> all = matches();
  std::vector<std::string> chosen = names_of(all);
  for (const Match& match : matches()) {
    if (match.jobs.size() == 1) continue;
    for (const Job& job : match.jobs) all.push_back({job.name, match.target, {job}});
  }
  std::vector<std::string> names = names_of(all);
  names.emplace_back("scaling");

  Rules rules;
  bool as_json = false;
  bool calibrating = false;
  CLI::App flags{"Weir beside its peers. bench/run builds this and gives it a broker."};
  add_rules(flags, rules);
  flags.add_option("workload", chosen)->check(CLI::IsMember(names));
  flags.add_flag("--json", as_json, "Print one JSON object, and the tables on standard error");
  flags.add_flag("--calibrate", calibrating, "Look for Kafka Streams' best settings instead");
  CLI11_PARSE(flags, argc, argv);
  if (rules.quick && flags.count("--rounds") == 0) rules.rounds = 1;

  Report report(as_json ? stderr : stdout);
  boost::json::object figures;
  for (const std::string& name : chosen) {
    const auto match = std::ranges::find(all, name, &Match::name);
    figures[name] = match == all.end() ? scale(rules, report)
                                       : (calibrating ? calibrate : compare)(*match, rules, report);
  }
  if (as_json) fmt::print("{}\n", boost::json::serialize(figures));
  return 0;
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  try {
    return weir::bench::versus(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
