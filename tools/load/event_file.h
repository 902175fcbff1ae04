#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <boost/crc.hpp>

#include "operators/cdc/google/datastream.h"
#include "operators/cdc/google/event_reader.h"
#include "tools/load/record_file.h"

namespace weir::tools {

/// The first so many records of a file, by their count and their checksum.
struct Extent {
  std::int64_t records = 0;
  std::uint64_t digest = 0;

  friend auto operator<=>(const Extent&, const Extent&) = default;
};

/// A file of Datastream's events or Bigtable's entries, as Kafka records. Each is decoded as it is
/// read, so that nothing is loaded that Weir could not read. Throws BadRecord, naming the place.
class EventFile {
 public:
  EventFile(const std::filesystem::path& path, std::size_t max_record_bytes);

  /// Null at the end. The record has no time, and lasts until the next call.
  const RawRecord* next();
  /// Whether the last record was a row of a backfill.
  bool in_backfill() const { return in_backfill_; }
  Extent read_so_far() const { return {records_, digest_.checksum()}; }

 private:
  void decode(Bytes value);

  std::unique_ptr<RecordFile> file_;
  std::size_t max_record_bytes_;
  cdc::EventReader reader_;
  cdc::DatastreamDecoder datastream_{"", {}, 0};
  Header schema_;
  std::string key_;
  RawRecord record_;
  bool in_backfill_ = false;
  std::int64_t records_ = 0;
  boost::crc_optimal<64, 0x42F0'E1EB'A9EA'3693> digest_;  // CRC-64/ECMA-182
};

}  // namespace weir::tools
