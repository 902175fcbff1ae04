// The code of the pages on topologies, stores and time.

#include <chrono>
#include <string>

#include <weir/key_value_store.h>

#include "tests/unit/api/helpers.h"

namespace {

using namespace std::chrono_literals;

constexpr weir::KeyValueStore<std::string, std::int64_t> kSeen{
    .name = "seen", .ttl = {std::chrono::hours(24)}, .queryable = true};

class FirstOnly : public weir::Processor<std::string, std::string> {
 public:
  using Processor::Processor;

  void process(const weir::Record<std::string, std::string>& record) override {
    if (record.key == nullptr || seen_.get(*record.key)) return context().count_drop("not first");
    seen_.put(*record.key, 1);
    forward(record);
  }

 private:
  weir::KeyValueStore<std::string, std::int64_t>::Handle seen_ = store(kSeen);
};

TEST(StoresPage, PassesTheFirstRecordOfAKeyEachDay) {
  constexpr auto kFirsts = weir::test::kOut;
  weir::Builder builder;
  const auto stream = builder.stream(weir::test::kIn);
  stream.process<FirstOnly>({.stores = {kSeen}}).to(kFirsts);

  weir::TestDriver driver(builder.build());
  driver.write(weir::test::kIn, "k", "first", driver.now());
  driver.write(weir::test::kIn, "k", "second", driver.now() + 23h);
  driver.write(weir::test::kIn, "k", "next day", driver.now() + 24h);
  EXPECT_EQ(weir::test::values(driver), (weir::test::Strings{"first", "next day"}));
}

}  // namespace
