// The four ways to an order's total, against the total that the database committed it with.
#include <map>
#include <string>

#include "examples/four_answers/answers.h"
#include "tests/oracle/recorded.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using four_answers::Answer;

Decimal total_of(const Row& row) { return Decimal(row["total"].to_string()); }

/// How many new orders were first published with another total than the database's, or never.
int wrong_first_totals(const four_answers::Settings& settings) {
  TestDriver driver(four_answers::topology(settings), {.seed = 1, .steps_between_crashes = 200});
  driver.create_topic(settings.output, 3);
  driver.load_capture(capture_path("pg-shop"));
  EXPECT_TRUE(succeeds(driver.finish()));
  std::map<std::string, Row> first;
  for (const auto& record : driver.read(Topic<std::string, Row>{settings.output})) {
    first.try_emplace(record.key.value(), record.value.value());
  }

  int orders = 0;
  int wrong = 0;
  for (const Row& commit : recorded("pg-shop.truth")) {
    if (commit.get<std::string>("what") != "order") continue;
    const Row order = rows_in(commit, "written", "public.orders").at(0);
    ++orders;
    const auto shown = first.find(order["id"].to_string());
    wrong += shown != first.end() && total_of(shown->second) == total_of(order) ? 0 : 1;
  }
  EXPECT_GT(orders, 100);
  return wrong;
}

TEST(FourAnswers, AGracePeriodThatIsTooShortLetsPartialTotalsThrough) {
  EXPECT_GT(wrong_first_totals({.answer = Answer::kGrace, .grace = 1ms}), 0);
}

TEST(FourAnswers, TheOtherThreeNeverDo) {
  for (const Answer answer : {Answer::kTransactions, Answer::kCut, Answer::kOutbox}) {
    EXPECT_EQ(wrong_first_totals({.answer = answer}), 0) << static_cast<int>(answer);
  }
}

}  // namespace
}  // namespace weir::test
