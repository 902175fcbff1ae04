#pragma once

#include <sstream>

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace weir::engine {

inline int between(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

/// Checks a RapidCheck property, always on the same cases.
template <class Property>
void holds(const Property& property, int cases = 300) {
  rc::detail::TestParams seeded;
  seeded.seed = 1;
  seeded.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), seeded);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace weir::engine
