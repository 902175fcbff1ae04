// The rules for Table::suppress, which holds a table's updates back. See docs/windows.md.
#pragma once

#include <concepts>
#include <string_view>

#include <weir/detail/any_table.h>
#include <weir/detail/families.h>
#include <weir/table.h>
#include <weir/windowed.h>

namespace weir {

/// Only each window's last value passes, when the window closes. It is for a windowed aggregate
/// that has been filtered or mapped, and takes that aggregate's grace and idle timeout.
struct UntilWindowCloses {};

/// A key's first update starts a wait, and then only its latest passes.
struct UntilTimeLimit {
  Duration limit{};  ///< By the latest time of any update in the task.
  /// Unless zero, the wall clock ends waits once there has been no update for this long.
  Duration idle_timeout{};
};

namespace detail {

AnyTable suppress(std::string_view name, const AnyTable& table, UntilWindowCloses rule, Where at);
AnyTable suppress(std::string_view name, const AnyTable& table, const UntilTimeLimit& rule,
                  Where at);

template <class K, class V, class Rule>
  requires std::same_as<Rule, UntilWindowCloses> || std::same_as<Rule, UntilTimeLimit>
struct Suppressing<Table<K, V>, Rule> {
  static Table<K, V> of(std::string_view name, const Table<K, V>& table, const Rule& rule,
                        Where at) {
    return Table<K, V>(suppress(name, table.any(), rule, at));
  }
};

}  // namespace detail
}  // namespace weir
