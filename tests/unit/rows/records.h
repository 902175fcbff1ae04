// Records that own their bytes, and other helps for the tests of rows and decoders.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "operators/cdc/decode/decoder.h"

namespace weir::rows_test {

struct Message {
  std::string topic = "shop.public.orders";
  std::optional<std::string> key{};
  std::optional<std::string> value{};
  std::vector<std::pair<std::string, std::string>> headers{};
};

cdc::Event& decode(cdc::Decoder& decoder, const Message& message);

/// With a decoder of its own.
Change change_of(const Message& message, const DecodeOptions& options = {});

/// The JSON objects, one a line, of a file in tests/data, which may be compressed.
std::vector<Row> read_lines(const std::string& name);
std::vector<Message> read_capture(const std::string& name);

/// Whether `action` throws an E whose message contains `part`.
template <class E = BadRecord, class Action>
::testing::AssertionResult throws(const Action& action, std::string_view part) {
  try {
    (void)action();
  } catch (const E& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "the message was: " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace weir::rows_test
