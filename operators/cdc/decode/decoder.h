// From Debezium's records, in JSON or Avro, to what they mean.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/change.h>
#include <weir/decode_options.h>
#include <weir/record.h>
#include <weir/result.h>

#include "operators/cdc/rows/place.h"

namespace weir::cdc {

enum class EventKind : std::uint8_t {
  kChange,
  kBegin,
  kEnd,
  kTombstone,
  kHeartbeat,
  kSchemaChange
};

struct TableCount {
  std::string table;  ///< As Change::table. Logical messages are counted under the empty name.
  std::int64_t count = 0;
};

/// A BEGIN or an END.
struct Marker {
  std::string id;  ///< As TransactionRef::id: on PostgreSQL, the xid alone.
  /// PostgreSQL 2.0 and later. BEGIN has the transaction's first LSN, and END that of its commit.
  std::optional<std::uint64_t> lsn;
  Timestamp time{};  ///< Of the commit. The epoch if the connector is too old to say.
  std::int64_t count = 0;
  std::vector<TableCount> tables;
};

struct SchemaChange {
  std::string database;
  std::string ddl;
  std::vector<std::string> tables;  ///< As Change::table.
};

/// What one record meant. Members that `kind` does not call for hold stale values.
struct Event {
  EventKind kind = EventKind::kTombstone;
  /// Of a change. A schema change sets its position, source time, snapshot mark and run id.
  Change change;
  /// The inside of `change.position`.
  Place place;
  Marker marker;
  SchemaChange schema_change;
  /// Of a heartbeat, by the connector's clock.
  Timestamp heartbeat_time{};
};

/// Says what is wrong with `options`, if anything is.
Status validate(const DecodeOptions& options);

/// It keeps schemas and buffers between calls, so each task has its own, on one thread at a time.
class Decoder {
 public:
  /// Throws Fatal if `options` are not valid.
  explicit Decoder(DecodeOptions options = {});
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  /// The event lasts until the next call, and the caller may change it or move from it. The kind of
  /// a record is told by its shape; `topic` only names the table where the record does not.
  /// Throws BadRecord; TryAgain while the registry is down; Fatal if the registry is set up
  /// wrongly.
  Event& decode(std::string_view topic, const RawRecord& record);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::cdc
