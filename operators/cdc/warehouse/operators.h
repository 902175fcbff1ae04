// The operators behind warehouse.h. Each sends to its topics itself.
#pragma once

#include <string>

#include <weir/graph.h>
#include <weir/warehouse.h>

namespace weir::warehouse {

/// Takes the updates of latest_per_key.
OperatorSpec current_updates(const CurrentRowsOptions& options);
/// Takes Record<std::string, Row>.
OperatorSpec current_rows(const CurrentRowsOptions& options);

/// Takes Record<Row, Change>.
OperatorSpec raw_changes(const KeyedTable& table, const std::string& topic);
/// Takes chunks of transactions.
OperatorSpec raw_transactions(const KeyedTable& table, const std::string& topic,
                              const std::string& commits_topic);

}  // namespace weir::warehouse
