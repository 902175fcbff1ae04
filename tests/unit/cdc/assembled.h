// Running assembly in the test driver, and gathering its chunks into whole transactions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weir/debezium.h>
#include <weir/testing/driver.h>

namespace weir::test {

struct Assembly {
  DebeziumOptions source{.prefix = "shop"};
  TransactionOptions options{};
  DriverOptions driver{};
};

/// Assembles under the name "txns", and writes every chunk to a topic.
class Assembled {
 public:
  explicit Assembled(const Assembly& assembly);

  /// Starts again on the same topics and disk, with options that give the same steps.
  void restart_as(const Assembly& assembly);

  TestDriver& driver() { return driver_; }
  TestDriver* operator->() { return &driver_; }

  /// The transactions delivered since the last call, each as one chunk with all its changes. Fails
  /// the test if a chunk is too large, out of place or wrongly flagged.
  std::vector<TransactionChunk> transactions();
  /// Their ids, with "snapshot" for a snapshot.
  std::vector<std::string> ids();
  /// The status lines of all tasks.
  std::string status() const;
  std::int64_t chunks() const { return chunks_; }

 private:
  TransactionOptions options_;
  Topology topology_;
  TestDriver driver_;
  std::vector<TransactionChunk> unfinished_;
  CommitNumber last_commit_{-1};
  std::int64_t chunks_ = 0;
};

/// The message, or "" for success.
std::string error_of(const Status& status);

}  // namespace weir::test
