#pragma once

#include <map>
#include <string>

#include <weir/transaction.h>

#include "tests/unit/api/helpers.h"

namespace weir::test {

constexpr Topic<std::string, TransactionChunk> kChunks{"chunks"};
constexpr Topic<std::string, std::string> kLetters{"weir.test.dead-letters"};

/// What a restore would put in a store, going by its changelog.
class Restored {
 public:
  explicit Restored(const std::string& store) : topic_("weir.test.changelog." + store) {}

  std::size_t size(TestDriver& driver) {
    for (const auto& record : driver.read(Topic<std::string, std::string>{topic_})) {
      ++writes_;
      if (record.value) {
        entries_[{record.partition, *record.key}] = *record.value;
      } else {
        entries_.erase({record.partition, *record.key});
      }
    }
    return entries_.size();
  }
  std::size_t writes() const { return writes_; }

 private:
  std::string topic_;
  std::map<std::pair<Partition, std::string>, std::string> entries_;
  std::size_t writes_ = 0;
};

inline std::int64_t drops(const TestDriver& driver, const std::string& reason) {
  return driver.progress().counts.drops[reason];
}

inline std::string reason_of(const Written<std::string, std::string>& letter) {
  for (const auto& [name, value] : letter.headers) {
    if (name == "weir.error.reason") return *value;
  }
  return {};
}

}  // namespace weir::test
