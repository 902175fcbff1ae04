#include "tests/oracle/streams/scenario.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <random>
#include <sstream>

#include <gtest/gtest.h>

#include <weir/testing/driver.h>

#include "tests/support/child.h"

namespace weir::streams {
namespace {

using Text = std::optional<std::string>;

struct Line {
  std::string topic;
  Text key;
  Text value;
  std::int64_t time = 0;

  friend auto operator<=>(const Line&, const Line&) = default;
};

std::ostream& operator<<(std::ostream& out, const Line& line) {
  return out << line.topic << '\t' << line.key.value_or("~") << '\t' << line.value.value_or("~")
             << '\t' << line.time;
}

using Lines = std::vector<Line>;
/// What each input record caused.
using Effects = std::vector<Lines>;

struct Case {
  Numbers numbers;
  Lines records;
};

std::ostream& operator<<(std::ostream& out, const Case& input) {
  out << "case";
  for (const std::int64_t number : input.numbers) out << '\t' << number;
  for (const Line& record : input.records) out << '\n' << record;
  return out << '\n';
}

Case make_case(const Scenario& scenario, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto up_to = [&](std::int64_t most) {
    return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(most + 1));
  };
  const auto letter = [&] {
    return std::string(1, static_cast<char>('a' + up_to(scenario.keys - 1)));
  };

  Case input;
  for (const auto& [least, most] : scenario.numbers)
    input.numbers.push_back(least + up_to(most - least));
  std::int64_t clock = seed % 2 == 0 ? 0 : 1000;  // Windows are special near the epoch.
  for (int number = 0; number < scenario.records; ++number) {
    clock += up_to(up_to(19) == 0 ? 10 * scenario.longest_step : scenario.longest_step);
    Line& record = input.records.emplace_back();
    record.topic = scenario.topics[random() % scenario.topics.size()].name;
    if (up_to(11) != 0) record.key = letter();
    if (up_to(7) != 0) record.value = letter() + std::to_string(number);
    record.time =
        std::max<std::int64_t>(0, clock - (up_to(2) == 0 ? up_to(scenario.most_disorder) : 0));
    const auto is_its_twin = [&](const Line& other) {
      return other.value && other.key == record.key && other.time == record.time;
    };
    while (scenario.versioned && !record.value && std::ranges::any_of(input.records, is_its_twin)) {
      ++record.time;
    }
  }
  return input;
}

Effects ask_kafka_streams(const Scenario& scenario, const std::vector<Case>& cases) {
  const live::ScratchDir scratch;
  const std::string path = scratch.path() + "/inputs";
  {
    std::ofstream file(path);
    for (const Case& input : cases) file << input;
  }
  live::Child java({WEIR_STREAMS_ORACLE, scenario.java, path});
  if (java.wait(std::chrono::minutes(9)) != 0) throw std::runtime_error(java.errors());

  Effects effects;
  std::istringstream lines(java.output());
  const auto field = [&](char end) {
    std::string text;
    std::getline(lines, text, end);
    return text == "~" ? Text() : Text(text);
  };
  for (std::string word; lines >> word && lines.get();) {
    if (word == "after") {
      effects.emplace_back();
    } else {
      effects.back().push_back({word, field('\t'), field('\t'), std::stoll(field('\n').value())});
    }
  }
  return effects;
}

// One record at a time, as Kafka Streams' driver does, so that only the input decides the order.
Effects ask_weir(const Scenario& scenario, const Case& input, const DriverOptions& options) {
  Builder builder;
  scenario.build(builder, input.numbers);
  TestDriver driver(builder.build(), options);
  Effects effects;
  for (const Line& record : input.records) {
    driver.write(Topic<std::string, std::string>{record.topic}, record.key, record.value,
                 Timestamp(Duration(record.time)));
    if (options.steps_between_crashes != 0 && effects.size() % 23 == 22)
      driver.lose_disk_and_restart();
    Lines& caused = effects.emplace_back();
    for (const auto& written : driver.read(kOut)) {
      caused.push_back(
          {"out", written.key, written.value, written.time.time_since_epoch().count()});
    }
  }
  return effects;
}

Lines sorted(const Effects& effects) {
  Lines all;
  for (const Lines& caused : effects) all.insert(all.end(), caused.begin(), caused.end());
  std::ranges::sort(all);
  return all;
}

std::map<Text, std::string> final_table(const Effects& effects) {
  std::map<Text, std::string> table;
  for (const Lines& caused : effects) {
    for (const Line& line : caused) {
      table.erase(line.key);
      if (line.value) table[line.key] = *line.value;
    }
  }
  return table;
}

testing::AssertionResult agree(const Case& input, const Effects& theirs, const Effects& ours) {
  if (theirs == ours) return testing::AssertionSuccess();
  std::ostringstream story;
  story << Case{input.numbers, {}};
  for (std::size_t index = 0; index == 0 || theirs[index - 1] == ours[index - 1]; ++index) {
    story << input.records[index] << '\n';
    const bool same = theirs[index] == ours[index];
    for (const Line& line : theirs[index])
      story << (same ? "    both  " : "    Kafka Streams  ") << line << '\n';
    if (same) continue;
    for (const Line& line : ours[index]) story << "    Weir  " << line << '\n';
  }
  return testing::AssertionFailure() << "they differ after the last of these records:\n"
                                     << story.str();
}

std::uint64_t cases_wanted(std::uint64_t usually) {
  const char* wanted = std::getenv("WEIR_CASES");
  return wanted == nullptr ? usually : std::stoull(wanted);
}

// Each task has its own stream time, so only a late record of every key closes all the windows.
// What those records cause at their own time is left out.
Effects run_to_the_end(const Scenario& scenario, Case input, const DriverOptions& options) {
  if (scenario.final_table) return ask_weir(scenario, input, options);
  constexpr std::int64_t kMuchLater = 1'000'000;
  for (const auto& topic : scenario.topics) {
    for (char key = 'a'; key < 'a' + scenario.keys; ++key) {
      input.records.push_back(
          {std::string(topic.name), std::string(1, key), std::string{key, '$'}, kMuchLater});
    }
  }
  Effects effects = ask_weir(scenario, input, options);
  for (Lines& caused : effects)
    std::erase_if(caused, [](const Line& line) { return line.time > kMuchLater / 2; });
  return effects;
}

}  // namespace

void expect_same_as_kafka_streams(const Scenario& scenario) {
  std::vector<Case> cases(cases_wanted(200));
  for (std::size_t seed = 0; seed < cases.size(); ++seed) cases[seed] = make_case(scenario, seed);
  const Effects answers = ask_kafka_streams(scenario, cases);
  ASSERT_EQ(answers.size(), cases.size() * static_cast<std::size_t>(scenario.records));
  ASSERT_GT(sorted(answers).size(), cases.size())
      << "the scenario writes too little to show anything";

  auto next = answers.begin();
  for (const Case& input : cases) {
    const Effects theirs(next, next + scenario.records);
    next += scenario.records;
    const Effects ours = ask_weir(scenario, input, {.partitions = 1});
    if (scenario.final_table) {
      ASSERT_EQ(final_table(ours), final_table(theirs)) << input;
    } else {
      ASSERT_TRUE(agree(input, theirs, ours));
    }
  }
}

void expect_same_despite_crashes(const Scenario& scenario) {
  Scenario in_order = scenario;
  in_order.most_disorder = 0;
  const auto expect_same = [&](const Case& input, const Effects& calm, const Effects& crashed) {
    if (scenario.final_table) {
      ASSERT_EQ(final_table(crashed), final_table(calm)) << input;
    } else {
      ASSERT_EQ(sorted(crashed), sorted(calm)) << input;
    }
  };

  for (std::uint64_t seed = 0; seed < cases_wanted(10) && !testing::Test::HasFailure(); ++seed) {
    const DriverOptions crashing{.steps_between_crashes = 20 + static_cast<std::int32_t>(seed)};
    const Case any = make_case(scenario, seed);
    expect_same(any, ask_weir(scenario, any, {}), ask_weir(scenario, any, crashing));

    const Case orderly = make_case(in_order, seed);
    expect_same(orderly, run_to_the_end(scenario, orderly, {.partitions = 1}),
                run_to_the_end(scenario, orderly, crashing));
  }
}

}  // namespace weir::streams
