#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include <weir/result.h>

namespace weir::test {

inline testing::AssertionResult mentions(const std::string& text,
                                         std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "no \"" << part << "\" in: " << text;
    }
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  return mentions(text, {std::string_view(part)});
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
