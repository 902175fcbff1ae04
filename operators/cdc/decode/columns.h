// Gives a row's columns the types that its schema, or the user, says they have.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <weir/decode_options.h>
#include <weir/row.h>

#include "operators/cdc/decode/placeholder.h"
#include "operators/cdc/decode/shape.h"

namespace weir::cdc {

/// What the user declared of one table.
struct DeclaredTable {
  struct Filling {
    std::string_view table;  ///< For messages.
    std::size_t max_bytes = 0;
    const Placeholder* unchanged = nullptr;  ///< Null where no value can have been left out.
  };

  bool replica_identity_full = false;
  std::map<std::string, Shape, std::less<>> columns{};
  std::vector<std::string> key_columns{};

  /// `row` must be empty. Throws BadRecord, naming the column.
  void fill(Row& row, Cells raw, const Shape& schema, const Filling& how) const;
};

class DeclaredTables {
 public:
  static Result<DeclaredTables> from(
      const std::map<std::string, TableOptions, std::less<>>& options);

  /// A table that was not declared has nothing declared.
  const DeclaredTable& operator[](std::string_view table) const;

 private:
  std::map<std::string, DeclaredTable, std::less<>> tables_;
};

}  // namespace weir::cdc
