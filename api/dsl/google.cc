// Checks the options of the Datastream and Bigtable sources, and wires their operators.
#include <string>

#include <weir/bigtable.h>
#include <weir/datastream.h>

#include "operators/cdc/google/bigtable_steps.h"
#include "operators/cdc/google/datastream.h"

namespace weir {
namespace {

template <class T>
T value_or_report(const Result<T>& result, Graph& graph, Where at) {
  if (result) return *result;
  graph.report(result.error().message, at);
  return {};
}

}  // namespace

Stream<Row, Change> datastream_changes(Builder& builder, const DatastreamOptions& options,
                                       Where at) {
  Graph& graph = builder.graph();
  const auto tables = value_or_report(cdc::DeclaredTables::from(options.tables), graph, at);
  SourceSpec source{.topics = {options.topic}, .gathers = true};
  if (!options.backfill_topic.empty()) source.topics.push_back(options.backfill_topic);
  return Stream<Bytes, Bytes>(graph, graph.add(source, at))
      .then<Row, Change>(cdc::decode_datastream(options, tables), at);
}

Stream<Row, Change> bigtable_changes(Builder& builder, std::string_view name,
                                     const BigtableOptions& options, Where at) {
  const auto columns = value_or_report(cdc::BigtableColumns::from(options), builder.graph(), at);
  if (options.versions == 0)
    builder.graph().report("bigtable_changes() needs `versions` above zero", at);
  return builder.stream(Topic<Bytes, Bytes>{options.topic}, {}, at)
      .then<Bytes, Bytes>(cdc::decode_bigtable(options, columns), at)
      .repartition(name, {options.partitions}, at)
      .then<Row, Change>(cdc::fold_bigtable(std::string(name), options, columns), at);
}

}  // namespace weir
