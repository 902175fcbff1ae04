#include "tests/unit/consistent/chains.h"

#include <array>
#include <optional>
#include <random>
#include <set>
#include <utility>

#include <gtest/gtest.h>

#include <weir/headers.h>

#include "tests/unit/consistent/database.h"

namespace weir::test {
namespace {

constexpr Number kKeys = 9;
constexpr Number kValues = 60;
constexpr std::array<const char*, 3> kSourceNames{"a", "b", "c"};
constexpr Topic<Number, Number> kChainOutput{"out"};

enum class Verb : std::uint8_t {
  kFilter,
  kMap,
  kCount,
  kSum,
  kAggregate,
  kJoin,
  kLeftJoin,
  kJoinBy,
  kLeftJoinBy,
  kJoinMany,
  kLeftJoinMany,
};
constexpr std::uint64_t kVerbs = 11;

struct Link {
  Verb verb;
  std::size_t left;  ///< An earlier table. The first three are the database's.
  std::size_t right;
};

// The callbacks, which the model and the operators share.
bool passes(Number key, Number value) { return (key + value) % 3 != 0; }
Number mapped(Number key, Number value) { return ((value / 2) + key) % kValues; }
std::optional<Number> refers_to(Number value) {
  return value % 7 == 0 ? std::nullopt : std::optional(value % kKeys);
}
Number paired(Number left, const Number* right) {
  return ((left * 5) + (right != nullptr ? *right + 1 : 0)) % kValues;
}
Number with_family(Number parent, const std::vector<Number>& children) {
  for (const Number child : children) parent = paired(parent, &child);
  return parent;
}

NumberTable wire(const Link& link, const std::string& name, const NumberTable& left,
                 const NumberTable& right) {
  const auto inner = [](Number one, Number other) { return paired(one, &other); };
  switch (link.verb) {
    case Verb::kFilter:
      return left.filter(passes);
    case Verb::kMap:
      return left.map(mapped);
    case Verb::kCount:
      return left.group_by(name, refers_to).count();
    case Verb::kSum:
      return left.group_by(name, refers_to).sum([](Number value) { return value; });
    case Verb::kAggregate:
      return left.group_by(name, refers_to)
          .aggregate(
              Number{1}, [](Number& total, Number value) { total ^= value; },
              [](Number& total, Number value) { total ^= value; });
    case Verb::kJoin:
      return left.join(name, right, inner);
    case Verb::kLeftJoin:
      return left.left_join(name, right, paired);
    case Verb::kJoinBy:
      return left.join_by(name, right, refers_to, inner);
    case Verb::kLeftJoinBy:
      return left.left_join_by(name, right, refers_to, paired);
    case Verb::kJoinMany:
      return left.join_many(name, right, refers_to, with_family);
    default:
      return left.left_join_many(name, right, refers_to, with_family);
  }
}

Numbers recompute(Verb verb, const Numbers& left, const Numbers& right) {
  Numbers result;
  for (const auto& [key, value] : left) {
    const std::optional<Number> target = refers_to(value);
    const bool by_key = verb == Verb::kJoin || verb == Verb::kLeftJoin;
    const auto partner = right.find(by_key ? key : target.value_or(-1));
    std::vector<Number> children;
    for (const auto& [child_key, child] : right) {
      if (refers_to(child) == key) children.push_back(child);
    }

    if (verb == Verb::kFilter) {
      if (passes(key, value)) result[key] = value;
    } else if (verb == Verb::kMap) {
      result[key] = mapped(key, value);
    } else if (verb == Verb::kCount || verb == Verb::kSum) {
      if (target) result[*target] += verb == Verb::kCount ? 1 : value;
    } else if (verb == Verb::kAggregate) {
      if (target) result.emplace(*target, 1).first->second ^= value;
    } else if (verb == Verb::kJoinMany || verb == Verb::kLeftJoinMany) {
      if (verb == Verb::kLeftJoinMany || !children.empty()) {
        result[key] = with_family(value, children);
      }
    } else if (partner != right.end()) {
      result[key] = paired(value, &partner->second);
    } else if (verb == Verb::kLeftJoin || verb == Verb::kLeftJoinBy) {
      result[key] = paired(value, nullptr);
    }
  }
  return result;
}

/// By commit and key, the new value.
using Updates = std::map<std::pair<Number, Number>, std::optional<Number>>;

class ChainTrial {
 public:
  explicit ChainTrial(std::uint64_t seed) : random_(seed) {
    for (std::size_t count = 2 + below(5); count > 0; --count) {
      const std::size_t tables = kSourceNames.size() + links_.size();
      // Mostly on the last, so that chains grow deep.
      links_.push_back({static_cast<Verb>(below(kVerbs)),
                        below(3) == 0 ? below(tables) : tables - 1, below(tables)});
    }
    options_.driver = {.seed = seed, .steps_between_crashes = seed % 4 == 0 ? 0 : 60};
    options_.tables = {static_cast<std::int32_t>(1 + below(3)), 1 + below(4)};
    options_.transactions.chunk_rows = 1 + below(6);
  }

  void run() {
    TestDatabase database([this](TestDatabase::Parts& parts) { build(parts); }, options_);
    take_snapshot(database, CommitNumber{0});
    for (int round = 0; round < 14; ++round) {
      remember(database.commit(transaction()));
      if (below(12) == 0) take_snapshot(database, {database.last_commit().value + 1});
      if (below(4) == 0) database.settle();
    }
    EXPECT_EQ(database.cut().mark.commit, history_.rbegin()->first);
    EXPECT_EQ(database.cut().mark.state, TableState::kConsistent);

    for (const auto& [commit, tables] : history_) {
      for (const auto& [index, name] : stores_) {
        ASSERT_EQ(database.read({name}, commit), tables[index]) << name << " at " << commit.value;
      }
    }
    EXPECT_EQ(written(database), expected_updates());
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  Number any(Number bound) { return static_cast<Number>(below(static_cast<std::size_t>(bound))); }

  void build(TestDatabase::Parts& parts) {
    std::vector<NumberTable> tables;
    tables.reserve(kSourceNames.size() + links_.size());
    std::set<std::size_t> used;
    for (const char* name : kSourceNames) tables.push_back(numbers(parts.tables, name));
    for (const Link& link : links_) {
      const std::string name = "step" + std::to_string(tables.size());
      tables.push_back(wire(link, name, tables[link.left], tables[link.right]));
      used.insert(link.left);
    }
    // Some go without a store, which lets a foreign-key join feed an aggregate directly.
    for (std::size_t index = 0; index < tables.size(); ++index) {
      if (used.contains(index) && below(2) == 0) continue;
      tables[index].materialize({stores_[index] = "store" + std::to_string(index)});
    }
    tables.back().to(kChainOutput);
  }

  std::vector<SourceRow> transaction() {
    std::vector<SourceRow> rows;
    for (std::size_t count = 1 + below(below(4) == 0 ? 16 : 5); count > 0; --count) {
      const std::size_t table = below(kSourceNames.size());
      const char* name = kSourceNames.at(table);
      Numbers& state = sources_.at(table);
      const Number key = any(kKeys);
      const Number other = any(kKeys);
      const std::size_t kind = below(40);
      if (kind == 0) {
        state.clear();
        rows.push_back(truncate(name));
      } else if (kind < 8 && state.contains(key)) {
        state.erase(key);
        rows.push_back(erase(name, key));
      } else if (kind < 14 && state.contains(key) && !state.contains(other)) {
        rows.emplace_back(erase(name, key)).other_key = other;
        rows.emplace_back(put(name, other, state[other] = state.extract(key).mapped())).other_key =
            key;
        rows.back().op = 'c';
      } else {
        rows.push_back(put(name, key, state[key] = any(kValues)));
      }
    }
    return rows;
  }

  // The tables have changed meanwhile, as if the connector had lost its place in the log.
  void take_snapshot(TestDatabase& database, CommitNumber commit) {
    std::vector<SourceRow> rows;
    for (std::size_t table = 0; table < sources_.size(); ++table) {
      Numbers& state = sources_.at(table);
      state.erase(any(kKeys));
      while (state.size() < 4) state[any(kKeys)] = any(kValues);
      for (const auto& [key, value] : state) {
        rows.push_back(put(kSourceNames.at(table), key, value));
      }
    }
    database.snapshot(rows);
    remember(commit);
  }

  void remember(CommitNumber commit) {
    std::vector<Numbers>& tables = history_[commit];
    tables.assign(sources_.begin(), sources_.end());
    for (const Link& link : links_) {
      tables.push_back(recompute(link.verb, tables[link.left], tables[link.right]));
    }
  }

  Updates expected_updates() const {
    Updates updates;
    Numbers before;
    for (const auto& [commit, tables] : history_) {
      const Numbers& after = tables.back();
      for (const auto& [key, value] : before) {
        if (!after.contains(key)) updates[{commit.value, key}] = std::nullopt;
      }
      for (const auto& [key, value] : after) {
        if (!before.contains(key) || before[key] != value) updates[{commit.value, key}] = value;
      }
      before = after;
    }
    return updates;
  }

  static Updates written(TestDatabase& database) {
    Updates updates;
    std::map<Number, Number> last_commit;
    for (const auto& record : database->read(kChainOutput)) {
      const std::map headers(record.headers.begin(), record.headers.end());
      const Number commit = std::stoll(headers.at(std::string(kCommitHeader)).value());
      Number& last = last_commit.emplace(record.key.value(), -1).first->second;
      EXPECT_LT(std::exchange(last, commit), commit) << "a key's records are once and in order";
      updates[{commit, record.key.value()}] = record.value;
    }
    return updates;
  }

  std::mt19937_64 random_;
  DatabaseOptions options_;
  std::vector<Link> links_;
  std::map<std::size_t, std::string> stores_;
  std::array<Numbers, kSourceNames.size()> sources_;
  std::map<CommitNumber, std::vector<Numbers>> history_;
};

}  // namespace

void expect_chain_matches_recomputation(std::uint64_t seed) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  ChainTrial(seed).run();
}

}  // namespace weir::test
