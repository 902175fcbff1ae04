// A user's program: drops payments that were sent twice, and adds each one's merchant.
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include <weir/builder.h>
#include <weir/dedup.h>
#include <weir/row_mapping.h>
#include <weir/table.h>
#include <weir/testing/driver.h>

namespace enrich {

struct Payment {
  std::string id;
  std::string merchant;
  weir::Decimal amount;
  std::optional<std::string> merchant_name{};
};

}  // namespace enrich

template <>
struct weir::RowMapping<enrich::Payment> {
  static constexpr std::tuple kColumns{Column("id", &enrich::Payment::id),
                                       Column("merchant", &enrich::Payment::merchant),
                                       Column("amount", &enrich::Payment::amount),
                                       Column("merchant_name", &enrich::Payment::merchant_name)};
};

namespace enrich {

using namespace std::chrono_literals;

constexpr weir::Topic<std::string, Payment> kPayments{"payments"};
constexpr weir::Topic<std::string, std::string> kMerchants{"merchants"};
constexpr weir::Topic<std::string, Payment> kEnriched{"payments.enriched"};

weir::Result<weir::Topology> topology() {
  weir::Builder builder;
  const auto by_id = builder.stream(kPayments).key_by("by-id", &Payment::id);
  weir::dedup(by_id, "seen", &Payment::id, {.retention = 1h})
      .left_join_by("merchant", builder.global_table(kMerchants), &Payment::merchant,
                    [](Payment payment, const std::string* name) {
                      if (name != nullptr) payment.merchant_name = *name;
                      return payment;
                    })
      .to(kEnriched);
  return builder.build();
}

TEST(Enrich, EachPaymentComesOnceWithItsMerchant) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    weir::TestDriver driver(topology(), {.seed = seed, .steps_between_crashes = 20});
    driver.write(kMerchants, "m1", "Tea House");
    for (const char* till : {"till-1", "till-2", "till-3"}) {
      driver.write(kPayments, till, Payment{"p1", "m1", weir::Decimal("4.50")});
      driver.write(kPayments, till, Payment{"p2", "m9", weir::Decimal("0.10")});
    }

    std::multimap<std::string, std::string> written;
    for (const auto& record : driver.read(weir::Topic<std::string, std::string>{kEnriched.name})) {
      written.emplace(*record.key, *record.value);
    }
    const std::multimap<std::string, std::string> expected{
        {"p1", R"({"id":"p1","merchant":"m1","amount":"4.50","merchant_name":"Tea House"})"},
        {"p2", R"({"id":"p2","merchant":"m9","amount":"0.10","merchant_name":null})"}};
    EXPECT_EQ(written, expected);
  }
}

TEST(Enrich, AnIdIsForgottenAfterItsRetention) {
  weir::TestDriver driver(topology());
  for (const std::size_t expected : {1, 0, 1}) {
    driver.write(kPayments, "till", Payment{"p1", "m1", 1});
    EXPECT_EQ(driver.read(kEnriched).size(), expected);
    ASSERT_TRUE(driver.advance(40min).ok());
  }
}

TEST(Enrich, APaymentWithNoAmountStopsTheProgramAndIsNamed) {
  weir::TestDriver driver(topology());
  driver.write_raw(kPayments.name, {.value = R"({"id":"p1","merchant":"m1"})"});
  const weir::Status ran = driver.run();
  ASSERT_FALSE(ran.ok());
  EXPECT_NE(ran.error().message.find("amount"), std::string::npos) << ran.error().message;
}

}  // namespace enrich
