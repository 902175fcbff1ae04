// From Datastream's MySQL events to changes.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <weir/change.h>
#include <weir/datastream.h>
#include <weir/graph.h>

#include "operators/cdc/decode/columns.h"
#include "operators/cdc/decode/json_format.h"

namespace weir::cdc {

/// One thread at a time.
class DatastreamDecoder {
 public:
  /// `source` names the database in positions.
  DatastreamDecoder(std::string source, DeclaredTables tables, std::uint32_t epoch)
      : source_(std::move(source)), tables_(std::move(tables)), epoch_(epoch) {}

  static bool is_event(Cells fields) { return !fields["source_metadata"].is_absent(); }

  /// The change lasts until the next call. Throws BadRecord.
  const Change& decode(const Document& event);

 private:
  void read_key(Cells metadata, const DeclaredTable& table, const Row& image);

  std::string source_;
  DeclaredTables tables_;
  std::uint32_t epoch_;
  Change change_;
};

/// From raw records to Record<Row, Change>.
OperatorSpec decode_datastream(const DatastreamOptions& options, const DeclaredTables& tables);

}  // namespace weir::cdc
