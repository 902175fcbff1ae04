#include <mysql.h>
#include <stdexcept>

#include <absl/strings/str_split.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include "tools/reconcile/snapshot.h"

namespace weir::tools {
namespace {

// As bytes, because a collation would put "Web" and "web" in one group.
constexpr SqlDialect kMysqlSql{'`', "CAST(CAST({} AS CHAR) AS BINARY)"};

template <class T>
using Held = std::unique_ptr<T, void (*)(T*)>;

class MysqlConnection {
 public:
  /// What the URL leaves out comes from MySQL's option files and MYSQL_PWD, as for its own client.
  explicit MysqlConnection(const std::string& url) : mysql_(mysql_init(nullptr), mysql_close) {
    const Held<CURLU> parsed(curl_url(), curl_url_cleanup);
    if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_NON_SUPPORT_SCHEME) != 0) {
      throw std::runtime_error("--source should be mysql://USER@HOST:PORT/DATABASE");
    }
    const auto part = [&](CURLUPart which) {
      char* text = nullptr;
      curl_url_get(parsed.get(), which, &text, CURLU_URLDECODE);
      return std::unique_ptr<char, void (*)(void*)>(text, curl_free);
    };
    if (part(CURLUPART_QUERY)) {
      throw std::runtime_error("a mysql:// URL takes no options; put ssl-ca and such in ~/.my.cnf");
    }
    constexpr unsigned kConnectSeconds = 10;
    mysql_options(mysql_.get(), MYSQL_READ_DEFAULT_GROUP, "weir");
    mysql_options(mysql_.get(), MYSQL_OPT_CONNECT_TIMEOUT, &kConnectSeconds);
    mysql_options(mysql_.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    const auto port = part(CURLUPART_PORT);
    const auto path = part(CURLUPART_PATH);
    if (mysql_real_connect(mysql_.get(), part(CURLUPART_HOST).get(), part(CURLUPART_USER).get(),
                           part(CURLUPART_PASSWORD).get(), path ? path.get() + 1 : nullptr,
                           port ? static_cast<unsigned>(std::stoi(port.get())) : 0, nullptr,
                           0) == nullptr) {
      fail();
    }
  }

  std::vector<Texts> run(const std::string& sql) {
    if (mysql_real_query(mysql_.get(), sql.data(), sql.size()) != 0) fail();
    const Held<MYSQL_RES> result(mysql_store_result(mysql_.get()), mysql_free_result);
    if (mysql_errno(mysql_.get()) != 0) fail();
    std::vector<Texts> rows;
    while (MYSQL_ROW cells = result ? mysql_fetch_row(result.get()) : nullptr) {
      const auto* lengths = mysql_fetch_lengths(result.get());
      Texts& row = rows.emplace_back(mysql_num_fields(result.get()));
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (cells[i] != nullptr) row[i].emplace(cells[i], lengths[i]);
      }
    }
    return rows;
  }

  bool is_mariadb() const { return mariadb_connection(mysql_.get()) != 0; }
  auto version() const { return mysql_get_server_version(mysql_.get()); }

 private:
  [[noreturn]] void fail() const {
    throw std::runtime_error(std::string("MySQL: ") + mysql_error(mysql_.get()));
  }

  Held<MYSQL> mysql_;
};

// A GTID is better: a heartbeat on a table that Weir does not read moves that, and not the binlog's
// place.
Applied end_of_log(MysqlConnection& mysql) {
  if (!mysql.is_mariadb()) {
    const Texts ids = mysql.run("SELECT @@gtid_mode, @@server_uuid, @@GLOBAL.gtid_executed").at(0);
    const std::string executed = ids[2].value_or("");
    for (const auto set : absl::StrSplit(executed, absl::ByAnyChar(",\n"))) {
      if (ids[0] == "ON" && set.substr(0, set.find(':')) == ids[1].value()) {
        return {.gtid = std::string(set)};
      }
    }
  }
  constexpr unsigned kRenamedIn = 80200;
  const bool renamed = !mysql.is_mariadb() && mysql.version() >= kRenamedIn;
  const std::vector<Texts> log =
      mysql.run(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (log.empty()) throw std::runtime_error("the server keeps no binary log");
  return {.binlog = log[0].at(0).value() + ":" + log[0].at(1).value()};
}

class MysqlSnapshot final : public Snapshot {
 public:
  MysqlSnapshot(const std::string& url, const Question& question, std::chrono::seconds lock_timeout)
      : question_(question), reader_(url) {
    reader_.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    reader_.run("SET SESSION time_zone = '+00:00'");
    const std::string begin = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";
    try {
      MysqlConnection locker(url);  // Starting a transaction would free a session's own lock.
      locker.run(fmt::format("SET SESSION lock_wait_timeout = {}", lock_timeout.count()));
      locker.run("LOCK TABLES " + kMysqlSql.table(question.table) + " READ");
      reader_.run(begin);
      place_ = end_of_log(reader_);
    } catch (const std::runtime_error& error) {
      place_ = Error{
          fmt::format("the end of the log could not be read under a lock ({})", error.what())};
      reader_.run(begin);
    }
  }

  Result<Applied> place() const override { return place_; }

  void count_into(Tally& tally) override {
    for (const Texts& row : reader_.run(kMysqlSql.select(question_))) tally.add_answer(row);
  }

 private:
  const Question& question_;
  MysqlConnection reader_;
  Result<Applied> place_ = Applied();
};

}  // namespace

std::unique_ptr<Snapshot> open_mysql(const std::string& url, const Question& question,
                                     std::chrono::seconds lock_timeout) {
  return std::make_unique<MysqlSnapshot>(url, question, lock_timeout);
}

}  // namespace weir::tools
