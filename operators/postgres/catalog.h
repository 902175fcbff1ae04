// The target's tables, read when first needed, and made or widened to fit what arrives.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <weir/change.h>
#include <weir/postgres.h>

#include "operators/postgres/connection.h"
#include "operators/postgres/table.h"

namespace weir::postgres {

/// "schema.table", cut at its first dot, and quoted.
std::string quote_qualified(std::string_view name);

/// What it changes is part of the open transaction, so it must not outlive one that fails.
class TargetCatalog {
 public:
  TargetCatalog(Connection& connection, const PostgresOptions& options)
      : connection_(connection), options_(options) {}

  /// The change's table, with a column for each of its values. Null if there is no such table and
  /// the change has no row to put in one. Throws BadRecord if the options forbid what it needs.
  const TargetTable* table_for(const Change& change);

 private:
  std::string target_name(const std::string& source) const;
  std::optional<TargetTable> read(const std::string& name);
  void create(const std::string& name, const Change& change);
  void widen(const std::string& name, TargetTable& table, const Row& row);

  Connection& connection_;
  const PostgresOptions& options_;
  std::map<std::string, TargetTable> tables_;  // By the source's name.
};

}  // namespace weir::postgres
