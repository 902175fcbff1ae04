// Keys and values in Avro, framed as Confluent's serializers frame them.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/decode_options.h>

#include "operators/cdc/decode/avro_schema.h"
#include "operators/cdc/decode/registry.h"

namespace weir::cdc {

/// Finds the schema that a record names. One thread at a time.
class AvroFormat {
 public:
  explicit AvroFormat(RegistryOptions options) : options_(std::move(options)) {}

  /// A frame begins with byte 0 and a number, or byte 1 and a GUID. No JSON does.
  static bool is_framed(Bytes bytes) { return bytes.starts_with('\0') || bytes.starts_with('\1'); }

  /// The schema named by `header`, or else by the frame, which is then taken off `body`. Throws
  /// BadRecord, TryAgain and Fatal.
  std::shared_ptr<const AvroSchema> take_schema(NullableBytes header, Bytes& body);

 private:
  struct Fetched {
    std::vector<std::string> paths;
    std::vector<std::string> texts;  // Each after those that it refers to.
  };

  static void fetch(Registry& registry, const std::string& path, Fetched& fetched);

  RegistryOptions options_;
  std::optional<Registry> registry_;
  std::map<std::string, std::shared_ptr<const AvroSchema>, std::less<>> known_;  // By frame.
  std::size_t known_bytes_ = 0;
};

}  // namespace weir::cdc
