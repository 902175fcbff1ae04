// Windowed aggregates as their operators see them: encoded totals, and callbacks on those.
#pragma once

#include <functional>
#include <string>

#include <weir/detail/any_table.h>
#include <weir/graph.h>
#include <weir/windowed.h>

namespace weir::detail {

/// An aggregate's outputs, beside its table's. The keys of the first are encoded Windowed.
constexpr Port kClosedPort{1};  ///< Record<Bytes, Bytes>: each window's last value.
constexpr Port kLatePort{2};    ///< The input records that no window took.
constexpr Port kIdlePort{3};    ///< Bare times: the idle timeout has closed what ends by then.

struct WindowAggregation {
  const char* verb = "";  ///< For messages.
  Graph* graph = nullptr;
  Edge input{};
  ErasedEncoder encode_key = nullptr;
  StoreSpec store{""};
  Duration retention{};
  bool takes_nulls = false;  ///< Whether `add` is to be given records with no value.
  Fold add{};                ///< It always gives a total.
  /// Makes one total of those of two sessions, and returns a view of `buffer`.
  std::function<Bytes(Bytes earlier, Bytes later, std::string& buffer)> merge{};
};

AnyTable aggregate_windows(const WindowAggregation& how, const Tumbling& shape, Where at);
AnyTable aggregate_windows(const WindowAggregation& how, const Hopping& shape, Where at);
AnyTable aggregate_windows(const WindowAggregation& how, const Sliding& shape, Where at);
AnyTable aggregate_windows(const WindowAggregation& how, const Session& shape, Where at);

}  // namespace weir::detail
