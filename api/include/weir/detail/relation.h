// Consistent tables as the operators see them: encoded keys, packed values, and callbacks on those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/detail/any_table.h>
#include <weir/detail/families.h>
#include <weir/graph.h>
#include <weir/row.h>

namespace weir {

struct ConsistentOptions {
  /// How many tasks share each table, join and aggregate. It cannot be changed later.
  std::int32_t partitions = 4;
  /// The most rows that an operator deals with before Weir may commit.
  std::size_t rows_per_call = 256;
};

namespace detail {

struct Relation {
  Graph* graph = nullptr;
  ConsistentOptions options{};
  std::string name{};  ///< Of the last step that has one.
  Edge edge{};
  /// Null if `edge` has one change for each key and commit, in that key's task. Otherwise it is
  /// where the edge that does is remembered, once a step has needed it.
  std::shared_ptr<std::optional<Edge>> gathered{};
};

/// How one of the database's tables is read. Each callback returns a view of `buffer`.
struct RowSource {
  using Encode = std::function<Bytes(const Row& row, std::string& buffer)>;

  std::string table;
  Encode key;  ///< Empty for a table with no key.
  Encode value;
};

/// One group's total, while rows leave and enter it.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// With none, it starts afresh.
  virtual void load(NullableBytes total) = 0;
  virtual void add(Bytes group, Bytes value) = 0;
  virtual void subtract(Bytes group, Bytes value) = 0;
  virtual Bytes save(std::string& buffer) const = 0;
};

struct Aggregation {
  using Make = std::function<std::unique_ptr<Accumulator>()>;

  const char* verb = "aggregate";
  Make of_rows{};
  /// If set, each sender totals its own rows first, and this adds those totals up.
  Make of_totals{};
};

/// The result for a row and its partners, which are in the order of their encoded keys.
using PartnerCombiner = std::function<Bytes(Bytes key, Bytes row, std::span<const Bytes> partners,
                                            std::string& buffer)>;

struct Joining {
  JoinKind kind = JoinKind::kInner;
  PartnerCombiner combine{};
  RowMapper key_of{};  ///< The foreign key, on whichever side has one.
};

struct DueRule {
  Duration wait{};  ///< From when the row appeared, unless `due_of` is set.
  std::function<std::optional<Timestamp>(Bytes key, Bytes value)> due_of{};
};

/// The value of the Record<Bytes, Outcome> with which a result leaves the consistent operators.
struct Outcome {
  Bytes row;
  bool holds = true;
  CommitNumber commit{};
  std::string_view transaction{};
};

Relation source_relation(Graph& graph, Edge transactions, const ConsistentOptions& options,
                         std::string_view name, RowSource source, Where at);
Relation convert_relation(const Relation& input, const char* verb, RowMapper convert, Where at);
Relation aggregate_relation(const Relation& input, std::string_view name, RowMapper group_of,
                            const Aggregation& aggregation, Where at);
Relation join_on_key(const Relation& left, const Relation& right, std::string_view name,
                     const Joining& joining, Where at);
Relation join_to_one(const Relation& left, const Relation& right, std::string_view name,
                     const Joining& joining, Where at);
Relation join_to_many(const Relation& left, const Relation& right, std::string_view name,
                      const Joining& joining, Where at);

/// `encode` turns a packed value into what the store is to hold.
void keep_versions(const Relation& input, StoreSpec store, Duration history, RowMapper encode,
                   Where at);

// Each of these gives an edge of Record<Bytes, Outcome>.
Edge relation_changes(const Relation& input, Where at);
Edge relation_transitions(const Relation& input, std::string_view name, RowMapper test, Where at);
Edge relation_deadlines(const Relation& input, std::string_view name, const DueRule& rule,
                        Where at);

}  // namespace detail
}  // namespace weir
