// What the sink knows of one of the target's tables.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace weir::postgres {

struct TargetColumn {
  std::string quoted{};
  std::uint32_t oid = 0;  ///< Of its type.
  std::string type{};     ///< As SQL spells it.
  /// The name and modifier of the type that lies under any domains and arrays.
  std::string base{};
  std::int32_t modifier = -1;
  bool is_array = false;
  bool generated = false;        ///< The target computes it.
  bool always_identity = false;  ///< It takes a value in an INSERT, but not in an UPDATE.
};

struct TargetTable {
  std::string quoted{};
  /// "ONLY " unless it is partitioned: a table that inherits from it has changes of its own.
  std::string_view only{};
  std::map<std::string, TargetColumn, std::less<>> columns{};
};

}  // namespace weir::postgres
