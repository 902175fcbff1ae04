// Wires effects and transactional sinks, each as a stage of its own behind a topic.
#include "operators/exits/exits.h"

#include <string>
#include <utility>

namespace weir {
namespace {

void vet_backoff(const std::string& step, Duration first, Duration longest, Graph& graph,
                 Where at) {
  if (first > Duration() && first <= longest) return;
  graph.report(step + " needs a first_backoff above zero, and a longest_backoff no shorter", at);
}

Edge add_after(Graph& graph, Edge input, OperatorSpec step, Where at) {
  step.inputs = {input};
  return graph.add(std::move(step), at);
}

}  // namespace

void detail::add_effect(Graph& graph, Edge input, std::string_view name, ErasedEffect effect,
                        const EffectOptions& options, Where at) {
  const std::string owned(name);
  vet_backoff("effect " + owned, options.first_backoff, options.longest_backoff, graph, at);
  if (options.max_in_flight < 1 || options.max_failures < 1 || options.max_waiting == 0 ||
      options.max_waiting_bytes == 0) {
    graph.report("effect " + owned +
                     " needs max_in_flight, max_failures, max_waiting and max_waiting_bytes above "
                     "zero",
                 at);
  }
  const Edge stamped = add_after(graph, input, exits::stamp_for_effect(owned, options), at);
  const Edge committed = graph.add(RepartitionSpec{owned, stamped, options.partitions}, at);
  add_after(graph, committed, exits::call_effect(owned, std::move(effect), options), at);
}

void to_sink(const Stream<std::string, TransactionChunk>& transactions, std::string_view name,
             SinkFactory make, const TransactionalSinkOptions& options, Where at) {
  Graph& graph = transactions.graph();
  const std::string owned(name);
  vet_backoff("sink " + owned, options.first_backoff, options.longest_backoff, graph, at);
  if (!make || options.batch_bytes == 0) {
    graph.report("sink " + owned + " needs a factory, and batch_bytes above zero", at);
  }
  const Edge pieces = add_after(graph, transactions.edge(), exits::feed_sink(owned), at);
  const Edge committed = graph.add(
      RepartitionSpec{.name = owned, .input = pieces, .partitions = 1, .consistent = true}, at);
  add_after(graph, committed, exits::drive_sink(owned, std::move(make), options), at);
}

}  // namespace weir
