// A session with PostgreSQL. Only connection.cc sees libpq.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/result.h>

struct pg_conn;
struct pg_result;

namespace weir::postgres {

/// Values in PostgreSQL's text form, none of which holds a zero byte.
using Values = std::vector<std::optional<std::string>>;

struct Statement {
  std::string sql{};
  Values values{};
  std::vector<std::uint32_t> types{};  ///< The values' oids. If empty, the server infers them.
};

/// The server has refused a statement, and would do so again.
class Refusal : public std::runtime_error {
 public:
  Refusal(const std::string& message, std::string sqlstate)
      : std::runtime_error(message), sqlstate_(std::move(sqlstate)) {}

  const std::string& sqlstate() const { return sqlstate_; }

 private:
  std::string sqlstate_;
};

inline constexpr std::string_view kUniqueViolation = "23505";

/// The error never quotes the string, which may hold a password.
Status check_connection_string(const std::string& connection);

/// Every call throws TryAgain for what time may mend, and Refusal for the rest. `purpose` completes
/// the words "PostgreSQL refused to". Destroying it rolls back what is not committed.
class Connection {
 public:
  /// Throws Fatal if the server turns the user away.
  Connection(const std::string& connection, std::stop_token stop);

  /// Sends a statement and does not wait for it, so a later call may be the one to report it.
  void enqueue(const Statement& statement, std::string purpose);
  /// Waits for all that was enqueued.
  void drain();

  /// These two drain first.
  std::vector<Values> query(const Statement& statement, std::string_view purpose);
  /// `sql` is a COPY FROM STDIN, and `lines` are in its text format.
  void copy(const std::string& sql, std::string_view lines, std::string_view purpose);

 private:
  using Reply = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  void send(const Statement& statement, const char* prepared_as);
  void expect_sent(int outcome) const;
  Reply next_reply();
  Reply last_reply(std::string_view purpose);
  void check(const Reply& reply, std::string_view purpose) const;
  void wait();

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::stop_token stop_;
  std::map<std::string, std::string> prepared_;  // Names, by SQL.
  std::deque<std::string> awaited_;              // The purposes of what is in the pipeline.
};

}  // namespace weir::postgres
