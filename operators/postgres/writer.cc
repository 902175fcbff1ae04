#include "operators/postgres/writer.h"

#include <utility>

#include <fmt/core.h>

#include "operators/postgres/statements.h"

namespace weir::postgres {
namespace {

// A COPY costs four round trips, where a statement in the pipeline costs none.
constexpr std::size_t kFewestRowsToCopy = 64;
constexpr std::size_t kMostUnflushedBytes = std::size_t{2} << 20U;
constexpr std::size_t kBytesPerChange = 128;

std::string purpose_of(std::string_view verb, const TargetTable& table, const Row& key,
                       CommitNumber commit) {
  return fmt::format("{} the row {:.200}{}of {} in commit {}", verb,
                     key.empty() ? "" : key.to_json(), key.empty() ? "" : " ", table.quoted,
                     commit.value);
}

Match match_for(const Change& change) {
  return change.key.empty() ? Match{change.before, false} : Match{change.key, true};
}

}  // namespace

void ChangeWriter::write(const TransactionChunk& chunk) {
  const Change* at = nullptr;
  try {
    for (const Change& change : chunk.changes) {
      at = &change;
      if (change.kind != ChangeKind::kMessage) apply(change, chunk);
      unflushed_bytes_ += kBytesPerChange + change.after.cells().stored().size() +
                          change.before.cells().stored().size();
      if (unflushed_bytes_ >= kMostUnflushedBytes) flush();
    }
    if (chunk.last && leaving_) remove(*std::exchange(leaving_, std::nullopt), chunk.commit);
  } catch (const BadRecord& bad) {
    throw Fatal(fmt::format("a change to {} in commit {} cannot be written: {}",
                            at != nullptr ? at->table : "a table", chunk.commit.value, bad.what()));
  }
}

void ChangeWriter::apply(const Change& change, const TransactionChunk& chunk) {
  // Moving the row keeps the large values that the change lacks, and the rows that refer to it.
  const bool moves = leaving_ && change.kind == ChangeKind::kInsert &&
                     change.table == leaving_->table && change.other_key == leaving_->key;
  if (const auto left = std::exchange(leaving_, std::nullopt); left && !moves) {
    remove(*left, chunk.commit);
  }
  if (change.kind == ChangeKind::kDelete && change.is_key_update()) {
    leaving_ = change;
    return;
  }
  if (change.kind == ChangeKind::kDelete || change.kind == ChangeKind::kTruncate) {
    return remove(change, chunk.commit);
  }

  const TargetTable* table = catalog_.table_for(change);
  if (table == nullptr) throw BadRecord("it has no new row");
  // An incremental snapshot reads rows that the target mostly has.
  const bool is_new = change.kind != ChangeKind::kUpdate && !moves &&
                      (change.key.empty() || (chunk.snapshot != SnapshotKind::kIncremental &&
                                              !change.after.has_unchanged()));
  send_runs_before(*table, !is_new);
  if (is_new) return add_to_run(*table, change, chunk.commit);

  const Match match = moves ? Match{change.other_key, true} : match_for(change);
  if (const auto statement = upsert_row(*table, match, change.after)) {
    connection_.enqueue(*statement, purpose_of("write", *table, change.key, chunk.commit));
  }
}

void ChangeWriter::remove(const Change& change, CommitNumber commit) {
  const TargetTable* table = catalog_.table_for(change);
  if (table == nullptr) return;
  send_runs_before(*table, true);
  if (change.kind == ChangeKind::kTruncate) {
    return connection_.enqueue(delete_all(*table),
                               fmt::format("empty {} in commit {}", table->quoted, commit.value));
  }
  connection_.enqueue(delete_row(*table, match_for(change)),
                      purpose_of("delete", *table, change.key, commit));
}

void ChangeWriter::add_to_run(const TargetTable& table, const Change& change, CommitNumber commit) {
  std::string copy = copy_statement(table, change.after);
  Run& run = runs_[table.quoted];
  if (run.table != &table || run.copy != copy) {
    send_run(std::exchange(run, Run{&table, std::move(copy)}));
  }
  if (!run.copy.empty()) append_copy_line(run.lines, table, change.after);
  run.rows.push_back({change.key, change.after, commit});
}

// Where no foreign key or trigger fires, nothing can tell in which order two tables were written.
void ChangeWriter::send_runs_before(const TargetTable& table, bool its_own_too) {
  const bool others_too = options_.foreign_keys == ForeignKeys::kCheck;
  for (auto run = runs_.begin(); run != runs_.end();) {
    if (run->first == table.quoted ? its_own_too : others_too) {
      send_run(run->second);
      run = runs_.erase(run);
    } else {
      ++run;
    }
  }
}

void ChangeWriter::send_run(const Run& run) {
  if (run.rows.size() >= kFewestRowsToCopy && !run.copy.empty() && try_copy(run)) return;
  for (const auto& [key, row, commit] : run.rows) {
    connection_.enqueue(
        key.empty() ? insert_row(*run.table, row) : *upsert_row(*run.table, {key, true}, row),
        purpose_of("write", *run.table, key, commit));
  }
}

// It fails if the target has one of the rows already. Row by row, that is no fault, and any other
// refusal comes again with its row's key.
bool ChangeWriter::try_copy(const Run& run) {
  connection_.enqueue({"SAVEPOINT weir"}, "set a savepoint");
  connection_.drain();
  bool copied = true;
  try {
    connection_.copy(run.copy, run.lines, "copy rows");
  } catch (const Refusal&) {
    copied = false;
    connection_.query({"ROLLBACK TO SAVEPOINT weir"}, "go back to a savepoint");
  }
  connection_.enqueue({"RELEASE SAVEPOINT weir"}, "release a savepoint");
  return copied;
}

void ChangeWriter::flush() {
  try {
    for (const auto& [name, run] : std::exchange(runs_, {})) send_run(run);
  } catch (const BadRecord& bad) {
    throw Fatal(fmt::format("a new row cannot be written: {}", bad.what()));
  }
  connection_.drain();
  unflushed_bytes_ = 0;
}

}  // namespace weir::postgres
