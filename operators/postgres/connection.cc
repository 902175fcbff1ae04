#include "operators/postgres/connection.h"

#include <algorithm>
#include <array>
#include <poll.h>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <libpq-fe.h>

namespace weir::postgres {
namespace {

// Replies wait in memory until they are read, and prepared statements in the server's.
constexpr std::size_t kMostInPipeline = 1'000;
constexpr std::size_t kMostPrepared = 1'000;
constexpr std::size_t kCopyPieceBytes = std::size_t{64} << 10U;
constexpr int kMillisPerLookAtStop = 100;

struct Advice {
  std::string_view sqlstate;  // Or its class.
  std::string_view remedy;
};

// Lost connections, deadlocks, a lack of resources, shutdowns, I/O errors, lock timeouts, and a
// primary that has become a standby.
constexpr std::array<std::string_view, 8> kPassingStates = {"08", "40",    "53",    "57",
                                                            "58", "55P03", "25006", "25P03"};

constexpr auto kAdvice = std::to_array<Advice>({
    {"23503",
     "Make the foreign key DEFERRABLE and replicate both of its tables, or use "
     "ForeignKeys::kTrust"},
    {"23", "Drop that constraint from the target, or mend the rows that Weir did not write"},
    {"22", "Give the target's column a type that takes the source's values"},
    {"42501", "Grant that to the sink's user"},
    {"", "Change the target to suit; a restart goes on from the same transaction"},
});

std::string one_line(const char* text) {
  return absl::StrJoin(
      absl::StrSplit(text == nullptr ? "" : text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty()),
      " ");
}

// libpq gives no code for a failure to connect. In another language, this one is waited out too.
bool turns_user_away(std::string_view message) {
  constexpr std::array kPhrases = {"authentication failed", "no password supplied",
                                   "does not exist", "pg_hba.conf", "not permitted to log in"};
  return std::ranges::any_of(
      kPhrases, [&](const char* phrase) { return message.find(phrase) != std::string_view::npos; });
}

}  // namespace

Status check_connection_string(const std::string& connection) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(connection.c_str(), nullptr), PQconninfoFree);
  bool sound = options != nullptr && connection.find('\0') == std::string::npos;
  // An unescaped '@' or '/' in a URI's password moves part of it to where messages would show it.
  const bool is_uri = connection.starts_with("postgres");
  for (const PQconninfoOption* each = options.get(); sound && each->keyword != nullptr; ++each) {
    const std::string_view keyword = each->keyword;
    const std::string_view value = each->val == nullptr ? "" : each->val;
    if (keyword == "port") sound = value.find_first_not_of("0123456789,") == std::string_view::npos;
    if (is_uri && (keyword == "host" || keyword == "dbname")) {
      sound = value.find('@') == std::string_view::npos;
    }
  }
  if (sound) return {};
  return Error{
      "the PostgreSQL connection string cannot be read; write it as \"host=H dbname=D user=U\" or "
      "\"postgresql://U@H/D\", and quote or percent-encode a password, or put it in PGPASSWORD"};
}

Connection::Connection(const std::string& connection, std::stop_token stop)
    : connection_(nullptr, PQfinish), stop_(std::move(stop)) {
  // The user's string overrides what comes before it. With these, a silent peer is found out.
  const std::vector<std::pair<const char*, const char*>> settings = {
      {"fallback_application_name", "weir"},
      {"connect_timeout", "10"},
      {"keepalives_idle", "15"},
      {"keepalives_interval", "5"},
      {"tcp_user_timeout", "60000"},
      {"dbname", connection.c_str()},
      {"client_encoding", "UTF8"},
      {nullptr, nullptr}};
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : settings) {
    keywords.push_back(keyword);
    values.push_back(value);
  }
  connection_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    const std::string message = one_line(PQerrorMessage(connection_.get()));
    if (!turns_user_away(message)) throw TryAgain(message);
    throw Fatal(message +
                ". Correct the user, the password or the database that the sink is given");
  }
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  expect_sent(PQsetnonblocking(connection_.get(), 1) == 0 ? 1 : 0);
}

void Connection::enqueue(const Statement& statement, std::string purpose) {
  if (awaited_.empty()) expect_sent(PQenterPipelineMode(connection_.get()));
  auto prepared = prepared_.find(statement.sql);
  if (prepared == prepared_.end() && prepared_.size() < kMostPrepared) {
    prepared = prepared_.emplace(statement.sql, fmt::format("weir{}", prepared_.size())).first;
    expect_sent(PQsendPrepare(connection_.get(), prepared->second.c_str(), statement.sql.c_str(),
                              static_cast<int>(statement.types.size()), statement.types.data()));
    awaited_.push_back(purpose);
  }
  send(statement, prepared == prepared_.end() ? nullptr : prepared->second.c_str());
  awaited_.push_back(std::move(purpose));
  if (awaited_.size() >= kMostInPipeline) drain();
}

void Connection::drain() {
  if (awaited_.empty()) return;
  expect_sent(PQpipelineSync(connection_.get()));
  for (; !awaited_.empty(); awaited_.pop_front()) last_reply(awaited_.front());
  check(next_reply(), "end a pipeline");
  expect_sent(PQexitPipelineMode(connection_.get()));
}

std::vector<Values> Connection::query(const Statement& statement, std::string_view purpose) {
  drain();
  send(statement, nullptr);
  const Reply reply = last_reply(purpose);
  std::vector<Values> rows(static_cast<std::size_t>(PQntuples(reply.get())));
  for (int row = 0; Values & values : rows) {
    for (int column = 0; column < PQnfields(reply.get()); ++column) {
      values.emplace_back();
      if (PQgetisnull(reply.get(), row, column) == 0) {
        values.back() = PQgetvalue(reply.get(), row, column);
      }
    }
    ++row;
  }
  return rows;
}

void Connection::copy(const std::string& sql, std::string_view lines, std::string_view purpose) {
  drain();
  send({sql}, nullptr);
  check(next_reply(), purpose);
  // Zero means that the buffer is full for now.
  const auto put = [this](const auto& attempt) {
    int outcome = attempt();
    for (; outcome == 0; outcome = attempt()) wait();
    expect_sent(outcome);
  };
  while (!lines.empty()) {
    const std::string_view piece = lines.substr(0, kCopyPieceBytes);
    put([&] {
      return PQputCopyData(connection_.get(), piece.data(), static_cast<int>(piece.size()));
    });
    lines.remove_prefix(piece.size());
  }
  put([&] { return PQputCopyEnd(connection_.get(), nullptr); });
  last_reply(purpose);
}

void Connection::send(const Statement& statement, const char* prepared_as) {
  std::vector<const char*> values;
  values.reserve(statement.values.size());
  for (const auto& value : statement.values) values.push_back(value ? value->c_str() : nullptr);
  const int count = static_cast<int>(values.size());
  const Oid* types = statement.types.empty() ? nullptr : statement.types.data();
  expect_sent(prepared_as != nullptr
                  ? PQsendQueryPrepared(connection_.get(), prepared_as, count, values.data(),
                                        nullptr, nullptr, 0)
                  : PQsendQueryParams(connection_.get(), statement.sql.c_str(), count, types,
                                      values.data(), nullptr, nullptr, 0));
}

void Connection::expect_sent(int outcome) const {
  if (outcome != 1) throw TryAgain(one_line(PQerrorMessage(connection_.get())));
}

Connection::Reply Connection::next_reply() {
  while (PQisBusy(connection_.get()) != 0) wait();
  return {PQgetResult(connection_.get()), PQclear};
}

// A null follows each statement's reply. Reading it leaves the session usable after a refusal.
Connection::Reply Connection::last_reply(std::string_view purpose) {
  Reply reply = next_reply();
  while (reply && PQstatus(connection_.get()) == CONNECTION_OK && next_reply()) {
  }
  check(reply, purpose);
  return reply;
}

void Connection::check(const Reply& reply, std::string_view purpose) const {
  const ExecStatusType status = PQresultStatus(reply.get());
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_IN ||
      status == PGRES_PIPELINE_SYNC) {
    return;
  }
  const auto field = [&](int code) { return one_line(PQresultErrorField(reply.get(), code)); };
  const std::string sqlstate = field(PG_DIAG_SQLSTATE);
  if (sqlstate.empty()) expect_sent(0);

  std::string cause = field(PG_DIAG_MESSAGE_PRIMARY);
  if (const std::string detail = field(PG_DIAG_MESSAGE_DETAIL); !detail.empty()) {
    cause += fmt::format(" ({:.300})", detail);
  }
  const auto covers = [&](std::string_view state) { return sqlstate.starts_with(state); };
  if (std::ranges::any_of(kPassingStates, covers)) throw TryAgain(cause);
  throw Refusal(fmt::format("PostgreSQL refused to {}: {:.600} [{}]. {}", purpose, cause, sqlstate,
                            std::ranges::find_if(kAdvice, covers, &Advice::sqlstate)->remedy),
                sqlstate);
}

// It reads while it writes, or a long pipeline would leave both sides waiting to write.
void Connection::wait() {
  if (stop_.stop_requested()) throw TryAgain("the task has been given up");
  const int unsent = PQflush(connection_.get());
  if (unsent < 0) expect_sent(0);
  // A flush may have read the very reply that is awaited.
  if (unsent == 0 && PQisBusy(connection_.get()) == 0) return;
  pollfd socket{PQsocket(connection_.get()), POLLIN, 0};
  if (unsent > 0) socket.events |= POLLOUT;
  poll(&socket, 1, kMillisPerLookAtStop);
  expect_sent(PQconsumeInput(connection_.get()));
}

}  // namespace weir::postgres
