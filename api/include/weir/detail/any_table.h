// Tables as the operators see them: encoded keys and values, and callbacks on those.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/detail/families.h>
#include <weir/graph.h>
#include <weir/key_value_store.h>
#include <weir/processor.h>

namespace weir::detail {

/// A table's edge carries Record<Bytes, TableUpdate>, in which neither is null.
struct TableUpdate {
  NullableBytes value{};     ///< None: the row is deleted.
  NullableBytes previous{};  ///< What the table held for the key before.
  bool latest = true;        ///< False for a versioned table's past: the current row stays.
};

using TableRecord = Record<Bytes, TableUpdate>;

/// Forwards an update with the headers and origin of `cause`.
inline void forward_update(Context& context, Bytes key, const TableUpdate& update, Timestamp time,
                           const AnyRecord& cause = {}) {
  context.forward({&key, &update, time, cause.headers, cause.origin}, Port{});
}

/// Lets what an operator forwards outside `process` be dead-lettered, if that is a table's update.
OperatorSpec forwarding_updates(OperatorSpec spec);

/// One operator's way to look rows up in a table of its task.
class TableReader {
 public:
  using Row = KeyValues::Entry;

  virtual ~TableReader() = default;

  /// With no time, the row as the table's updates have told it. With one, the row that a stream's
  /// record of that time meets. Its value lasts until the next lookup in any table.
  virtual std::optional<Row> find(Bytes key, std::optional<Timestamp> time) = 0;
};

/// When the windows of a table stop changing.
struct Closing {
  Duration after_end{};
  Edge idle_clock{};  ///< Carries the times that an idle timeout moves the windows on to.
};

struct AnyTable {
  Graph* graph = nullptr;
  Edge edge{};
  /// Empty if rows cannot be looked up, so that a join needs `materialize` first.
  std::function<std::unique_ptr<TableReader>(Context&)> open{};
  std::vector<std::string> stores{};  ///< Those that `open` uses, to list under shared_stores.
  std::optional<Duration> history{};  ///< Of a versioned table.
  std::optional<Closing> closing{};  ///< Of a table of windows, and what filter or map makes of it.
};

/// A KeyValueStore or a VersionedStore.
struct TableStore {
  StoreSpec spec;
  std::optional<Duration> history{};
};

// Each of these returns a view of its arguments or of `buffer`.

/// What a row becomes, or the key that it gives. None: nothing.
using RowMapper = std::function<NullableBytes(Bytes key, Bytes value, std::string& buffer)>;
using RowCombiner =
    std::function<Bytes(Bytes key, NullableBytes left, NullableBytes right, std::string& buffer)>;
/// The total after a record, which has a key and a value. None: the row is deleted.
using Fold =
    std::function<NullableBytes(NullableBytes total, const AnyRecord&, std::string& buffer)>;
/// Deals with one record of a stream that has a value, by way of a table.
using LookupStep = std::function<void(const AnyRecord&, TableReader&, Context&)>;

/// `rows` carries Record<Bytes, Bytes>.
AnyTable keep_rows(Graph& graph, Edge rows, const TableStore& store, Where at);
AnyTable materialize(const AnyTable& table, const TableStore& store, Where at);
/// An edge of Record<Bytes, Bytes>.
Edge changes_of(const AnyTable& table, Where at);
AnyTable filter_rows(const AnyTable& table, RowMapper keep, Where at);
AnyTable map_rows(const AnyTable& table, RowMapper convert, Where at);

/// `verb` is for messages.
AnyTable aggregate_records(const char* verb, Graph& graph, Edge input, ErasedEncoder key,
                           const TableStore& store, Fold fold, Where at);
/// An edge of TableRecord, by the new key, each with what leaves the group and what enters it.
Edge regroup(const AnyTable& table, RepartitionSpec through, RowMapper key_of, Where at);
AnyTable aggregate_groups(const char* verb, Graph& graph, Edge groups, const TableStore& store,
                          Fold fold, Where at);

/// The operator still lacks the stream as its first input.
OperatorSpec lookup_in_table(std::string_view name, Graph& graph, const AnyTable& table,
                             LookupStep step, Where at);
OperatorSpec lookup_in_global(std::string_view name, std::string topic, LookupStep step);

/// `result` is the store that holds the result, if the join needs one.
AnyTable join_tables(JoinKind kind, const AnyTable& left, const AnyTable& right,
                     RowCombiner combine, const StoreSpec& result, Where at);
AnyTable join_by_foreign_key(JoinKind kind, const AnyTable& left, const AnyTable& right,
                             RowMapper key_of, RowCombiner combine, const StoreSpec& result,
                             Where at);

}  // namespace weir::detail
