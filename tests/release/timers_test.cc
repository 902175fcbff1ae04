// A user's program: says when a device falls silent, and when it is heard again.
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <weir/builder.h>
#include <weir/key_value_store.h>
#include <weir/testing/driver.h>
#include <weir/timer_store.h>

namespace watchdog {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

constexpr weir::Topic<std::string, double> kReadings{"readings"};
constexpr weir::Topic<std::string, std::string> kAlerts{"alerts"};
constexpr weir::TimerStore<std::string> kDeadlines{"deadlines", weir::TimeDomain::kWallClock};
constexpr weir::KeyValueStore<std::string, std::int64_t> kSilentSince{"silent-since"};

class Watchdog : public weir::Processor<std::string, double, std::string, std::string> {
 public:
  Watchdog(weir::Context& context, weir::Duration patience)
      : Processor(context), patience_(patience) {}

  void process(const weir::Record<std::string, double>& reading) override {
    if (reading.key == nullptr) return context().count_drop("null key");
    const std::string& device = *reading.key;
    if (silent_since_.get(device)) {
      silent_since_.erase(device);
      forward(device, "back", reading.time);
    }
    deadlines_.set(device, context().now() + patience_);
  }

 private:
  void on_due(const std::string& device, weir::Timestamp due) {
    silent_since_.put(device, (due - patience_).time_since_epoch().count());
    forward(device, "silent", due);
  }

  weir::Duration patience_;
  weir::KeyValueStore<std::string, std::int64_t>::Handle silent_since_ = store(kSilentSince);
  weir::TimerStore<std::string>::Handle deadlines_ =
      store(kDeadlines, std::bind_front(&Watchdog::on_due, this));
};

weir::Result<weir::Topology> topology(weir::Duration patience) {
  weir::Builder builder;
  builder.stream(kReadings)
      .process<Watchdog>({.stores = {kDeadlines, kSilentSince}},
                         [patience](weir::Context& context) { return Watchdog(context, patience); })
      .to(kAlerts);
  return builder.build();
}

Lines alerts_after(weir::TestDriver& driver, weir::Duration wait) {
  EXPECT_TRUE(driver.advance(wait).ok());
  Lines lines;
  for (const auto& alert : driver.read(kAlerts)) lines.push_back(*alert.key + " " + *alert.value);
  return lines;
}

TEST(Watchdog, AlertsOnceThoughTheDiskIsLost) {
  weir::TestDriver driver(topology(10min));
  driver.write(kReadings, "boiler", 61.5);
  driver.write(kReadings, "pump", 2.0);
  EXPECT_EQ(alerts_after(driver, 6min), Lines{});

  driver.write(kReadings, "pump", 2.1);
  ASSERT_TRUE(driver.run().ok());
  driver.lose_disk_and_restart();
  EXPECT_EQ(alerts_after(driver, 6min), Lines{"boiler silent"});
  EXPECT_TRUE(driver.get(kSilentSince, "boiler"));

  driver.crash_and_restart();
  driver.write(kReadings, "boiler", 58.0);
  EXPECT_EQ(alerts_after(driver, 1min), Lines{"boiler back"});
  EXPECT_EQ(alerts_after(driver, 4min), Lines{"pump silent"});
}

}  // namespace watchdog
