// A session of the PostgreSQL sink: its settings, its lock and its position. The table that holds
// positions is described in docs/formats/exits.md.
#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <weir/postgres.h>

#include "operators/postgres/catalog.h"
#include "operators/postgres/connection.h"
#include "operators/postgres/values.h"
#include "operators/postgres/writer.h"

namespace weir {
namespace postgres {
namespace {

constexpr int kPositionVersion = 1;

// A large transaction must not time out, and a commit must be on the disk before Kafka forgets it.
constexpr const char* kSessionSettings = R"(
  SELECT set_config('statement_timeout', '0', false),
         set_config('idle_in_transaction_session_timeout', '0', false),
         set_config('TimeZone', 'UTC', false), set_config('lc_monetary', 'C', false),
         set_config('extra_float_digits', '3', false), set_config('array_nulls', 'on', false),
         CASE current_setting('synchronous_commit')
           WHEN 'off' THEN set_config('synchronous_commit', 'local', false) END)";

constexpr const char* kPositionColumns = R"(
  (name text PRIMARY KEY, id integer GENERATED ALWAYS AS IDENTITY, version integer NOT NULL,
   commit_number bigint, source_position bytea, source_position_text text, source_time timestamptz))";

constexpr const char* kEndLockHolder = R"(
  SELECT pg_terminate_backend(pid) FROM pg_catalog.pg_locks
  WHERE locktype = 'advisory' AND classid = $1::oid AND objid = $2::oid AND objsubid = 2
    AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))";

class PostgresSink final : public TransactionalSink {
 public:
  PostgresSink(std::shared_ptr<const PostgresOptions> options, std::string_view name,
               std::stop_token stop)
      : options_(std::move(options)),
        name_(name),
        positions_(quote_qualified(options_->position_table)),
        connection_(options_->connection, std::move(stop)),
        writer_(connection_, *options_) {}

  std::optional<SinkPosition> open() override {
    connection_.query({kSessionSettings}, "configure the session");
    if (options_->foreign_keys == ForeignKeys::kTrust) become_replica();
    ensure_position_table();
    displace_earlier_session();
    return read_position();
  }

  void write(const TransactionChunk& chunk) override {
    doubting_the_catalog([&] {
      if (!std::exchange(in_transaction_, true)) {
        connection_.enqueue({"BEGIN ISOLATION LEVEL READ COMMITTED"}, "begin");
        connection_.enqueue({"SET CONSTRAINTS ALL DEFERRED"}, "defer constraints");
      }
      writer_.write(chunk);
    });
  }

  void commit(const std::optional<SinkPosition>& from, const SinkPosition& to) override {
    doubting_the_catalog([&] {
      writer_.flush();
      if (!move_position(from, to)) throw TryAgain("another session has moved the position");
      connection_.query({"COMMIT"}, fmt::format("commit up to commit {}", to.commit.value));
    });
    in_transaction_ = false;
    has_committed_ = true;
  }

 private:
  // The tables may have been altered since this session read them, so only a new one gives up.
  void doubting_the_catalog(detail::FunctionRef<void()> work) const {
    try {
      work();
    } catch (const Refusal& refusal) {
      if (has_committed_) throw TryAgain(refusal.what());
      throw;
    }
  }

  void become_replica() {
    try {
      connection_.query({"SET session_replication_role = replica"}, "set its role");
    } catch (const Refusal&) {
      throw Fatal(
          "the sink's user may not set session_replication_role, which turns off the target's "
          "foreign keys and triggers; GRANT SET ON PARAMETER session_replication_role to that "
          "user, "
          "or use ForeignKeys::kCheck");
    }
  }

  void ensure_position_table() {
    const std::string purpose = "create " + positions_;
    if (connection_.query({"SELECT to_regclass($1)", {positions_}}, purpose).at(0).at(0)) return;
    try {
      connection_.query({"CREATE TABLE " + positions_ + kPositionColumns}, purpose);
    } catch (const Refusal& refusal) {
      // Another sink has just done the same.
      const std::string& state = refusal.sqlstate();
      if (state != kUniqueViolation && state != "42P07" && state != "42710") throw;
    }
  }

  // The position alone keeps a former owner from committing, but its locks could hold this one up.
  void displace_earlier_session() {
    const Statement find{fmt::format("SELECT tableoid, id FROM {} WHERE name = $1", positions_),
                         {name_}};
    std::vector<Values> lock = connection_.query(find, "read " + positions_);
    if (lock.empty()) {
      connection_.query(
          {fmt::format("INSERT INTO {} (name, version) VALUES ($1, {}) ON CONFLICT DO NOTHING",
                       positions_, kPositionVersion),
           {name_}},
          "write to " + positions_);
      lock = connection_.query(find, "read " + positions_);
    }
    connection_.query({kEndLockHolder, lock.at(0)}, "end this sink's earlier session");
    connection_.query({"SELECT pg_advisory_lock($1::oid::integer, $2::integer)", lock.at(0)},
                      "take this sink's lock");
  }

  std::optional<SinkPosition> read_position() {
    const Values stored =
        connection_
            .query({fmt::format("SELECT version, commit_number, encode(source_position, 'hex'), "
                                "(extract(epoch FROM source_time) * 1000000)::bigint "
                                "FROM {} WHERE name = $1",
                                positions_),
                    {name_}},
                   "read " + positions_)
            .at(0);
    if (std::stoi(*stored[0]) > kPositionVersion) {
      throw Fatal(fmt::format(
          "its position in {} has format {}, which a newer Weir wrote; run that version or a later "
          "one",
          positions_, *stored[0]));
    }
    if (!stored[1]) return std::nullopt;
    const std::string source = absl::HexStringToBytes(stored[2].value_or(""));
    return SinkPosition{{std::stoll(*stored[1])},
                        source.empty() ? Position() : Position::from_bytes(source),
                        Instant(std::chrono::microseconds(std::stoll(stored[3].value_or("0"))))};
  }

  bool move_position(const std::optional<SinkPosition>& from, const SinkPosition& to) {
    const Row cells = Row().set_bytes("source", to.source.bytes()).set("time", to.source_time);
    const Statement move{
        fmt::format("UPDATE {} SET commit_number = $3, source_position = $4, "
                    "source_position_text = $5, source_time = $6 "
                    "WHERE name = $1 AND commit_number IS NOT DISTINCT FROM $2::bigint RETURNING 1",
                    positions_),
        {name_, from ? std::optional(std::to_string(from->commit.value)) : std::nullopt,
         std::to_string(to.commit.value), to_text(cells["source"], {}),
         to.source.empty() ? "" : to.source.to_string(), to_text(cells["time"], {})}};
    return !connection_.query(move, "write to " + positions_).empty();
  }

  std::shared_ptr<const PostgresOptions> options_;
  std::string name_;
  std::string positions_;
  Connection connection_;
  ChangeWriter writer_;
  bool in_transaction_ = false;
  bool has_committed_ = false;
};

}  // namespace
}  // namespace postgres

Result<SinkFactory> postgres_sink(PostgresOptions options) {
  if (const Status read = postgres::check_connection_string(options.connection); !read) {
    return read.error();
  }
  if (options.position_table.find('.') == std::string::npos ||
      options.schema.find('.') != std::string::npos) {
    return Error{
        "the PostgreSQL sink needs a position_table of the form schema.table, and a schema with no "
        "dot"};
  }
  try {
    postgres::quote_qualified(options.position_table);
    if (!options.schema.empty()) postgres::quote_name(options.schema);
  } catch (const BadRecord&) {
    return Error{
        "the PostgreSQL sink needs names of 1 to 63 bytes in its schema and position_table"};
  }
  return SinkFactory([shared = std::make_shared<const PostgresOptions>(std::move(options))](
                         std::string_view name, std::stop_token stop) {
    return std::make_unique<postgres::PostgresSink>(shared, name, std::move(stop));
  });
}

}  // namespace weir
