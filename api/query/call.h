#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include <weir/query_types.h>

namespace weir::query {

template <class T = void>
using Outcome = QueryResult<T>;

template <class... Args>
QueryError failure(QueryFault fault, fmt::format_string<Args...> text, Args&&... args) {
  return {fault, fmt::format(text, std::forward<Args>(args)...)};
}

template <class... Args>
QueryError mistake(fmt::format_string<Args...> text, Args&&... args) {
  return failure(QueryFault::kInvalid, text, std::forward<Args>(args)...);
}

/// A caller waits in real time, whatever the engine's clock.
using RealClock = std::chrono::steady_clock;

/// For how long a caller wants its answer.
struct Call {
  std::optional<RealClock::time_point> deadline{};
  std::function<bool()> cancelled = [] { return false; };

  bool over() const { return (deadline && RealClock::now() >= *deadline) || cancelled(); }

  /// For a call that is over.
  QueryError ending() const {
    if (deadline && RealClock::now() >= *deadline) {
      return {QueryFault::kTimedOut, "the deadline has passed"};
    }
    return {QueryFault::kCancelled, "the call was cancelled"};
  }
};

}  // namespace weir::query
