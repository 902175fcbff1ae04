#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <weir/table.h>
#include <weir/versioned_store.h>

#include "tests/unit/api/changelog.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {

using Rows = std::map<std::string, std::string>;
using RowStore = KeyValueStore<std::string, std::string>;
using History = VersionedStore<std::string, std::string>;

constexpr Topic<std::string, std::string> kDeadLetters{"weir.test.dead-letters"};

inline void apply(Rows& rows, const std::string& key, const std::optional<std::string>& value) {
  rows.erase(key);
  if (value) rows[key] = *value;
}

/// Brings `rows` up to date with what has been written to kOut.
inline const Rows& catch_up(Rows& rows, TestDriver& driver) {
  for (const auto& record : driver.read(kOut)) apply(rows, *record.key, record.value);
  return rows;
}

inline std::string or_dash(const std::string& left, const std::string* right) {
  if (left == "bad") throw BadRecord("no");
  return left + "/" + (right != nullptr ? *right : "-");
}

inline std::string both(const std::string& left, const std::string& right) {
  return or_dash(left, &right);
}

/// A row refers to the key that its value has before any dot. "none" refers to nothing.
inline std::optional<std::string> referent(const std::string& value) {
  if (value.starts_with("none")) return std::nullopt;
  return value.substr(0, value.find('.'));
}

}  // namespace weir::test
