// The PostgreSQL sink's sessions, on changes that are made up for each case.
#include <future>

#include <fmt/core.h>

#include <weir/postgres.h>

#include "tests/system/sink_target.h"
#include "tests/unit/api/helpers.h"

namespace weir::live {
namespace {

using namespace std::chrono_literals;
using enum ChangeKind;
using test::mentions;
using test::Strings;
using Changes = std::vector<Change>;

Row with_id(std::int64_t id) { return Row().set("id", id); }

/// A change to a table whose key is its `id`.
Change keyed(ChangeKind kind, const std::string& table, const Row& row) {
  return {.table = "public." + table,
          .kind = kind,
          .key = Row().set("id", row["id"]),
          .after = kind == kDelete ? Row() : row};
}

Changes key_update(const std::string& table, std::int64_t from, const Row& row) {
  Changes halves = {keyed(kDelete, table, with_id(from)), keyed(kInsert, table, row)};
  halves[0].other_key = halves[1].key;
  halves[1].other_key = halves[0].key;
  return halves;
}

/// An open session.
class Writing {
 public:
  explicit Writing(const SinkTarget& target, PostgresOptions options = {},
                   std::stop_token stop = {}) {
    if (options.connection.empty()) options.connection = target.uri();
    sink_ = (*postgres_sink(options))("sink", std::move(stop));
    position_ = sink_->open();
  }

  void write(const Changes& changes, SnapshotKind snapshot = SnapshotKind::kNone) {
    sink_->write({.commit = next(), .snapshot = snapshot, .changes = changes});
  }
  void commit() {
    const SinkPosition to{.commit = next(), .source_time = Instant(1'234'567'890'123'456us)};
    sink_->commit(position_, to);
    position_ = to;
  }
  void apply(const Changes& changes, SnapshotKind snapshot = SnapshotKind::kNone) {
    write(changes, snapshot);
    commit();
  }
  const std::optional<SinkPosition>& position() const { return position_; }

 private:
  CommitNumber next() const { return {position_ ? position_->commit.value + 1 : 0}; }

  std::unique_ptr<TransactionalSink> sink_;
  std::optional<SinkPosition> position_;
};

/// The message of what `work` throws, after "again: " or "stop: ".
std::string outcome_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const TryAgain& obstacle) {
    return std::string("again: ") + obstacle.what();
  } catch (const std::exception& failure) {
    return std::string("stop: ") + failure.what();
  }
  return "it succeeded";
}

/// Enough new rows for a COPY.
Changes many(ChangeKind kind, const std::string& table, Row row, int count = 100) {
  Changes changes;
  changes.reserve(count);
  for (int id = 1; id <= count; ++id) changes.push_back(keyed(kind, table, row.set("id", id)));
  return changes;
}

TEST(PostgresSink, HostileNamesAndValuesStayData) {
  const SinkTarget target("CREATE TABLE victim (id int); INSERT INTO victim VALUES (1)");
  const std::string table = R"(x"; DROP TABLE victim; --.y)";
  const Strings columns = {
      R"(a" text); DROP TABLE victim; --)", "$1", "select", "Mixed Case", "b'\\\n", "é😀", "{}"};
  const std::string value = "'); DROP TABLE victim; --\n\\.\n\\N\t$1 \"{a,b}\" \r😀";
  Row row = with_id(0).set("list", Strings{value, "NULL", ""});
  for (const std::string& column : columns) row.set(column, value);

  Writing sink(target, {.schema = R"(s"'; --)", .position_table = R"(public.p"; --)"});
  sink.apply(many(kInsert, table, row));
  sink.apply({keyed(kDelete, table, with_id(1)), keyed(kUpdate, table, row.set("id", 2))});
  sink.apply(key_update(table, 3, row.set("id", 300).set(R"(late"); --)", value)));

  const std::string quoted = R"("s""'; --"."x""; DROP TABLE victim; --.y")";
  const std::vector<SqlRow> rows =
      target->query("SELECT *, list[1] AS one, list[2] || list[3] || '.' AS rest FROM " + quoted +
                    " ORDER BY id");
  ASSERT_EQ(rows.size(), 99U);
  for (const SqlRow& stored : rows) {
    for (const std::string& column : columns) ASSERT_EQ(stored.at(column), value);
    ASSERT_EQ(stored.at("one"), value);
    ASSERT_EQ(stored.at("rest"), "NULL.");
  }
  EXPECT_EQ(rows.back().at(R"(late"); --)"), value);
  sink.apply({{.table = "public." + table, .kind = kTruncate}});
  EXPECT_EQ(target.rows(quoted), Strings());
  EXPECT_EQ(target.rows("victim"), Strings{"(1)"});
}

TEST(PostgresSink, RefusesWhatItCannotWriteFaithfully) {
  const SinkTarget target(
      "CREATE TABLE t (id int PRIMARY KEY, day date, raw bytea, word varchar(3))");
  const auto refusal = [&](const Change& change, const PostgresOptions& options = {}) {
    return outcome_of([&] { Writing(target, options).apply({change}); });
  };
  const auto insert = [](std::string_view column, const auto& value) {
    return keyed(kInsert, "t", with_id(1).set(column, value));
  };
  EXPECT_TRUE(mentions(refusal(insert(std::string(64, 'c'), 1)), {"stop:", "63 bytes", "map()"}));
  EXPECT_TRUE(mentions(refusal(insert("word", std::string("a\0b", 3))), {"stop:", "zero byte"}));
  EXPECT_TRUE(mentions(refusal(insert("day", 20260228)), {"stop:", "\"day\"", "column_types"}));
  EXPECT_TRUE(mentions(refusal(insert("raw", "AP8=")), {"stop:", "\"raw\"", "column_types"}));
  EXPECT_TRUE(mentions(refusal(insert("word", "long")),
                       {"stop:", R"({"id":1})", "too long", "a type that"}));
  EXPECT_TRUE(mentions(refusal(insert("more", 1), {.add_columns = false}),
                       {"stop:", R"(ALTER TABLE "public"."t" ADD COLUMN "more" bigint)"}));
  EXPECT_TRUE(mentions(refusal(keyed(kInsert, "u", with_id(1)), {.create_tables = false}),
                       {"stop:", R"(no table "public"."u")"}));
  EXPECT_TRUE(mentions(refusal({.table = "public.t", .kind = kDelete}),
                       {"stop:", "REPLICA IDENTITY FULL"}));
  EXPECT_TRUE(
      mentions(refusal(keyed(kInsert, "weir_sinks", with_id(1))), {"stop:", "position_table"}));
  EXPECT_EQ(target.rows("t"), Strings());
  target->execute("UPDATE weir_sinks SET version = 2");
  EXPECT_TRUE(mentions(refusal(insert("word", "ok")), {"stop:", "newer Weir"}));
}

TEST(PostgresSink, WritesValuesThatNoRecordingHas) {
  const SinkTarget target(R"(CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      twice int GENERATED ALWAYS AS (id * 2) STORED, day date, far timestamp, span interval,
      grid int[], bits varbit, flag smallint))");
  using Grid = std::vector<std::vector<int>>;
  const Row row =
      with_id(1)
          .set("twice", 2)
          .set("day", Date(std::chrono::year(-43) / 3 / 15))
          .set("far", DateTime(std::chrono::local_days(std::chrono::year(12345) / 6 / 7)))
          .set("span", -9'007'199'254'740'993us)
          .set("grid", Grid{{1, 2}, {3, 4}})
          .set_bytes("bits", "\x01\x02")
          .set("flag", true);
  Writing(target).apply({keyed(kInsert, "t", row), keyed(kUpdate, "t", row)});
  EXPECT_EQ(target.rows("t"), Strings{R"((1,2,"0044-03-15 BC","12345-06-07 00:00:00",)"
                                      R"(-2501999:47:34.740993,"{{1,2},{3,4}}",1000000001,1))"});
}

TEST(PostgresSink, AKeylessChangeTouchesOneOfSeveralEqualRows) {
  const SinkTarget target(
      R"(CREATE TABLE t (n int, doc json, price numeric(6, 2)) PARTITION BY LIST (n);
      CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t DEFAULT)");
  const auto row = [](std::optional<int> n) {
    return Row().set("n", n).set("doc", "[1]").set("price", Decimal("1.5"));
  };
  const auto keyless = [](ChangeKind kind, const Row& before, const Row& after) {
    return Change{.table = "public.t", .kind = kind, .before = before, .after = after};
  };
  Writing sink(target);
  const Change one = keyless(kInsert, {}, row(1));
  const Change null = keyless(kInsert, {}, row(std::nullopt));
  sink.apply({one, one, one, null, null});
  sink.apply({keyless(kDelete, row(1), {}), keyless(kUpdate, row(std::nullopt), row(7))});
  EXPECT_EQ(target.rows("t"),
            (Strings{"(,[1],1.50)", "(1,[1],1.50)", "(1,[1],1.50)", "(7,[1],1.50)"}));
}

std::string family_schema(std::string_view rule) {
  return fmt::format(R"(CREATE TABLE parent (id int PRIMARY KEY);
      CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent {}))",
                     rule);
}

TEST(PostgresSink, ASnapshotMayBringChildrenBeforeTheirParents) {
  const Changes snapshot = {keyed(kRead, "child", with_id(1).set("parent", 5)),
                            keyed(kRead, "parent", with_id(5))};
  const Changes again = {{.table = "public.parent", .kind = kTruncate},
                         {.table = "public.child", .kind = kTruncate},
                         keyed(kRead, "child", with_id(2).set("parent", 6)),
                         keyed(kRead, "parent", with_id(6))};
  for (const ForeignKeys mode : {ForeignKeys::kTrust, ForeignKeys::kCheck}) {
    const SinkTarget target(family_schema(mode == ForeignKeys::kCheck ? "DEFERRABLE" : ""));
    Writing sink(target, {.foreign_keys = mode});
    sink.apply(snapshot, SnapshotKind::kInitial);

    // A reader that began earlier keeps its rows, which it would not after a TRUNCATE.
    target->execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    sink.apply(again, SnapshotKind::kRepeated);
    EXPECT_EQ(target.rows("child"), Strings{"(1,5)"});
    target->execute("COMMIT");
    EXPECT_EQ(target.rows("child"), Strings{"(2,6)"});
    EXPECT_EQ(target.rows("parent"), Strings{"(6)"});
  }
  const SinkTarget strict(family_schema(""));
  EXPECT_TRUE(mentions(
      outcome_of([&] { Writing(strict, {.foreign_keys = ForeignKeys::kCheck}).apply(snapshot); }),
      {"stop:", "child_parent_fkey", "DEFERRABLE", "kTrust"}));
}

// As from MySQL 8.0, whose log leaves cascades out.
TEST(PostgresSink, CheckedForeignKeysCascade) {
  const SinkTarget target(family_schema("ON UPDATE CASCADE ON DELETE CASCADE"));
  Writing sink(target, {.foreign_keys = ForeignKeys::kCheck});
  sink.apply(
      {keyed(kInsert, "parent", with_id(1)), keyed(kInsert, "child", with_id(1).set("parent", 1))});
  sink.apply(key_update("parent", 1, with_id(2)));
  EXPECT_EQ(target.rows("child"), Strings{"(1,2)"});
  sink.apply({key_update("parent", 2, with_id(3)).front()});
  EXPECT_EQ(target.rows("child"), Strings());
}

TEST(PostgresSink, BulkGoesByCopyAndMayMeetRowsThatAreThere) {
  const SinkTarget target(R"(CREATE TABLE t (id int PRIMARY KEY, word text,
                                             how text DEFAULT left(current_query(), 4)))");
  Writing sink(target);
  sink.apply(many(kRead, "t", Row().set("word", "old")), SnapshotKind::kInitial);
  sink.apply(many(kRead, "t", Row().set("word", "new"), 2'500), SnapshotKind::kRepeated);
  EXPECT_EQ(target.rows("(SELECT word, how, count(*) FROM t GROUP BY 1, 2)"),
            (Strings{"(new,COPY,100)", "(new,WITH,2400)"}));
}

TEST(PostgresSink, ANewSessionEndsTheOldAndFindsItsPosition) {
  const SinkTarget target;
  Writing zombie(target);
  EXPECT_FALSE(zombie.position());
  zombie.apply({keyed(kInsert, "t", with_id(1))});
  zombie.write(many(kUpdate, "t", Row().set("by", "zombie"), 1'500));

  Writing owner(target);
  ASSERT_TRUE(owner.position());
  EXPECT_EQ(owner.position()->commit, zombie.position()->commit);
  EXPECT_EQ(owner.position()->source_time, zombie.position()->source_time);
  owner.apply({keyed(kUpdate, "t", with_id(1).set("by", "owner"))});
  EXPECT_TRUE(outcome_of([&] { zombie.commit(); }).starts_with("again:"));
  EXPECT_EQ(target.rows("t"), Strings{"(1,owner)"});
}

TEST(PostgresSink, CommitsNothingIfThePositionHasMoved) {
  const SinkTarget target("CREATE TABLE t (id int)");
  {
    Writing sink(target);
    sink.write({keyed(kInsert, "t", with_id(1))});
    target->execute("UPDATE weir_sinks SET commit_number = 9");
    EXPECT_TRUE(mentions(outcome_of([&] { sink.commit(); }), {"again:", "moved the position"}));
  }
  EXPECT_EQ(target.rows("t"), Strings());
}

TEST(PostgresSink, GivesUpAWaitWhenAskedToStop) {
  const SinkTarget target("CREATE TABLE t (id int)");
  std::stop_source stop;
  Writing sink(target, {}, stop.get_token());
  target->execute("BEGIN; LOCK t");
  auto outcome = std::async(std::launch::async, outcome_of,
                            [&] { sink.apply({keyed(kInsert, "t", with_id(1))}); });
  await("the sink to wait", [&] {
    return !target->query("SELECT 1 FROM pg_locks WHERE relation = 't'::regclass AND NOT granted")
                .empty();
  });
  stop.request_stop();
  EXPECT_TRUE(mentions(outcome.get(), {"again:", "given up"}));
}

TEST(PostgresSink, TellsAnOutageFromAMistakeAndShowsNoPassword) {
  const SinkTarget target;
  const auto server = connect(Dbms::kPostgres);
  const auto open_as = [&](const std::string& user, ForeignKeys mode = ForeignKeys::kTrust) {
    const std::string outcome = outcome_of([&] {
      Writing(target,
              {.connection = target.uri() + "?password=hunter2&user=" + user, .foreign_keys = mode})
          .apply({keyed(kInsert, "t", with_id(1))});
    });
    EXPECT_FALSE(mentions(outcome, {"hunter2"}));
    return outcome;
  };
  server->execute("ALTER DATABASE " + target.name() + " ALLOW_CONNECTIONS false");
  EXPECT_TRUE(mentions(open_as("postgres"), {"again:", "not currently accepting"}));
  server->execute("ALTER DATABASE " + target.name() + " ALLOW_CONNECTIONS true");

  const std::string user = unique_name("user");
  EXPECT_TRUE(mentions(open_as(user), {"stop:", user, "Correct the user"}));
  server->execute("CREATE ROLE " + user + " LOGIN");
  EXPECT_TRUE(mentions(open_as(user), {"stop:", "GRANT SET ON PARAMETER"}));
  EXPECT_TRUE(
      mentions(open_as(user, ForeignKeys::kCheck), {"stop:", "schema public", "Grant that"}));
  target->execute("GRANT CREATE ON SCHEMA public TO " + user +
                  "; GRANT SET ON PARAMETER session_replication_role TO " + user);
  EXPECT_EQ(open_as(user), "it succeeded");
}

}  // namespace
}  // namespace weir::live
