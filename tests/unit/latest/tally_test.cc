#include "tools/reconcile/tally.h"

#include <gtest/gtest.h>

#include "tools/reconcile/snapshot.h"

namespace weir::tools {
namespace {

TEST(Tally, TakesADatabasesSpellingAndJsonsForOneValue) {
  const Question question{.by = {"at", "rate", "note"}, .sums = {"amount"}};
  Tally source(question);
  source.add_answer({"2026-03-01 10:00:00", "1.50", std::nullopt, "2", "3.10"});
  source.add_answer({"2026-03-01", "100", "null", "1", std::nullopt});
  Tally store(question);
  store.add_entry(Row::from_json(R"({"at":"2026-03-01T10:00:00Z","rate":1.5,"amount":"3"})"));
  store.add_entry(Row::from_json(R"({"at":"2026-03-01T10:00:00","rate":"1.5","amount":0.1})"));
  store.add_entry(Row::from_json(R"({"at":"2026-03-01T00:00:00Z","rate":100.0,"note":"null"})"));
  EXPECT_TRUE(differences(source, store).empty());
  EXPECT_EQ(source.groups(), 2);
}

TEST(Tally, ListsEachMeasureThatDiffersByAsLittleAsACent) {
  const Question question{.by = {"day"}, .sums = {"amount"}, .count = "rows"};
  Tally source(question);
  source.add_answer({"a", "2", "90071992547409.93"});
  source.add_answer({"b", "1", "0"});
  Tally store(question);
  store.add_entry(Row::from_json(R"({"day":"a","rows":2,"amount":"90071992547409.92"})"));
  store.add_entry(Row::from_json(R"({"day":"c","rows":3,"amount":"0"})"));
  std::string listed;
  for (const Difference& each : differences(source, store)) {
    listed +=
        *each.group[0] + " " + each.measure + " " + (each.store - each.source).to_string() + ";";
  }
  EXPECT_EQ(listed, "a sum(amount) -0.01;b count -1;c count 3;");
}

TEST(Tally, NamesStayNamesInSql) {
  const SqlDialect sql{'`', "TEXT({})"};
  EXPECT_EQ(
      sql.select({.table = "a.b`; DROP", .by = {"{}", "y"}, .sums = {"z`"}}),
      "SELECT TEXT(`{}`), TEXT(`y`), COUNT(*), SUM(`z```) FROM `a`.`b``; DROP` GROUP BY 1, 2");
}

}  // namespace
}  // namespace weir::tools
