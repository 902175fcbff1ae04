#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include <weir/builder.h>
#include <weir/testing/driver.h>

#include "tests/support/assertions.h"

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

}  // namespace weir::test
