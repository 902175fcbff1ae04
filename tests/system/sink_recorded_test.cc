// Recordings of Debezium, replicated to a real PostgreSQL and compared with what the source held.
#include <fstream>
#include <map>

#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <fmt/core.h>

#include <weir/debezium.h>
#include <weir/postgres.h>

#include "tests/system/sink_target.h"
#include "tests/unit/api/helpers.h"

namespace weir::live {
namespace {

using test::Strings;

/// The tables of a truth file, a commit at a time.
class RecordedTruth {
 public:
  explicit RecordedTruth(const char* path) : file_(path, std::ios::binary) {
    lines_.push(boost::iostreams::zstd_decompressor());
    lines_.push(file_);
  }

  bool next_commit() {
    std::string line;
    if (!std::getline(lines_, line)) return false;
    const Row commit = Row::from_json(line);
    for (const Cell& table : commit["removed"].cells()) {
      for (const Cell& key : table.cells()) {
        tables_[std::string(table.name())].erase(key.cells()["id"].to_string());
      }
    }
    for (const Cell& table : commit["written"].cells()) {
      auto& rows = tables_[std::string(table.name())];
      for (const Cell& row : table.cells()) {
        const Cell id = row.cells()["id"];
        rows[id.is_absent() ? std::to_string(rows.size()) : id.to_string()] = row.to_json();
      }
    }
    return true;
  }

  void expect_in(const SinkTarget& target) const {
    for (const auto& [table, rows] : tables_) {
      std::string json;
      for (const auto& [key, row] : rows) json += (json.empty() ? "" : ",") + row;
      // Both go through JSON, in which the truth cannot tell the document `null` from a NULL.
      EXPECT_EQ(target.rows(fmt::format("(SELECT to_jsonb(r) FROM {} r)", table)),
                target.rows(fmt::format(
                    "(SELECT to_jsonb(r) FROM jsonb_populate_recordset(NULL::{}, $j$[{}]$j$) r)",
                    table, json)))
          << table;
    }
  }

 private:
  std::ifstream file_;
  boost::iostreams::filtering_istream lines_;
  std::map<std::string, std::map<std::string, std::string>> tables_;
};

class WatchedSink final : public TransactionalSink {
 public:
  WatchedSink(std::unique_ptr<TransactionalSink> sink, std::function<void()> after_commit)
      : sink_(std::move(sink)), after_commit_(std::move(after_commit)) {}

  std::optional<SinkPosition> open() override { return sink_->open(); }
  void write(const TransactionChunk& chunk) override { sink_->write(chunk); }
  void commit(const std::optional<SinkPosition>& from, const SinkPosition& to) override {
    sink_->commit(from, to);
    after_commit_();
  }

 private:
  std::unique_ptr<TransactionalSink> sink_;
  std::function<void()> after_commit_;
};

void expect_edges_after_every_commit(const SinkTarget& target, const TransactionOptions& options) {
  RecordedTruth truth(WEIR_TEST_DATA "/captures/pg-edges.truth.jsonl.zst");
  const auto compare = [&] {
    ASSERT_TRUE(truth.next_commit());
    truth.expect_in(target);
  };
  const SinkFactory postgres = *postgres_sink({.connection = target.uri()});
  Builder builder;
  to_sink(Debezium(builder, {.prefix = "shop", .messages = true}).transactions("txns", options),
          "edges",
          [&](std::string_view name, const std::stop_token& stop) {
            return std::make_unique<WatchedSink>(postgres(name, stop), compare);
          },
          {.batch_bytes = 1});
  TestDriver driver(builder.build(), {.seed = 1, .steps_between_crashes = 40});
  driver.load_capture(WEIR_TEST_DATA "/captures/pg-edges.jsonl.zst");
  ASSERT_TRUE(test::succeeds(driver.finish()));
  EXPECT_FALSE(truth.next_commit());
  EXPECT_EQ(target.rows("(SELECT id, author FROM docs)"), (Strings{"(2,)", "(4,anon)"}));
  EXPECT_EQ(target.rows("(SELECT doc FROM kinds WHERE id = 2)"), Strings{"(null)"});
}

TEST(RecordedReplica, TheEdgesEqualTheTruthInTablesThatWeirMade) {
  expect_edges_after_every_commit(SinkTarget(), {});
}

// With no refill, only the target has the large values that the updates leave out.
TEST(RecordedReplica, TheEdgesEqualTheTruthInTheSourcesOwnSchema) {
  const SinkTarget target(R"(
      CREATE TABLE readings (id int PRIMARY KEY, value int);
      CREATE TABLE docs (id int PRIMARY KEY, title text, body text);
      CREATE TABLE clicks (page text, at int);
      CREATE TABLE kinds (id int PRIMARY KEY, big bigint, money numeric(38, 9), loose numeric,
        ratio float8, flag boolean, day date, at timestamp, at3 timestamp(3), zoned timestamptz,
        clock time, uid uuid, doc jsonb, raw bytea, list int[], words text[]))");
  expect_edges_after_every_commit(target, {.chunk_rows = 1, .refill_unchanged = false});
}

/// The script that the recording was made with, less its one command for psql.
std::string types_schema() {
  std::ifstream file(WEIR_TEST_DATA "/types/postgres.sql");
  std::string script(std::istreambuf_iterator<char>(file), {});
  constexpr std::string_view kCommand = "\\gexec";
  return script.replace(script.find(kCommand), kCommand.size(), ";");
}

void replicate_types(const SinkTarget& target, const DebeziumOptions& source) {
  Builder builder;
  to_postgres(Debezium(builder, source).transactions("txns"), "types",
              {.connection = target.uri()});
  TestDriver driver(builder.build());
  driver.load_capture(WEIR_TEST_DATA "/types/postgres.jsonl.zst");
  EXPECT_TRUE(test::succeeds(driver.finish()));
}

TEST(RecordedReplica, EveryTypeEqualsWhatTheSameScriptWrites) {
  const SinkTarget source(types_schema() + "CALL stream();");
  const SinkTarget target(types_schema() + "DELETE FROM wide;");
  replicate_types(target,
                  {.prefix = "default",
                   .tables = {"public.wide", "public.extremes", "public.toasted", "public.keyed"}});
  // The view puts zoned times in UTC and intervals in seconds. The columns that are left out below
  // are those that docs/rows.md lists as lost by the connector.
  for (const char* rows :
       {"truth", "keyed", "(SELECT id, day, clock, stamp, stamp3, zoned FROM extremes)",
        "(SELECT id, revision, words, raw, docb, markup, pairs, numbers, bigs, "
        "names, uids, docs FROM toasted)"}) {
    EXPECT_FALSE(source.rows(rows).empty());
    EXPECT_EQ(target.rows(rows), source.rows(rows)) << rows;
  }

  target->execute("DELETE FROM wide; DELETE FROM weir_sinks");
  replicate_types(
      target, {.prefix = "strings",
               .tables = {"public.wide"},
               .decode = {.tables = {{"public.wide", {.column_types = {{"raw", "bytes(hex)"}}}}}}});
  EXPECT_EQ(target.rows("truth"), source.rows("truth"));
}

TEST(RecordedReplica, MakesAColumnForEveryTypeOfMysql) {
  const SinkTarget target;
  Builder builder;
  to_postgres(
      Debezium(builder, {.prefix = "default", .tables = {"types.wide"}}).transactions("txns"),
      "types", {.connection = target.uri()});
  TestDriver driver(builder.build());
  driver.load_capture(WEIR_TEST_DATA "/types/mysql.jsonl.zst");
  ASSERT_TRUE(test::succeeds(driver.finish()));
  EXPECT_EQ(target.rows("types.wide").size(), 6U);
  // The values are those of types/mysql.sql.
  EXPECT_EQ(
      target.rows("(SELECT plain, single, whole, raw, bit1, day, clock, stamp, zoned, doc, tags, "
                  "spot->'x' FROM types.wide WHERE id = 11)"),
      Strings{R"((4294967295,1.5,18446744073709551616,"\\x00fffe10",t,2026-02-28,23:59:59.000001,)"
              R"("2026-02-28 23:59:59.999999","2026-02-28 21:59:59.5+00",[1],"a,c",1.5))"});
}

}  // namespace
}  // namespace weir::live
