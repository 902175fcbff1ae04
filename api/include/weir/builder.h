#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include <weir/graph.h>
#include <weir/result.h>
#include <weir/stream.h>

namespace weir {

template <class K, class V>
struct SourceOptions {
  /// Gives a record its time, in place of Kafka's, which it is shown. It is shown nulls too. An
  /// exception makes the record a bad one.
  std::function<Timestamp(const Record<K, V>&)> time_of{};
};

/// Where a topology starts. It owns what its streams refer to, and is used by one thread.
class Builder {
 public:
  /// The records of a topic. A topic is read once; its stream can feed any number of steps.
  template <class K, class V>
  Stream<K, V> stream(Topic<K, V> topic, const SourceOptions<K, V>& options = {},
                      Where at = Where::current()) {
    SourceSpec source{.topics = {std::string(topic.name)}};
    if constexpr (Encodable<K> && Encodable<V>) {
      if (options.time_of) source.time_of = detail::on_decoded<K, V>(options.time_of);
    }
    return Stream<Bytes, Bytes>(*graph_, graph_->add(std::move(source), at))
        .decoded<K, V>(topic.name, at);
  }

  /// The last value of each key of a topic, each in its key's task. It needs <weir/table.h>.
  template <class K, class V, class Store = KeyValueStore<K, V>>
  Table<K, V> table(Topic<K, V> topic, const Store& store, const SourceOptions<K, V>& options = {},
                    Where at = Where::current()) {
    return stream(topic, options, at).to_table(store, at);
  }

  /// The same, but every instance has all of it. It needs <weir/table.h>.
  template <class K, class V>
  GlobalTable<K, V> global_table(Topic<K, V> topic) {
    return GlobalTable<K, V>(topic);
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
