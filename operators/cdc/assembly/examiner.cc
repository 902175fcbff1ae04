#include "operators/cdc/assembly/examiner.h"

#include <chrono>

#include <fmt/core.h>

#include "operators/cdc/assembly/operators.h"

namespace weir::cdc {
namespace {

constexpr std::int64_t kRowsPerCall = 4096;
/// A transaction is counted again once it has grown by this fraction, or has paused for this long.
constexpr std::int64_t kGrowthDivisor = 8;
constexpr Duration kPause = std::chrono::milliseconds(250);
/// Below this many rows, a census costs too little to put off.
constexpr std::int64_t kSmallRows = 64;

}  // namespace

bool Examiner::should_wait(const OpenTransaction& transaction) {
  if (!transaction.census || transaction.tally.rows < kSmallRows) return false;
  const std::int64_t then = transaction.census->revision();
  if (transaction.tally.revision() >= then + then / kGrowthDivisor) return false;
  if (context_->now() >= transaction.touched + kPause) return false;
  set_timer(*context_, TimerId::kRecount, transaction.touched + kPause);
  return true;
}

bool Examiner::count(OpenTransaction& transaction) {
  if (!count_ || count_->key != transaction.key ||
      count_->census.revision() != transaction.tally.revision() ||
      count_->reader->outdated(transaction.buffer)) {
    count_ = {transaction.key, Census(transaction.tally), ledger_->read(transaction), 0,
              transaction.tally.rows};
  }
  RowReader& reader = *count_->reader;
  for (const std::int64_t until = count_->done + kRowsPerCall; count_->done < until;) {
    if (!reader.next()) {
      transaction.census = std::move(count_->census);
      count_.reset();
      return true;
    }
    count_->census.add(reader.group(), reader.certain());
    count_->done += std::ssize(reader.group());
  }
  return false;
}

std::string Examiner::status() const {
  const OpenTransaction* transaction = count_ ? ledger_->peek(count_->key) : nullptr;
  if (transaction == nullptr) return {};
  return fmt::format("checking {}: {} of {} changes", name_of(*transaction), count_->done,
                     count_->rows);
}

std::string name_of(const OpenTransaction& transaction) {
  if (!transaction.id.empty()) return "transaction " + transaction.id;
  return transaction.has_reads ? "a snapshot" : "changes outside any transaction";
}

std::string describe_lack(const OpenTransaction& transaction) {
  const Tally& tally = transaction.tally;
  if (!tally.ended) {
    return fmt::format("{} lacks its {} after {} changes", name_of(transaction),
                       transaction.id.empty() ? "last row" : "END marker", tally.rows);
  }
  std::string text;
  for (const Shortfall& lack : shortfalls(tally, transaction.fresh_census())) {
    text += fmt::format("{} {} of its {} {}{}", text.empty() ? " lacks" : ", and", lack.missing,
                        lack.expected, lack.table.empty() ? "logical messages" : "changes to ",
                        lack.table);
  }
  if (text.empty()) text = " waits until all that was written before it has been read";
  return name_of(transaction) + text;
}

}  // namespace weir::cdc
