// Debezium's own fields, as against the columns of the user's tables.
#pragma once

#include <string>
#include <string_view>

#include <weir/record.h>

#include "operators/cdc/decode/decoder.h"

namespace weir::cdc {

/// The top-level fields that tell the kinds of record apart, and the parts of a change.
struct Envelope {
  Cell op{"op"};
  Cell before{"before"};
  Cell after{"after"};
  Cell source{"source"};
  Cell transaction{"transaction"};
  Cell message{"message"};
  Cell status{"status"};
  Cell ddl{"ddl"};
};

Envelope open_envelope(Cells value);

/// The envelope that a flattened record had, as far as the record shows it. `value` is absent for
/// a tombstone. The result is a view of `scratch`.
Envelope unflatten(const Cell& value, Headers headers, std::string_view prefix,
                   std::string& scratch);

/// Sets the table, source time, snapshot mark, position and place. `event.place` stays a view of
/// `block` and `topic`.
void read_source(const Cell& block, std::string_view topic, std::uint32_t epoch, Event& event);

/// Sets the kind, and settles the snapshot mark that `read_source` found.
void read_operation(const Cell& op, Change& change);

void read_transaction(const Cell& transaction, TransactionRef& out);

/// These two also set `event.kind`.
void read_marker(Cells value, Event& event);
void read_schema_change(Cells value, Event& event);

}  // namespace weir::cdc
