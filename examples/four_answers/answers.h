// One question, "what does each order come to?", and four ways to keep half a transaction out of
// the answer. See docs/partial-state.md.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <weir/graph.h>
#include <weir/result.h>
#include <weir/types.h>

namespace four_answers {

enum class Answer : std::uint8_t { kGrace, kTransactions, kCut, kOutbox };

struct Settings {
  Answer answer = Answer::kCut;
  std::string prefix = "shop";
  /// Gets {"order_id":31,"total":"1345.03"}, under the key "31".
  std::string output = "order-totals";
  weir::Duration grace = std::chrono::seconds(1);
};

weir::Result<weir::Topology> topology(const Settings& settings);

}  // namespace four_answers
