#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include <weir/builder.h>
#include <weir/testing/driver.h>

namespace weir::test {

using Strings = std::vector<std::string>;
using Text = Record<std::string, std::string>;

constexpr Topic<std::string, std::string> kIn{"in"};
constexpr Topic<std::string, std::string> kOther{"other"};
constexpr Topic<std::string, std::string> kOut{"out"};

inline Timestamp at(std::int64_t ms) { return Timestamp{Duration{ms}}; }

/// What has been committed to a topic, as "key=value" with "-" for null.
inline Strings pairs(TestDriver& driver, Topic<std::string, std::string> topic = kOut) {
  Strings lines;
  for (const auto& record : driver.read(topic)) {
    lines.push_back(record.key.value_or("-") + "=" + record.value.value_or("-"));
  }
  return lines;
}

inline Strings values(TestDriver& driver) {
  Strings lines;
  for (const auto& record : driver.read(kOut)) lines.push_back(record.value.value_or("-"));
  return lines;
}

inline testing::AssertionResult mentions(const std::string& text,
                                         std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "no \"" << part << "\" in: " << text;
    }
  }
  return testing::AssertionSuccess();
}

template <class T, class E>
testing::AssertionResult fails_with(const Result<T, E>& result,
                                    std::initializer_list<std::string_view> parts) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  return mentions(result.error().message, parts);
}

template <class T, class E>
testing::AssertionResult succeeds(const Result<T, E>& result) {
  if (result) return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.error().message;
}

}  // namespace weir::test
