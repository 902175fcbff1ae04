// What the scenarios of tables share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weir/table.h>
#include <weir/versioned_store.h>

#include "tests/oracle/streams/scenario.h"

namespace weir::streams {

using TextStream = Stream<std::string, std::string>;
using TextTable = Table<std::string, std::string>;

inline VersionedStore<std::string, std::string> versioned(std::string_view name,
                                                          std::int64_t history) {
  return {name, Duration(history)};
}

/// A value's letter. Those with a "c" have none.
inline std::optional<std::string> foreign_key(const std::string& value) {
  if (value.starts_with('c')) return std::nullopt;
  return value.substr(0, 1);
}

/// Several results share the one output, so each has a tag before its keys.
inline void show_tagged(const std::string& tag, const TextStream& results) {
  results
      .with_key([tag](const Record<std::string, std::string>& record) {
        return tag + ":" + (record.key != nullptr ? *record.key : "null");
      })
      .to(kOut);
}

inline void show_tagged(const std::string& tag, const TextTable& results) {
  show_tagged(tag, results.to_stream());
}

inline void expect_same_always(const Scenario& scenario) {
  expect_same_as_kafka_streams(scenario);
  expect_same_despite_crashes(scenario);
}

inline void expect_same_with_versions(Scenario scenario) {
  scenario.versioned = true;
  expect_same_always(scenario);
}

}  // namespace weir::streams
