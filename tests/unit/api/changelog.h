#pragma once

#include <cstddef>
#include <set>
#include <string>

#include <weir/testing/driver.h>

namespace weir::test {

/// How many keys of a store its changelog still holds once it has been compacted.
class Changelog {
 public:
  explicit Changelog(const std::string& store) : topic_("weir.test.changelog." + store) {}

  std::size_t live_keys(TestDriver& driver) {
    for (const auto& record : driver.read(Topic<Bytes, Bytes>{topic_})) {
      keys_.erase(*record.key);
      if (record.value) keys_.insert(*record.key);
    }
    return keys_.size();
  }

 private:
  std::string topic_;
  std::set<std::string> keys_;
};

}  // namespace weir::test
