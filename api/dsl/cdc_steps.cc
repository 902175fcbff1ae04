// Checks the options of the steps that follow a Debezium source, and wires their operators.
#include <utility>

#include <weir/gather.h>

#include "operators/cdc/steps.h"

namespace weir {

Stream<Row, Family> gather_children(const Stream<std::string, TransactionChunk>& transactions,
                                    std::string_view name, GatherOptions options, Where at) {
  Graph& graph = transactions.graph();
  for (const std::string& table : {options.parent, options.child}) {
    if (table.find('.') != std::string::npos) continue;
    graph.report("gather_children() needs tables named as in public.orders, not '" + table + "'",
                 at);
  }
  if (options.foreign_key.empty()) {
    graph.report("gather_children() needs the child's foreign_key columns", at);
  } else if (!options.references.empty() &&
             options.references.size() != options.foreign_key.size()) {
    graph.report("gather_children() needs as many references as foreign_key columns", at);
  }

  const std::string store(name);
  OperatorSpec refuse = cdc::refuse_oversized_operator(store, options);
  const auto families =
      transactions.then<Row, Family>(cdc::gather_operator(store, std::move(options)), at);
  refuse.inputs = {{families.edge().node, cdc::kOversized}};
  graph.add(std::move(refuse), at);
  return families;
}

}  // namespace weir
