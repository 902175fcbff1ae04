#include <memory>
#include <utility>

#include <weir/debezium.h>

#include "operators/cdc/assembly/operators.h"
#include "operators/cdc/decode/decoder.h"

namespace weir {
namespace {

void vet(const DebeziumOptions& source, Graph& graph, Where at) {
  if (source.prefix.empty())
    graph.report("Debezium needs a prefix: the connector's topic.prefix", at);
  for (const std::string& table : source.tables) {
    if (table.find('.') != std::string::npos) continue;
    graph.report("the table '" + table + "' needs its schema or database, as in public." + table,
                 at);
  }
  if (const Status status = cdc::validate(source.decode); !status) {
    graph.report(status.error().message, at);
  }
}

void vet(const TransactionOptions& options, Graph& graph, Where at) {
  if (options.chunk_rows == 0 || options.chunk_bytes == 0) {
    graph.report("transactions() needs chunk_rows and chunk_bytes above zero", at);
  }
  if (options.patience < Duration() || options.settle < Duration()) {
    graph.report("transactions() needs a patience and a settling time that are not negative", at);
  }
  if (options.order == CommitOrder::kAny && options.partitions < 1) {
    graph.report("transactions() in any order needs at least one partition", at);
  }
}

SourceSpec source_for(const cdc::SharedPlan& plan) {
  return {.topics = {plan->topics.markers()},
          .gathers = true,
          .also_reads =
              [plan](std::string_view topic) {
                return plan->topics.reads_rows_from(topic) ||
                       (plan->sets_aside() && topic == plan->options.retry_topic);
              },
          .check =
              [plan](std::span<const TopicInfo> existing) {
                return plan->topics.check_markers(existing, plan->options.order);
              },
          .connector = std::make_shared<const DebeziumOptions>(plan->source)};
}

Edge add(Graph& graph, OperatorSpec step, std::vector<Edge> inputs, Where at) {
  step.inputs = std::move(inputs);
  return graph.add(std::move(step), at);
}

}  // namespace

Debezium::Debezium(Builder& builder, DebeziumOptions options)
    : graph_(&builder.graph()), options_(std::move(options)) {}

Stream<std::string, TransactionChunk> Debezium::transactions(std::string_view name,
                                                             TransactionOptions options,
                                                             Where at) const {
  Graph& graph = *graph_;
  vet(options_, graph, at);
  vet(options, graph, at);
  if (options.retry_topic.empty()) {
    options.retry_topic = "weir.retry." + options_.prefix + "." + std::string(name);
  }
  const auto plan = std::make_shared<const cdc::AssemblyPlan>(cdc::AssemblyPlan{
      std::string(name), options_, std::move(options), cdc::ConnectorTopics(options_)});

  const Edge records = graph.add(source_for(plan), at);
  const std::size_t decode = add(graph, cdc::decode_events(plan), {records}, at).node;
  const std::vector<Edge> decoded = {{decode, cdc::kEvents}, {decode, cdc::kRequests}};
  if (plan->options.order == CommitOrder::kStrict) {
    return {graph, add(graph, cdc::assemble_in_commit_order(plan), decoded, at)};
  }
  const Edge routed = add(graph, cdc::route_by_transaction(plan), decoded, at);
  const Edge spread =
      graph.add(RepartitionSpec{plan->name + "-routed", routed, plan->options.partitions}, at);
  return {graph, add(graph, cdc::assemble_in_any_order(plan), {spread}, at)};
}

Stream<Row, Change> Debezium::changes(Where at) const {
  vet(options_, *graph_, at);
  const auto topics = std::make_shared<const cdc::ConnectorTopics>(options_);
  const Edge records = graph_->add(
      SourceSpec{
          .gathers = true,
          .also_reads = [topics](std::string_view topic) { return topics->reads_rows_from(topic); },
          .check = [topics](std::span<const TopicInfo> all) { return topics->check_prefix(all); },
          .connector = std::make_shared<const DebeziumOptions>(options_)},
      at);
  return {*graph_, add(*graph_, cdc::decode_changes(options_), {records}, at)};
}

Result<DebeziumOptions> Debezium::discover(std::span<const TopicInfo> topics,
                                           std::string_view prefix) {
  return cdc::discover_connector(topics, prefix);
}

}  // namespace weir
