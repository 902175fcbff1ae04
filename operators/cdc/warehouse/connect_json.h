// Rows as Kafka Connect's JsonConverter reads them with schemas on.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <weir/row.h>

namespace weir::warehouse {

inline constexpr std::string_view kKeyColumn = "_key";

/// One thread at a time. What it returns lasts until the next call of the same method.
class ConnectJson {
 public:
  /// With a `family`, the columns are inside a struct of that name.
  explicit ConnectJson(std::string family = {}) : family_(std::move(family)) {}

  Bytes key(std::string_view text);
  /// The columns of `row` and then those of `added`. Throws BadRecord if the two share a name, or
  /// if Connect has no form for a value.
  Bytes value(Cells row, Cells added);

 private:
  void describe(Cells row, Cells added);
  void put(const Cell& cell);

  std::string family_;
  std::string shape_;      ///< The names, types and scales of the row at hand.
  std::string described_;  ///< Those that `schema_` is of.
  std::string schema_;
  std::string payload_;
  std::string key_;
  std::string value_;
};

}  // namespace weir::warehouse
