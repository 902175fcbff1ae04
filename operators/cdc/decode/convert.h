#pragma once

#include <weir/cell.h>

#include "operators/cdc/decode/shape.h"
#include "operators/cdc/rows/stored.h"

namespace weir::cdc {

/// Writes `raw`, a value as JSON or Avro spelled it, as the type that `shape` says it is. Throws
/// BadRecord with a reason, to which the caller adds the column.
void convert(const Cell& raw, const Shape& shape, CellWriter& out);

}  // namespace weir::cdc
