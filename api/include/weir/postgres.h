// A transactional sink for PostgreSQL, in the library weir::postgres. See docs/sinks.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <weir/result.h>
#include <weir/sink.h>

namespace weir {

/// What becomes of the target's foreign keys and triggers while Weir writes.
enum class ForeignKeys : std::uint8_t {
  /// They do not fire, as in PostgreSQL's own replication: the source has checked the one and run
  /// the other. The user must be allowed to set session_replication_role.
  kTrust,
  /// They fire, at the commit if they are DEFERRABLE.
  kCheck,
};

struct PostgresOptions {
  /// A libpq connection string or URI. What it leaves out comes from libpq's environment variables
  /// and password file. No message shows the password.
  std::string connection{};
  /// The schema to write to. If empty, each table's own: on MySQL, its database's name.
  std::string schema{};
  /// Whether to make what the target lacks, with types that fit the first values seen.
  bool create_tables = true;
  bool add_columns = true;
  ForeignKeys foreign_keys = ForeignKeys::kTrust;
  /// Where each sink keeps its position, as "schema.table". Weir creates it if it is missing.
  std::string position_table = "public.weir_sinks";
};

/// For to_sink. It checks the options, and connects to nothing.
Result<SinkFactory> postgres_sink(PostgresOptions options);

/// Keeps PostgreSQL tables equal to the source's, as of one of its commits.
inline void to_postgres(const Stream<std::string, TransactionChunk>& transactions,
                        std::string_view name, PostgresOptions target,
                        const TransactionalSinkOptions& options = {}, Where at = Where::current()) {
  Result<SinkFactory> make = postgres_sink(std::move(target));
  if (!make) return transactions.graph().report(make.error().message, at);
  to_sink(transactions, name, *std::move(make), options, at);
}

}  // namespace weir
