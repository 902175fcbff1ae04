// Uses both installed libraries: the test driver, and then the ready-made main(), which needs
// everything that Weir links.

#include <array>
#include <cstdint>
#include <iostream>
#include <string>

#include <weir/builder.h>
#include <weir/debezium.h>
#include <weir/program.h>
#include <weir/table.h>
#include <weir/testing/driver.h>

int main() {
  constexpr weir::Topic<std::string, std::string> kWords{"words"};
  constexpr weir::KeyValueStore<std::string, std::int64_t> kCounts{"counts"};
  weir::Builder words;
  words.stream(kWords).count(kCounts).to({"totals"});

  weir::TestDriver driver(words.build());
  driver.write(kWords, "weir", "a");
  driver.write(kWords, "weir", "b");
  if (driver.get(kCounts, "weir") != 2) {
    std::cerr << "the test driver did not count two records\n";
    return 1;
  }

  weir::Builder shop;
  weir::Debezium(shop, {.prefix = "shop"}).transactions("transactions");
  const std::array arguments{"outside", "--help"};
  return weir::run(arguments.size(), arguments.data(), shop.build());
}
