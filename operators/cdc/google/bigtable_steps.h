// The operators behind bigtable.h. A repartition by row key joins them.
#pragma once

#include <string>

#include <weir/bigtable.h>
#include <weir/graph.h>

#include "operators/cdc/google/bigtable_row.h"

namespace weir::cdc {

/// From raw records to Record<Bytes, Bytes>: a row key and a Mutation.
OperatorSpec decode_bigtable(const BigtableOptions& options, const BigtableColumns& columns);
/// From those to Record<Row, Change>.
OperatorSpec fold_bigtable(const std::string& name, const BigtableOptions& options,
                           const BigtableColumns& columns);

}  // namespace weir::cdc
