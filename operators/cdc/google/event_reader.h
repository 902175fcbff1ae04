#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>

#include <weir/record.h>

#include "operators/cdc/decode/avro_schema.h"
#include "operators/cdc/decode/json_format.h"

namespace weir::cdc {

/// The most that an event's cells may take.
inline constexpr std::size_t kMaxEventBytes = std::size_t{64} << 20U;

/// Reads a value that is a JSON object, or an Avro record with its schema in kAvroSchemaHeader. One
/// thread at a time.
class EventReader {
 public:
  /// The result lasts until the next call. Throws BadRecord.
  Document read(Bytes value, Headers headers);

 private:
  JsonReader json_;
  std::map<std::string, AvroSchema, std::less<>> schemas_;  // By their text.
  std::string cells_;
};

}  // namespace weir::cdc
