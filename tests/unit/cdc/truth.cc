#include "tests/unit/cdc/truth.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <gtest/gtest.h>

#include "tests/unit/cdc/assembled.h"

namespace weir::test {
namespace {

/// By table and key. A keyless table has all its rows under one key.
using RowKey = std::pair<std::string, std::string>;
using Tables = std::map<RowKey, std::vector<Row>>;

struct Commit {
  std::string id;
  std::map<std::string, std::int64_t> events;
  Tables effect;  ///< No rows: the key is gone.
};

struct Truth {
  std::vector<Commit> commits;  ///< The snapshot, and each transaction that changed a table.
  /// The columns that each table had from the start. The connector is silent about adding one.
  std::map<std::string, Row> first_rows;
};

std::string path_of(std::string_view name, std::string_view ending) {
  return std::string(WEIR_CAPTURES "/").append(name).append(ending);
}

RowKey key_of(std::string_view table, const Row& row) {
  if (!row["id"].is_absent()) return {std::string(table), row["id"].to_json()};
  if (row["line_no"].is_absent()) return {std::string(table), ""};
  return {std::string(table), row["order_id"].to_json() + "," + row["line_no"].to_json()};
}

Commit commit_of(const Row& line, Truth& truth) {
  Commit commit{line.get<std::optional<std::string>>("id").value_or(""), {}, {}};
  for (const Cell& table : line["events"].cells()) {
    commit.events[std::string(table.name())] = table.as<std::int64_t>();
  }
  for (const Cell& table : line["removed"].cells()) {
    for (const Cell& key : table.cells()) commit.effect[key_of(table.name(), key.as<Row>())];
  }
  for (const Cell& table : line["written"].cells()) {
    for (const Row& row : table.as<std::vector<Row>>()) {
      commit.effect[key_of(table.name(), row)].push_back(row);
      truth.first_rows.try_emplace(std::string(table.name()), row);
    }
  }
  return commit;
}

Truth load_truth(std::string_view name) {
  std::ifstream file(path_of(name, ".truth.jsonl.zst"), std::ios::binary);
  boost::iostreams::filtering_istream lines;
  lines.push(boost::iostreams::zstd_decompressor());
  lines.push(file);
  Truth truth;
  for (std::string line; std::getline(lines, line);) {
    Commit commit = commit_of(Row::from_json(line), truth);
    if (truth.commits.empty() || !commit.events.empty()) truth.commits.push_back(std::move(commit));
  }
  return truth;
}

bool same_value(const Cell& ours, const Cell& theirs) {
  if (!ours.has_value() || !theirs.has_value()) return ours.state() == theirs.state();
  if (ours.name() != "payload") return ours.to_string() == theirs.to_string();
  // JSON, which each side spells and orders in its own way.
  const Row left = Row::from_json(ours.to_string());
  const Row right = Row::from_json(theirs.to_string());
  for (const Cell& member : left) {
    if (member.to_json() != right[member.name()].to_json()) return false;
  }
  return left.size() == right.size();
}

bool same_row(const std::string& table, const Row& ours, const Row& theirs, const Row& first) {
  // The decoder's own tests cover this table's types, which the database spells differently.
  if (table == "public.kinds") return ours.size() == theirs.size();
  for (const Cell& cell : theirs) {
    const Cell mine = ours[cell.name()];
    if (mine.is_absent() ? !first[cell.name()].is_absent() : !same_value(mine, cell)) return false;
  }
  return true;
}

/// Applies transactions to one copy of the tables, and the truth to another.
class Comparison {
 public:
  explicit Comparison(const Truth& truth) : truth_(&truth) {}

  void apply(const TransactionChunk& whole, const Commit& commit) {
    std::set<RowKey> touched;
    std::map<std::string, std::int64_t> events;
    for (const Change& change : whole.changes) {
      if (change.kind == ChangeKind::kMessage) continue;
      if (change.kind != ChangeKind::kRead) ++events[change.table];
      apply(change, touched);
    }
    EXPECT_EQ(events, commit.events);
    for (const auto& [key, rows] : commit.effect) {
      theirs_[key] = rows;
      touched.insert(key);
    }
    for (const RowKey& key : touched) compare(key);
  }

  void replace(const TableRows& tables, const Commit& commit) {
    ours_.clear();
    for (const auto& [table, rows] : tables) {
      for (const Row& row : rows) ours_[key_of(table, row)].push_back(row);
    }
    for (const auto& [key, rows] : commit.effect) theirs_[key] = rows;
    for (const auto& [key, rows] : ours_) theirs_.try_emplace(key);
    for (auto& [key, rows] : theirs_) {
      std::ranges::sort(rows, {}, &Row::to_json);
      std::ranges::sort(ours_[key], {}, &Row::to_json);
      compare(key);
    }
  }

 private:
  void apply(const Change& change, std::set<RowKey>& touched) {
    if (change.kind == ChangeKind::kTruncate) {
      for (auto& [key, rows] : ours_) {
        if (key.first != change.table) continue;
        rows.clear();
        touched.insert(key);
      }
      return;
    }
    const RowKey key = key_of(change.table, change.key);
    touched.insert(key);
    if (!change.key.empty()) ours_[key].clear();
    if (change.kind != ChangeKind::kDelete) ours_[key].push_back(change.after);
  }

  void compare(const RowKey& key) {
    const std::vector<Row>& ours = ours_[key];
    const std::vector<Row>& theirs = theirs_[key];
    ASSERT_EQ(ours.size(), theirs.size()) << key.first << " " << key.second;
    for (std::size_t i = 0; i < ours.size(); ++i) {
      EXPECT_TRUE(same_row(key.first, ours[i], theirs[i], truth_->first_rows.at(key.first)))
          << ours[i] << " is not " << theirs[i];
    }
  }

  const Truth* truth_;
  Tables ours_;
  Tables theirs_;
};

void compare(const std::vector<TransactionChunk>& wholes, const Truth& truth) {
  ASSERT_EQ(wholes.size(), truth.commits.size());
  Comparison comparison(truth);
  for (std::size_t i = 0; i < wholes.size() && !testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE("transaction " + wholes[i].id);
    EXPECT_EQ(wholes[i].snapshot, i == 0 ? SnapshotKind::kInitial : SnapshotKind::kNone);
    EXPECT_EQ(wholes[i].state, TableState::kConsistent);
    if (!wholes[i].id.starts_with("file=")) {
      EXPECT_EQ(wholes[i].id, truth.commits[i].id);
    }
    comparison.apply(wholes[i], truth.commits[i]);
  }
}

Assembly assembly_for(const Replay& replay, std::uint64_t seed) {
  Assembly assembly{.source = {.prefix = "shop", .messages = true},
                    .options = {.order = replay.order, .partitions = 2},
                    .driver = {.seed = seed, .steps_between_crashes = replay.rough ? 40 : 0}};
  if (replay.rough && seed % 2 == 0) {
    assembly.options.chunk_rows = 7;
    assembly.options.remembered = 1;
  }
  return assembly;
}

}  // namespace

void expect_truth(std::string_view name, const Replay& replay) {
  const Truth truth = load_truth(name);
  ASSERT_GT(truth.commits.size(), 10U);
  std::int64_t restarts = 0;
  for (std::uint64_t i = 0; i < replay.seeds && !testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE("seed " + std::to_string(replay.first_seed + i));
    Assembled run(assembly_for(replay, replay.first_seed + i));
    run->load_capture(path_of(name, ".jsonl.zst"));
    ASSERT_EQ(error_of(run->finish()), "");
    std::vector<TransactionChunk> wholes = run.transactions();
    if (replay.order == CommitOrder::kAny) {
      std::ranges::sort(wholes, [](const auto& left, const auto& right) {
        return left.is_snapshot() != right.is_snapshot() ? left.is_snapshot()
                                                         : left.position < right.position;
      });
    }
    compare(wholes, truth);
    restarts += run->restarts();
  }
  EXPECT_EQ(restarts > 0, replay.rough);
}

void expect_true_tables(std::string_view name, const std::vector<TableRows>& after_each_commit) {
  const Truth truth = load_truth(name);
  ASSERT_EQ(after_each_commit.size(), truth.commits.size());
  Comparison comparison(truth);
  for (std::size_t i = 0; i < truth.commits.size() && !testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE("transaction " + truth.commits[i].id);
    comparison.replace(after_each_commit[i], truth.commits[i]);
  }
}

}  // namespace weir::test
