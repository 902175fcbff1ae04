#pragma once

#include <memory>
#include <string>

#include <weir/graph.h>
#include <weir/result.h>
#include <weir/stream.h>

namespace weir {

/// Where a topology starts. It owns what its streams refer to, and is used by one thread.
class Builder {
 public:
  /// The records of a topic. A topic is read once; its stream can feed any number of steps.
  template <class K, class V>
  Stream<K, V> stream(Topic<K, V> topic, Where at = Where::current()) {
    const Edge source = graph_->add(SourceSpec{.topics = {std::string(topic.name)}}, at);
    return Stream<Bytes, Bytes>(*graph_, source).decoded<K, V>(topic.name, at);
  }

  /// The topology, which does not depend on this builder, or every wiring mistake in it, each with
  /// its file and line.
  Result<Topology> build() const { return graph_->build(); }

  /// For sources and operators of your own.
  Graph& graph() { return *graph_; }

 private:
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
};

}  // namespace weir
