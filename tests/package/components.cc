// Calls into each optional component. The clients connect when first used, so it needs no server.

#include <cstdint>
#include <iostream>
#include <string>

#include <weir/builder.h>
#include <weir/postgres.h>
#include <weir/query.h>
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

  const bool works = driver.get(kCounts, "weir") == 2 && weir::Queries::connect("7070") &&
                     weir::postgres_sink({.connection = "dbname=replica"});
  if (!works) std::cerr << "a component does not work\n";
  return works ? 0 : 1;
}
