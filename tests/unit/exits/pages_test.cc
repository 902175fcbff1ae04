// The code of the pages on effects and sinks.
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <weir/debezium.h>
#include <weir/effect.h>
#include <weir/sink.h>

#include "tests/unit/api/helpers.h"

namespace {

struct PostOffice {
  weir::Status send(const std::string& to, std::string_view /*idempotency_key*/) {
    sent.push_back(to);
    return {};
  }

  weir::test::Strings sent;
};

TEST(EffectsPage, MailsEachOrder) {
  constexpr weir::Topic<std::string, weir::Row> kOrders{"orders"};
  PostOffice mail;
  weir::Builder builder;
  const auto orders = builder.stream(kOrders);
  weir::effect(orders, "confirm",
               [&mail](const weir::Row& order, const weir::Attempt& attempt) -> weir::Status {
                 return mail.send(order.get<std::string>("email"), attempt.idempotency_key);
               },
               {.max_in_flight = 16});

  weir::TestDriver driver(builder.build());
  driver.write(kOrders, "7", weir::Row().set("email", "buyer@example.com"));
  ASSERT_TRUE(weir::test::succeeds(driver.run()));
  EXPECT_EQ(mail.sent, weir::test::Strings{"buyer@example.com"});
}

/// A count of rows, which changes together with its position.
class Ledger {
 public:
  const std::optional<weir::SinkPosition>& position() const { return position_; }
  std::size_t rows() const { return rows_; }

  bool add_if_at(const std::optional<weir::SinkPosition>& from, const weir::SinkPosition& to,
                 std::size_t rows) {
    if (position_ && (!from || from->commit != position_->commit)) return false;
    position_ = to;
    rows_ += rows;
    return true;
  }

 private:
  std::optional<weir::SinkPosition> position_;
  std::size_t rows_ = 0;
};

class LedgerSink final : public weir::TransactionalSink {
 public:
  explicit LedgerSink(Ledger& ledger) : ledger_(ledger) {}

  std::optional<weir::SinkPosition> open() override { return ledger_.position(); }

  void write(const weir::TransactionChunk& chunk) override { rows_ += chunk.changes.size(); }

  void commit(const std::optional<weir::SinkPosition>& from,
              const weir::SinkPosition& to) override {
    if (!ledger_.add_if_at(from, to, std::exchange(rows_, 0))) {
      throw weir::TryAgain("another session has moved the position");
    }
  }

 private:
  Ledger& ledger_;
  std::size_t rows_ = 0;
};

std::size_t rows_in_ledger(const weir::DriverOptions& options) {
  Ledger ledger;
  weir::Builder builder;
  const weir::Debezium database(builder, {.prefix = "shop"});
  weir::to_sink(database.transactions("txns"), "ledger",
                [&ledger](std::string_view /*name*/, const std::stop_token& /*stop*/) {
                  return std::make_unique<LedgerSink>(ledger);
                });
  weir::TestDriver driver(builder.build(), options);
  driver.load_capture(WEIR_CAPTURES "/pg-edges.jsonl.zst");
  EXPECT_TRUE(weir::test::succeeds(driver.finish()));
  return ledger.rows();
}

TEST(SinksPage, CountsTheSameRowsThroughCrashes) {
  const std::size_t rows = rows_in_ledger({});
  EXPECT_GT(rows, 200U);
  EXPECT_EQ(rows_in_ledger({.seed = 1, .steps_between_crashes = 30}), rows);
}

}  // namespace
