#include "tests/support/database.h"

#include <mysql.h>
#include <stdexcept>

#include <libpq-fe.h>

namespace weir::live {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

[[noreturn]] void fail(const std::string& statement, const char* reason) {
  throw std::runtime_error(statement.substr(0, 200) + ": " + reason);
}

class PostgresSession final : public Session {
 public:
  explicit PostgresSession(const std::string& database)
      : connection_(PQconnectdb((setting("WEIR_TEST_POSTGRES") + "/" + database).c_str()),
                    PQfinish) {
    if (PQstatus(connection_.get()) != CONNECTION_OK) {
      fail("connecting to PostgreSQL", PQerrorMessage(connection_.get()));
    }
  }

  std::vector<SqlRow> query(const std::string& statement) override {
    const auto result = run(statement);
    std::vector<SqlRow> rows(PQntuples(result.get()));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        const bool null = PQgetisnull(result.get(), row, column) != 0;
        rows[row][PQfname(result.get(), column)] =
            null ? "null" : PQgetvalue(result.get(), row, column);
      }
    }
    return rows;
  }

  std::int64_t execute(const std::string& statement) override {
    const std::string count = PQcmdTuples(run(statement).get());
    return count.empty() ? 0 : std::stoll(count);
  }

  std::string commit() override {
    std::string xid = query("SELECT pg_current_xact_id()::xid AS xid").at(0).at("xid");
    run("COMMIT");
    return xid;
  }

 private:
  Owned<PGresult> run(const std::string& statement) {
    Owned<PGresult> result(PQexec(connection_.get(), statement.c_str()), PQclear);
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      fail(statement, PQerrorMessage(connection_.get()));
    }
    return result;
  }

  Owned<PGconn> connection_;
};

class MysqlSession final : public Session {
 public:
  explicit MysqlSession(const std::string& database)
      : connection_(mysql_init(nullptr), mysql_close) {
    if (mysql_real_connect(connection_.get(), "127.0.0.1", "root", "", database.c_str(),
                           std::stoi(setting("WEIR_TEST_MYSQL_PORT")), nullptr, 0) == nullptr) {
      fail("connecting to MySQL", mysql_error(connection_.get()));
    }
    run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  }

  std::vector<SqlRow> query(const std::string& statement) override {
    run(statement);
    const Owned<MYSQL_RES> result(mysql_store_result(connection_.get()), mysql_free_result);
    if (!result) fail(statement, "no result");
    const MYSQL_FIELD* fields = mysql_fetch_fields(result.get());
    std::vector<SqlRow> rows;
    while (MYSQL_ROW cells = mysql_fetch_row(result.get())) {
      SqlRow& row = rows.emplace_back();
      for (unsigned column = 0; column < mysql_num_fields(result.get()); ++column) {
        row[fields[column].name] = cells[column] == nullptr ? "null" : cells[column];
      }
    }
    return rows;
  }

  std::int64_t execute(const std::string& statement) override {
    run(statement);
    return static_cast<std::int64_t>(mysql_affected_rows(connection_.get()));
  }

  // Tests commit from one thread, so the last GTID of "UUID:1-N" is this transaction's.
  std::string commit() override {
    run("COMMIT");
    const std::string executed = query("SELECT @@gtid_executed AS gtids").at(0).at("gtids");
    if (executed.empty()) return {};
    return executed.substr(0, executed.find(':') + 1) +
           executed.substr(executed.find_last_of(":-") + 1);
  }

 private:
  void run(const std::string& statement) {
    if (mysql_real_query(connection_.get(), statement.data(), statement.size()) != 0) {
      fail(statement, mysql_error(connection_.get()));
    }
  }

  Owned<MYSQL> connection_;
};

}  // namespace

std::unique_ptr<Session> connect(Dbms dbms, const std::string& database) {
  if (dbms == Dbms::kMysql) return std::make_unique<MysqlSession>(database);
  return std::make_unique<PostgresSession>(database);
}

}  // namespace weir::live
