// A MySQL database, as read from the events of Google Datastream. See docs/google.md.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include <weir/builder.h>
#include <weir/change.h>
#include <weir/decode_options.h>
#include <weir/stream.h>

namespace weir {

/// A value type.
struct DatastreamOptions {
  /// One event a record, in JSON or as `weir load` writes Avro.
  std::string topic{};
  /// Where `weir load --backfill-topic` writes. It is read only while `topic` has nothing waiting.
  std::string backfill_topic{};
  /// By "database.table". JSON events have no types, so declare their decimals and times.
  std::map<std::string, TableOptions, std::less<>> tables{};
  /// As DecodeOptions::epoch.
  std::uint32_t epoch = 0;
};

/// Each event as it arrives, keyed by its row's key if it has one: in any order, and perhaps
/// repeated. Give them to latest_per_key. Datastream marks no transactions, so its tables cannot be
/// consistent ones, and it sends no before-images.
Stream<Row, Change> datastream_changes(Builder& builder, const DatastreamOptions& options,
                                       Where at = Where::current());

}  // namespace weir
