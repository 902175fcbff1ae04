// What the fraud rule must say of a capture, by the database's own answers after each commit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "examples/fraud/fraud.h"
#include "tests/oracle/recorded.h"

namespace weir::test {

struct ShopState {
  std::string transaction;  ///< Empty for the snapshot, and on MySQL without GTIDs.
  std::set<std::int64_t> mismatched{};
  std::map<std::string, Decimal> revenue{};
};

/// After the snapshot, and after each transaction that changed a table that the rule reads.
inline std::vector<ShopState> shop_states(const std::string& capture,
                                          const fraud::Settings& settings) {
  std::vector<ShopState> states;
  for (const Row& line : recorded(capture + ".truth")) {
    const auto changed = [&](const std::string& table) {
      return line["events"].cells()[table].has_value();
    };
    if (!states.empty() && std::ranges::none_of(settings.source().tables, changed)) continue;
    ShopState state{line.get<std::optional<std::string>>("id").value_or("")};
    for (const Cell& id : line["mismatched_orders"].cells()) {
      state.mismatched.insert(id.as<std::int64_t>());
    }
    for (const Cell& sum : line["revenue_by_region"].cells()) {
      state.revenue.emplace(sum.name(), sum.to_string());
    }
    states.push_back(std::move(state));
  }
  return states;
}

/// By order, its alerts as JSON, oldest first.
using Alerts = std::map<std::int64_t, Strings>;

inline Alerts alerts_owed(const std::vector<ShopState>& states) {
  Alerts owed;
  std::set<std::int64_t> before;
  for (const auto& [transaction, mismatched, revenue] : states) {
    std::vector<std::int64_t> turned;
    std::ranges::set_symmetric_difference(before, mismatched, std::back_inserter(turned));
    for (const std::int64_t order : turned) {
      owed[order].push_back(fraud::alert(transaction, order, mismatched.contains(order)).to_json());
    }
    before = mismatched;
  }
  return owed;
}

inline Alerts by_order(const std::vector<Row>& lines) {
  Alerts alerts;
  for (const Row& line : lines) {
    alerts[line.get<std::int64_t>("order_id")].push_back(line.to_json());
  }
  return alerts;
}

}  // namespace weir::test
