// A store that can be read as it was after any recent commit of its database.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <weir/codec.h>
#include <weir/processor.h>
#include <weir/store_spec.h>

namespace weir {
namespace detail {

const StoreLayout& consistent_layout();

/// The key's value at the last commit that this share of a consistent store has fully applied.
std::optional<std::string> read_applied(StoreReader& store, Bytes key);

}  // namespace detail

/// Names the store that ConsistentTable::materialize fills, for the topology, tests and queries:
///
///     constexpr weir::ConsistentStore<std::string, weir::Decimal> kRevenue{"revenue"};
///
/// Queries read it at the cut. StoreSelection::at reads it at another commit, which throws
/// BadRecord if that is no longer kept, and TryAgain if it has not been applied yet.
template <class K, class V>
struct ConsistentStore {
  using Key = K;
  using Value = V;
  class Handle;

  std::string_view name;
  /// A commit stays readable for at least this long after it was the cut.
  Duration history = std::chrono::minutes(5);
  bool queryable = false;

  operator StoreSpec() const {
    StoreSpec spec = StoreSpec::of<K, V>(name, detail::consistent_layout(), queryable);
    spec.keyed_by_record = true;
    return spec;
  }
};

/// Lets a processor that lists the store under `shared_stores` read its task's share, as of the
/// last commit that the task has fully applied. It lasts no longer than the processor.
template <class K, class V>
class ConsistentStore<K, V>::Handle {
 public:
  Handle(Context& context, const ConsistentStore& declared)
      : store_(&context.store(declared.name)) {}

  std::optional<Owned<V>> get(const K& key) {
    std::string buffer;
    const auto value = detail::read_applied(*store_, Codec<K>::encode(key, buffer));
    if (!value) return std::nullopt;
    return Codec<Owned<V>>::decode(*value);
  }

 private:
  StoreReader* store_;
};

}  // namespace weir
