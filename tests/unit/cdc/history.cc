#include "tests/unit/cdc/history.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <random>
#include <set>
#include <utility>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/unit/cdc/assembled.h"
#include "tests/unit/cdc/connector.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr Timestamp kStart = std::chrono::sys_days{2019y / 1 / 1};

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

 private:
  std::mt19937_64 random_;
};

// The database.

class Database {
 public:
  Database(Dice& dice, Dialect dialect) : dice_(&dice), postgres_(dialect == Dialect::kPostgres) {}

  /// In commit order. On PostgreSQL up to three overlap, so that LSNs and xids go backwards.
  std::vector<SourceTransaction> run(std::size_t count) {
    std::vector<SourceTransaction> committed;
    std::vector<SourceTransaction> open;
    while (committed.size() < count) {
      if (open.empty() || (postgres_ && open.size() < 3 && dice_->one_in(3))) {
        open.push_back({.number = next_number_ += 1 + dice_->below(2)});
        open.back().number %= std::uint64_t{1} << 32U;
      }
      const auto chosen = open.begin() + static_cast<std::ptrdiff_t>(dice_->below(open.size()));
      if (!dice_->one_in(4)) {
        write(chosen->rows);
        continue;
      }
      chosen->previous_commit = std::exchange(last_commit_, lsn_ += 8);
      chosen->commit = last_commit_;
      chosen->time = time_ += Duration(dice_->below(3));
      committed.push_back(std::move(*chosen));
      open.erase(chosen);
      if (postgres_ && open.empty() && dice_->one_in(8)) {
        next_number_ = kFirstXid;  // Four billion transactions pass in other databases.
        time_ += 24h;
      }
    }
    return committed;
  }

 private:
  static constexpr std::uint64_t kFirstXid = (std::uint64_t{1} << 32U) - 6;

  void write(std::vector<SourceRow>& rows) {
    const std::string table = dice_->one_in(5) ? "unread" : (dice_->one_in(2) ? "orders" : "items");
    const auto key = [&] { return static_cast<std::int64_t>(dice_->below(20)); };
    const auto fresh = [&] { return Row().set("value", ++values_); };
    lsn_ += 8;
    switch (dice_->below(6)) {
      case 0:  // A key update.
        rows.push_back({table, 'd', key(), {}, lsn_});
        rows.push_back({table, 'c', key(), fresh(), lsn_});
        break;
      case 1:  // A COPY, or an insert of many rows.
      case 2: {
        const bool keyless = dice_->one_in(2);
        for (std::size_t left = dice_->one_in(20) ? 80 : 1 + dice_->below(5); left > 0; --left) {
          rows.push_back(keyless ? SourceRow{"clicks", 'c', {}, Row().set("value", key() % 2), lsn_}
                                 : SourceRow{table, 'c', key(), fresh(), lsn_});
          if (!postgres_) ++lsn_;
        }
        break;
      }
      default:
        rows.push_back({table, 'u', key(), fresh(), lsn_});
    }
  }

  Dice* dice_;
  bool postgres_;
  std::uint64_t next_number_ = postgres_ ? kFirstXid : 0;
  std::uint64_t lsn_ = 100;
  std::uint64_t last_commit_ = 100;
  std::int64_t values_ = 0;
  Timestamp time_ = kStart - 365 * 24h;
};

// The connector.

/// One thing that the connector sends: BEGIN is 0, then come the rows, and then END.
struct Step {
  std::size_t transaction = 0;
  std::size_t item = 0;
};

struct Sent {
  Step step;  ///< Where a restart would have to begin to send it again.
  KafkaRecord record;
};

using Lane = std::pair<std::string, std::int32_t>;
using Run = std::map<Lane, std::deque<Sent>>;

class FlakyConnector {
 public:
  FlakyConnector(Dice& dice, Dialect dialect, const std::vector<SourceTransaction>& history,
                 std::size_t marker_partitions)
      : dice_(&dice),
        history_(&history),
        marker_partitions_(marker_partitions),
        renumbers_(dice.one_in(2)),
        has_run_ids_(!renumbers_ || dice.one_in(2)),
        connector_{.dialect = dialect, .clock = kStart} {}

  bool renumbers() const { return renumbers_; }

  /// What reached Kafka in each run. The last runs to the end of the history.
  std::vector<Run> send(std::size_t crashes) {
    std::vector<Run> runs;
    for (Step from; runs.size() <= crashes;) {
      connector_.clock += 3s;
      if (has_run_ids_) connector_.run_id = fmt::format("run-{}", runs.size());
      std::vector<Sent> sent = send_from(from);
      if (runs.size() < crashes) from = crash(sent);
      Run& run = runs.emplace_back();
      for (Sent& each : sent) run[{each.record.topic, each.record.partition}].push_back(each);
    }
    return runs;
  }

 private:
  std::vector<Sent> send_from(Step from) {
    std::vector<Sent> sent;
    const auto emit = [&](Step step, KafkaRecord record) {
      if (record.topic == "shop.transaction") {
        record.partition = static_cast<std::int32_t>(
            std::hash<std::string>()(record.key.value_or("")) % marker_partitions_);
      } else if (!record.key) {
        record.partition = static_cast<std::int32_t>(dice_->below(3));
      }
      sent.push_back({step, std::move(record)});
    };
    if (renumbers_ && from.transaction > 0 && dice_->one_in(3)) {
      const SourceTransaction& acknowledged = (*history_)[from.transaction - 1];
      emit(from, connector_.begin(acknowledged));
      emit(from, connector_.end(acknowledged));  // It counts 0.
    }
    for (Step at = from; at.transaction < history_->size(); at = {at.transaction + 1, 0}) {
      const SourceTransaction& transaction = (*history_)[at.transaction];
      const KafkaRecord begin = connector_.begin(transaction);
      if (at.item == 0 || renumbers_) emit(at, begin);
      for (std::size_t i = 0; i < transaction.rows.size(); ++i) {
        if (i + 1 >= at.item) {
          emit({at.transaction, i + 1}, connector_.row(transaction, transaction.rows[i]));
        } else if (!renumbers_) {
          ++connector_.counts[transaction.rows[i].table];
        }
      }
      emit({at.transaction, transaction.rows.size() + 1}, connector_.end(transaction));
    }
    return sent;
  }

  /// Each partition loses some of its last records. Returns an offset that had been acknowledged.
  Step crash(std::vector<Sent>& sent) {
    sent.resize(1 + dice_->below(sent.size()));
    std::size_t acknowledged = sent.size() - 1;
    acknowledged -= dice_->below(std::min(sent.size(), dice_->one_in(4) ? sent.size() : 12));
    Step from = sent[acknowledged].step;
    connector_.clock = sent.back().record.time;

    std::set<Lane> broken;
    std::vector<Sent> kept;
    for (std::size_t i = 0; i < sent.size(); ++i) {
      const Lane lane = {sent[i].record.topic, sent[i].record.partition};
      if (i >= acknowledged && dice_->one_in(10)) broken.insert(lane);
      if (!broken.contains(lane)) kept.push_back(std::move(sent[i]));
    }
    sent = std::move(kept);
    // An older connector cannot resume among rows that share an LSN. It would lose the rest.
    const std::vector<SourceRow>& rows = (*history_)[from.transaction].rows;
    while (renumbers_ && from.item > 1 && from.item <= rows.size() &&
           rows[from.item - 1].lsn == rows[from.item - 2].lsn) {
      --from.item;
    }
    return from;
  }

  Dice* dice_;
  const std::vector<SourceTransaction>* history_;
  std::size_t marker_partitions_;
  bool renumbers_;  ///< As Debezium does up to 3.6.0.
  bool has_run_ids_;
  Connector connector_;
};

// The model.

/// Cuts some partitions short, and returns the transactions that lost a record.
std::set<std::size_t> cut_tails(Run& run, Dice& dice) {
  std::set<std::size_t> damaged;
  for (auto& [lane, records] : run) {
    for (std::size_t left = dice.one_in(3) ? dice.below(6) : 0; left > 0 && !records.empty();
         --left) {
      if (lane.first != "shop.public.unread") damaged.insert(records.back().step.transaction);
      records.pop_back();
    }
  }
  return damaged;
}

/// Builds a transaction's rows into one line that two sides can be compared by.
class Summary {
 public:
  Summary(const std::string& id, Timestamp time, bool sorts_copies)
      : heading_(fmt::format("{} at {}:", id, time.time_since_epoch().count())),
        sorts_copies_(sorts_copies) {}

  /// `same_copy`: it and the row before are inserts that share an LSN. If such rows survive only
  /// from runs that numbered them differently, nothing says which came first.
  void add(const std::string& table, std::int64_t key, const Row& after, bool same_copy) {
    if (!same_copy || !sorts_copies_) groups_.emplace_back();
    groups_.back().insert(fmt::format(" {}/{}{}", table, key, after.to_json()));
  }

  /// Empty if there are no rows.
  std::string text() const {
    std::string rows;
    for (const auto& group : groups_) {
      for (const std::string& row : group) rows += row;
    }
    return rows.empty() ? "" : heading_ + rows;
  }

 private:
  std::string heading_;
  bool sorts_copies_;
  std::vector<std::multiset<std::string>> groups_;
};

std::string summary_of(const SourceTransaction& transaction, Dialect dialect, bool sorts_copies) {
  Summary summary(Connector{dialect}.id_of(transaction), transaction.time, sorts_copies);
  const SourceRow* previous = nullptr;
  for (const SourceRow& row : transaction.rows) {
    if (row.table == "unread") continue;
    summary.add("public." + row.table, row.key.value_or(-1), row.after,
                previous != nullptr && previous->op == row.op && previous->lsn == row.lsn);
    previous = &row;
  }
  return summary.text();
}

std::string summary_of(const TransactionChunk& whole, bool sorts_copies) {
  Summary summary(whole.id, std::chrono::floor<Duration>(whole.source_time), sorts_copies);
  const Change* previous = nullptr;
  for (const Change& change : whole.changes) {
    summary.add(change.table, change.key.get<std::optional<std::int64_t>>("id").value_or(-1),
                change.after,
                previous != nullptr && previous->kind == change.kind &&
                    previous->position == change.position);
    previous = &change;
  }
  return summary.text();
}

/// A run's partitions reach the broker in any order, and Weir may run meanwhile.
void feed(Assembled& weir, Run& run, Dice& dice, bool live) {
  std::erase_if(run, [](const auto& lane) { return lane.second.empty(); });
  while (!run.empty()) {
    const auto lane = std::next(run.begin(), static_cast<std::ptrdiff_t>(dice.below(run.size())));
    lane->second.front().record.write_to(weir.driver());
    lane->second.pop_front();
    if (lane->second.empty()) run.erase(lane);
    if (!live || !dice.one_in(8)) continue;
    const Result<bool> stepped = weir->step();
    ASSERT_TRUE(stepped.ok()) << stepped.error().message;
  }
}

void expect_model(const std::vector<std::string>& model, const std::set<std::size_t>& damaged,
                  std::vector<std::string> delivered, bool ordered, const Status& ending) {
  std::vector<std::string> expected;
  bool held_up = false;
  for (std::size_t i = 0; i < model.size(); ++i) {
    // One that was cut may still be whole, from an earlier run. If not, it holds up the rest.
    const bool excused =
        damaged.contains(i) || (ordered && !damaged.empty() && i > *damaged.begin());
    const bool absent = std::ranges::count(delivered, model[i]) == 0;
    held_up |= ordered && excused && absent && !model[i].empty();
    if (!model[i].empty() && !held_up && !(excused && absent)) expected.push_back(model[i]);
  }
  if (!ordered) {
    std::ranges::sort(expected);
    std::ranges::sort(delivered);
  }
  for (std::size_t i = 0; i < std::max(delivered.size(), expected.size()); ++i) {
    ASSERT_EQ(i < delivered.size() ? delivered[i] : "", i < expected.size() ? expected[i] : "")
        << error_of(ending);
  }
  EXPECT_TRUE(ending.ok() || !damaged.empty()) << error_of(ending);
}

}  // namespace

void expect_history_assembled(std::uint64_t seed, CommitOrder order) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  Dice dice(seed);
  const auto dialect = static_cast<Dialect>(dice.one_in(2) ? 0 : 1 + dice.below(2));
  const std::vector<SourceTransaction> history =
      Database(dice, dialect).run(dice.one_in(5) ? 90 : 1 + dice.below(12));
  const bool ordered = order == CommitOrder::kStrict;
  const std::size_t marker_partitions = ordered ? 1 : 3;
  FlakyConnector connector(dice, dialect, history, marker_partitions);
  std::vector<Run> runs = connector.send(dice.below(5));
  const std::set<std::size_t> damaged =
      dice.one_in(3) ? cut_tails(runs.back(), dice) : std::set<std::size_t>();

  Assembled weir(
      {.source = {.prefix = "shop", .tables = {"public.orders", "public.items", "public.clicks"}},
       .options = {.order = order,
                   .partitions = 2,
                   .chunk_rows = dice.one_in(2) ? 1000U : 3U,
                   .remembered = dice.one_in(2) ? 1000U : 1U},
       .driver = {.seed = seed, .steps_between_crashes = dice.one_in(2) ? 0 : 30}});
  weir->create_topic("shop.transaction", static_cast<std::int32_t>(marker_partitions));
  // In any order, a second BEGIN must be on the broker by the time that its END is.
  const bool live = ordered && dice.one_in(2);
  for (Run& run : runs) feed(weir, run, dice, live);
  const Status ending = weir->finish();

  std::vector<std::string> model;
  model.reserve(history.size());
  for (const SourceTransaction& each : history) {
    model.push_back(summary_of(each, dialect, connector.renumbers()));
  }
  std::vector<std::string> delivered;
  for (const TransactionChunk& whole : weir.transactions()) {
    delivered.push_back(summary_of(whole, connector.renumbers()));
  }
  expect_model(model, damaged, std::move(delivered), ordered, ending);
}

}  // namespace weir::test
