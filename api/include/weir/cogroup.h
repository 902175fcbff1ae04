// One aggregate that several streams add to, each in its own way.
#pragma once

#include <utility>

#include <weir/detail/callbacks.h>
#include <weir/detail/families.h>
#include <weir/detail/function_ref.h>
#include <weir/stream.h>
#include <weir/table.h>

namespace weir {
namespace detail {

/// A record's value, together with the way that its stream adds it to a total.
template <class A>
using Contribution = FunctionRef<void(A&)>;

template <class A>
struct Contribute {
  void operator()(A& total, const Contribution<A>& contribution) const { contribution(total); }
};

}  // namespace detail

/// Streams of one key type, which must be co-partitioned, and of any value types. It starts with
/// Stream::cogroup. A handle, valid as long as its Builder.
template <class K, class A>
class Cogroup {
 public:
  /// Adds a stream. `add` is as for Stream::aggregate.
  template <class V, class F>
  Cogroup with(const Stream<K, V>& stream, F add, Where at = Where::current()) const {
    Cogroup wider(stream, std::move(add), at);
    wider.contributions_ = contributions_.merge(wider.contributions_, at);
    return wider;
  }

  template <class Store = KeyValueStore<K, A>>
  Table<K, A> aggregate(const Store& store, AggregateOptions<A> options = {},
                        Where at = Where::current()) const {
    return contributions_.aggregate(store, detail::Contribute<A>(), std::move(options), at);
  }

  /// Groups each key's records by time. It needs <weir/window.h>.
  template <class Shape>
  auto window(const Shape& shape, Where at = Where::current()) const {
    return detail::Windowing<Cogroup, Shape>::of(*this, shape, at);
  }

  /// The records of all the streams, to be aggregated with detail::Contribute.
  const Stream<K, detail::Contribution<A>>& contributions() const { return contributions_; }

 private:
  template <class, class>
  friend class Stream;

  template <class V, class F>
  Cogroup(const Stream<K, V>& stream, F add, Where at)
      : contributions_(stream.template then<K, detail::Contribution<A>>(
            detail::step_operator("cogroup", contribute<V>(std::move(add))), at)) {}

  template <class V, class F>
  static detail::Step contribute(F add) {
    constexpr bool kFits = detail::Folds<F, A, K, V>;
    static_assert(kFits,
                  "a cogroup wants a non-mutable callable such as void(Total&, const Value&)");
    if constexpr (kFits) {
      return [add = std::move(add)](const AnyRecord& erased, Context& context) {
        const auto record = assume_types<K, V>(erased);
        if (record.value == nullptr) return context.forward(erased, Port{});
        const auto apply = [&](A& total) {
          detail::fold_into(add, total, *record.key, *record.value);
        };
        const detail::Contribution<A> contribution(apply);
        context.forward(erase_types(record.with(record.key, &contribution)), Port{});
      };
    } else {
      return {};
    }
  }

  Stream<K, detail::Contribution<A>> contributions_;
};

}  // namespace weir
