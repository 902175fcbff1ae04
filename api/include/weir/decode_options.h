// What the decoders need to be told, because a record does not say it. All are value types.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <weir/types.h>

namespace weir {

struct TableOptions {
  /// Declares that this PostgreSQL table is REPLICA IDENTITY FULL. Otherwise `before` keeps only
  /// the key, because the other columns arrive as fillers that look like data.
  bool replica_identity_full = false;
  /// The types of columns whose records do not give them: {{"total", "decimal(2)"},
  /// {"placed", "datetime(us)"}}. docs/rows.md lists the names.
  std::map<std::string, std::string, std::less<>> column_types{};
  /// The columns to take as the key, in place of the record's own.
  std::vector<std::string> key_columns{};
};

/// A schema registry with Confluent's REST interface, for topics in Avro.
struct RegistryOptions {
  std::string url{};
  /// For basic authentication. No message ever shows them.
  std::string user{};
  std::string password{};
  /// The authorities to trust, in PEM, in place of the system's.
  std::string ca_file{};
  /// A client certificate and its key, in PEM.
  std::string certificate_file{};
  std::string key_file{};
  /// For one attempt, during which the worker waits. Attempts go on until one is answered.
  Duration timeout = std::chrono::seconds(2);
};

/// Whether JSON comes wrapped as {"schema":…,"payload":…}: the converter's `schemas.enable`.
enum class JsonSchemas : std::uint8_t { kDetect, kEnabled, kDisabled };

struct DecodeOptions {
  /// By the name that Change::table has.
  std::map<std::string, TableOptions, std::less<>> tables{};
  /// Detection errs only on a row or key whose only columns are `schema` and `payload`.
  JsonSchemas key_schemas = JsonSchemas::kDetect;
  JsonSchemas value_schemas = JsonSchemas::kDetect;
  /// Values are bare rows, as Debezium's ExtractNewRecordState leaves them.
  bool flattened = false;
  /// That transform's `add.fields.prefix` and `add.headers.prefix`.
  std::string flattened_prefix = "__";
  /// The connector's `unavailable.value.placeholder`.
  std::string unavailable_value_placeholder = "__debezium_unavailable_value";
  /// Goes into every Position. Raise it when the database's positions start afresh.
  std::uint32_t epoch = 0;
  /// A larger key or value is a bad record.
  std::size_t max_record_bytes = std::size_t{16} << 20U;
  RegistryOptions registry{};
};

}  // namespace weir
