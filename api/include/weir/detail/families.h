// How a Stream or a Table reaches the operators of other headers without including them. Each such
// method forwards to one of these templates, which the other header specialises.
#pragma once

#include <cstdint>
#include <string_view>

#include <weir/types.h>

namespace weir {

template <class K, class V>
class Stream;
template <class K, class V>
class Table;  // In <weir/table.h>.
template <class K, class V>
class GlobalTable;  // In <weir/table.h>.
template <class K, class V>
struct VersionedStore;  // In <weir/versioned_store.h>.
template <class K, class A>
class Cogroup;  // In <weir/cogroup.h>.

namespace detail {

enum class JoinKind : std::uint8_t { kInner, kLeft, kOuter };

template <class...>
constexpr bool kNever = false;

/// Behind join, left_join and outer_join.
template <class Left, class Right>
struct Joiner {
  struct Options {};

  template <JoinKind Kind, class F>
  static Left join(std::string_view /*name*/, const Left& left, const Right& /*right*/,
                   const F& /*combine*/, const Options& /*options*/, Where /*at*/) {
    static_assert(kNever<F>,
                  "join() wants equal key types, and a table to the right of a table; otherwise "
                  "use key_by() or join_by(). Is <weir/weir.h> included?");
    return left;
  }
};

/// Behind join_by and left_join_by.
template <class Left, class Right>
struct JoinerBy {
  struct Options {};

  template <JoinKind Kind, class KeyOf, class F>
  static Left join(std::string_view /*name*/, const Left& left, const Right& /*right*/,
                   const KeyOf& /*key_of*/, const F& /*combine*/, const Options& /*options*/,
                   Where /*at*/) {
    static_assert(kNever<F>,
                  "join_by() joins a table to a table, or a stream to a global table; for others, "
                  "use key_by() and join()");
    return left;
  }
};

template <class Left, class Right>
using JoinOptions = typename Joiner<Left, Right>::Options;
template <class Left, class Right>
using JoinByOptions = typename JoinerBy<Left, Right>::Options;

/// Behind window, where `Input` is a Stream or a Cogroup.
template <class Input, class Shape>
struct Windowing {
  static Input of(const Input& input, const Shape& /*shape*/, Where /*at*/) {
    static_assert(kNever<Shape>, "window() wants a weir::Tumbling, Hopping, Sliding or Session");
    return input;
  }
};

/// Behind Table::suppress.
template <class Input, class Rule>
struct Suppressing {
  static Input of(std::string_view /*name*/, const Input& input, const Rule& /*rule*/,
                  Where /*at*/) {
    static_assert(kNever<Rule>, "suppress() wants one of the rules in <weir/suppress.h>");
    return input;
  }
};

}  // namespace detail
}  // namespace weir
