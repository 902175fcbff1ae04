#include "topology.h"

#include <cstdint>

#include <gtest/gtest.h>

#include <weir/testing/driver.h>

// In shop.jsonl the items are in two partitions, and one of them comes twice.
TEST(Notifications, AnOrderIsNotifiedOnceWithAllItsItems) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    weir::TestDriver driver(notify_of_orders(), {.seed = seed, .steps_between_crashes = 20});
    driver.load_capture("shop.jsonl");
    ASSERT_TRUE(driver.finish().ok());

    const auto notifications = driver.read(kNotifications);
    ASSERT_EQ(notifications.size(), 1U);
    EXPECT_EQ(notifications[0].value->to_json(),
              R"({"order":{"id":1,"customer":"ada"},"items":[)"
              R"({"id":1,"order_id":1,"sku":"tea"},{"id":2,"order_id":1,"sku":"cups"}]})");
  }
}
