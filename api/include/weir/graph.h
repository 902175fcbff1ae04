// The untyped layer under the DSL, for those who write operators of their own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <weir/processor.h>
#include <weir/record.h>
#include <weir/result.h>
#include <weir/store_spec.h>
#include <weir/types.h>

namespace weir {

struct DebeziumOptions;

/// One output of a node.
struct Edge {
  std::size_t node = 0;
  Port port{};
};

/// Reads topics, and forwards Record<Bytes, Bytes>.
struct SourceSpec {
  /// Topics that must exist.
  std::vector<std::string> topics{};
  /// Gives one task every partition, new ones too. Otherwise task N reads partition N of each.
  bool gathers = false;
  /// For a gathering source: further topics to read, from whenever they come to exist.
  std::function<bool(std::string_view topic)> also_reads{};
  /// Vets the topics that exist, of all the cluster has, at the start and whenever they change. It
  /// runs before the engine's own checks, so that it can explain a fault better than they would.
  std::function<Status(std::span<const TopicInfo> existing)> check{};
  /// Gives a record the time that orders it, in place of Kafka's. An exception makes it a bad one.
  std::function<Timestamp(const RawRecord&)> time_of{};
  /// The connector that writes these topics, if one does, for `doctor` to examine.
  std::shared_ptr<const DebeziumOptions> connector{};
};

/// Turns an edge's key or value into bytes, as encode_nullable does.
using ErasedEncoder = NullableBytes (*)(const void* value, std::string& buffer);

struct OperatorSpec {
  /// What messages call this step, such as "filter" or "count totals".
  std::string label{};
  std::vector<Edge> inputs{};
  /// Called from several threads, once for each task, and again after each abort.
  std::function<std::unique_ptr<Operator>(Context&)> make{};

  /// Stores that this operator creates, and stores of other operators that it uses too. Operators
  /// that share a store run in one task.
  std::vector<StoreSpec> stores{};
  std::vector<std::string> shared_stores{};
  /// Topics of which every instance keeps a whole copy, for Context::global.
  std::vector<std::string> global_topics{};
  /// Topics that it sends to. They are checked at the start.
  std::vector<std::string> sinks{};
  /// Topics that it sends to and that Weir creates if they are missing, by the name that follows
  /// the application's prefix. Context::output takes the same name.
  std::vector<std::string> own_topics{};

  bool forgetful = false;        ///< Its members carry nothing from one call to the next.
  bool changes_key = false;      ///< Its output may not be partitioned by its key.
  bool groups_by_key = false;    ///< Its input must be.
  bool starts_timeline = false;  ///< It calls Context::advance_frontier.
  bool wants_frontier = false;   ///< It overrides on_frontier, so repartitions must carry one.
  /// It must miss no record: its failure stops the program whatever the bad-record policy, and
  /// another step's failure takes no record from it. The cut waits for it, if it wants a frontier.
  bool consistent = false;

  /// For dead-lettering what it forwards outside `process`. Without them, that stops the program.
  ErasedEncoder encode_key = nullptr;
  ErasedEncoder encode_value = nullptr;
};

/// Sends Record<Bytes, Bytes> through an internal topic, by key. A new stage starts after it.
struct RepartitionSpec {
  std::string name{};
  Edge input{};
  std::int32_t partitions = 0;  ///< Zero: as many as the stage's other inputs, or as upstream.
  /// As OperatorSpec::consistent, and a record with no key goes to every partition.
  bool consistent = false;
};

struct Node {
  std::variant<SourceSpec, OperatorSpec, RepartitionSpec> spec;
  Where where;

  std::span<const Edge> inputs() const {
    if (const auto* step = std::get_if<OperatorSpec>(&spec)) return step->inputs;
    if (const auto* repartition = std::get_if<RepartitionSpec>(&spec))
      return {&repartition->input, 1};
    return {};
  }
};

/// A graph that has passed every check. It is immutable, cheap to copy and safe to share.
class Topology {
 public:
  /// The nodes that run together in one task, upstream first. A repartition is listed in the stage
  /// that reads it; the stage of its input writes it.
  struct Stage {
    std::string name;  ///< That of its first source or repartition, in alphabetical order.
    std::vector<std::size_t> nodes;
    std::vector<std::string> stores;
    bool gathers = false;
  };

  /// What follows from a node's place in the graph.
  struct Placing {
    std::size_t stage = 0;
    bool carries_frontier = false;  ///< A timeline reaches it, and it or a later step wants that.
  };

  std::span<const Node> nodes() const { return data_->nodes; }
  std::span<const Stage> stages() const { return data_->stages; }
  /// Null if no operator creates a store of that name.
  const StoreSpec* store(std::string_view name) const;
  const Placing& placing(std::size_t node) const { return data_->placings[node]; }

 private:
  friend class Graph;

  struct Data {
    std::vector<Node> nodes;
    std::vector<Stage> stages;
    std::vector<Placing> placings;
  };

  explicit Topology(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

/// A topology under construction. Mistakes are collected, and `build` reports them all at once.
/// It belongs to its Builder, and is used by one thread.
class Graph {
 public:
  Edge add(SourceSpec source, Where at) { return append({std::move(source), at}); }
  Edge add(OperatorSpec step, Where at) { return append({std::move(step), at}); }
  Edge add(RepartitionSpec repartition, Where at) { return append({std::move(repartition), at}); }

  /// Notes a mistake that only the caller can see.
  void report(std::string_view mistake, Where at);

  /// Those added so far, upstream first. The view lasts until the next is added.
  std::span<const Node> nodes() const { return nodes_; }

  Result<Topology> build() const;

 private:
  Edge append(Node node);

  std::vector<Node> nodes_;
  std::vector<std::string> mistakes_;
};

}  // namespace weir
