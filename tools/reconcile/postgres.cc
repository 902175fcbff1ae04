#include <fmt/core.h>

#include "operators/postgres/connection.h"
#include "tools/reconcile/snapshot.h"

namespace weir::tools {
namespace {

constexpr SqlDialect kPostgresSql{'"', "to_json({}) #>> '{{}}'"};

class PostgresSnapshot final : public Snapshot {
 public:
  PostgresSnapshot(const std::string& url, const Question& question,
                   std::chrono::seconds lock_timeout)
      : question_(question), connection_(url, {}) {
    run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    // Going back to the savepoint frees the lock, and keeps the snapshot that the SELECT took.
    run("SAVEPOINT unlocked");
    try {
      run(fmt::format("SET LOCAL lock_timeout = '{}s'", lock_timeout.count()));
      run("LOCK TABLE " + kPostgresSql.table(question.table) + " IN SHARE MODE");
      place_ = Applied{.lsn = run("SELECT pg_current_wal_insert_lsn()").at(0).at(0).value()};
    } catch (const std::runtime_error& error) {
      place_ = Error{fmt::format("the table could not be locked for a moment ({})", error.what())};
    }
    run("ROLLBACK TO unlocked");
  }

  Result<Applied> place() const override { return place_; }

  void count_into(Tally& tally) override {
    for (const Texts& row : run(kPostgresSql.select(question_))) tally.add_answer(row);
  }

 private:
  std::vector<Texts> run(const std::string& sql) { return connection_.query({sql}, "answer"); }

  const Question& question_;
  postgres::Connection connection_;
  Result<Applied> place_ = Applied();
};

}  // namespace

std::unique_ptr<Snapshot> open_postgres(const std::string& url, const Question& question,
                                        std::chrono::seconds lock_timeout) {
  if (const Status valid = postgres::check_connection_string(url); !valid) {
    throw std::runtime_error(valid.error().message);
  }
  return std::make_unique<PostgresSnapshot>(url, question, lock_timeout);
}

}  // namespace weir::tools
