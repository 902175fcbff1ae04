// A fixture for tests that tell one story each.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/assertions.h"
#include "tests/unit/cdc/assembled.h"
#include "tests/unit/cdc/connector.h"

namespace weir::test {

using Ids = std::vector<std::string>;

inline SourceRow insert(std::int64_t key, const std::string& table = "orders") {
  return {.table = table, .key = key, .after = Row().set("id", key)};
}

inline SourceRow snapshot_row(std::int64_t key, const std::string& mark) {
  return {.op = 'r', .key = key, .after = Row().set("id", key), .snapshot = mark};
}

/// As in "truncate insert:1 read:2".
inline std::string outline(const TransactionChunk& whole) {
  std::string text;
  for (const Change& change : whole.changes) {
    text.append(text.empty() ? "" : " ").append(to_string(change.kind));
    if (!change.key.empty()) text.append(":").append(change.key["id"].to_string());
  }
  return text;
}

using weir::test::mentions;

class Scenario : public testing::Test {
 protected:
  /// Built at its first use, from `assembly_` as it is then.
  Assembled& weir() {
    if (!weir_) weir_.emplace(assembly_)->create_topic("shop.transaction", 1);
    return *weir_;
  }

  /// The database commits these rows. Transactions are numbered from 1.
  SourceTransaction commit(std::vector<SourceRow> rows) {
    SourceTransaction transaction{.number = ++number_,
                                  .previous_commit = lsn_,
                                  .time = connector_.clock += std::chrono::seconds(2)};
    for (SourceRow& row : rows) row.lsn = lsn_ += 8;
    transaction.commit = lsn_ += 8;
    transaction.rows = std::move(rows);
    return transaction;
  }

  /// The records of a new transaction: BEGIN, its rows and END.
  std::vector<KafkaRecord> records(std::vector<SourceRow> rows) {
    return connector_.whole(commit(std::move(rows)));
  }

  /// The records of rows outside any transaction, all at the log's present position.
  std::vector<KafkaRecord> loose(std::vector<SourceRow> rows) {
    const SourceTransaction now{.previous_commit = lsn_,
                                .time = connector_.clock += std::chrono::seconds(2)};
    ++lsn_;
    std::vector<KafkaRecord> made;
    for (SourceRow& row : rows) {
      row.lsn = lsn_;
      made.push_back(connector_.loose_row(now, row));
    }
    return made;
  }

  void write(const std::vector<KafkaRecord>& records) {
    for (const KafkaRecord& record : records) record.write_to(weir().driver());
  }

  /// Writes all but one, and returns that.
  KafkaRecord write_without(std::size_t index, std::vector<KafkaRecord> records) {
    KafkaRecord kept = records.at(index);
    records.erase(records.begin() + static_cast<std::ptrdiff_t>(index));
    write(records);
    return kept;
  }

  std::string wait(Duration time) { return error_of(weir()->advance(time)); }
  std::string finish() { return error_of(weir()->finish()); }

  Assembly assembly_;
  Connector connector_{.clock = std::chrono::sys_days{std::chrono::year{2019} / 1 / 1}};
  std::uint64_t number_ = 0;
  std::uint64_t lsn_ = 100;

 private:
  std::optional<Assembled> weir_;
};

}  // namespace weir::test
