#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/cell.h>

namespace weir::cdc {

/// Knows every form that Debezium gives to its stand-in for an unchanged TOAST value.
class Placeholder {
 public:
  /// `setting` is the connector's `unavailable.value.placeholder`: text, or "hex:" and bytes.
  explicit Placeholder(std::string_view setting);

  /// `raw` is a column as it arrived, before conversion.
  bool matches(const Cell& raw) const;

 private:
  bool matches_scalar(const Cell& raw) const;

  std::vector<std::string> scalars_;  // The first is the placeholder itself.
  std::string byte_values_;           // The cells of an array with one integer for each byte.
};

}  // namespace weir::cdc
