#include "tests/chaos/checker.h"

#include <algorithm>
#include <map>
#include <utility>

namespace weir::chaos {
namespace {

using Identity = std::pair<std::string, std::string>;

Identity identity_of(const live::Message& message) {
  const std::string value = message.value.value_or("");
  return {message.key, value.substr(0, value.find(','))};
}

}  // namespace

Findings compare(const std::vector<live::Message>& expected,
                 const std::vector<live::Message>& found) {
  Findings findings;
  const auto note = [&](std::int64_t& count, const std::string& what, const live::Message& record) {
    ++count;
    if (findings.clean()) {
      findings.first = what + ": key " + record.key + ", value " + record.value.value_or("null");
    }
  };

  std::map<Identity, std::size_t> places;
  for (std::size_t place = 0; place < expected.size(); ++place) {
    places.emplace(identity_of(expected[place]), place);
  }
  std::vector<bool> seen(expected.size());
  std::map<std::string, std::size_t> furthest;
  for (const live::Message& record : found) {
    const auto known = places.find(identity_of(record));
    if (known == places.end()) {
      note(findings.torn, "never true", record);
      continue;
    }
    const std::size_t place = known->second;
    if (seen[place]) {
      note(findings.repeated, "repeated", record);
    } else if (record.value != expected[place].value) {
      note(findings.torn, "should be " + expected[place].value.value_or("null"), record);
    } else if (place < furthest[record.key]) {
      note(findings.reordered, "out of order", record);
    }
    seen[place] = true;
    furthest[record.key] = std::max(furthest[record.key], place);
  }
  for (std::size_t place = 0; place < expected.size(); ++place) {
    if (!seen[place]) note(findings.lost, "lost", expected[place]);
  }
  return findings;
}

}  // namespace weir::chaos
