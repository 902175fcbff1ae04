// A ConsistentStore: each key's latest version, and the older ones that a reader may still ask for.
#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include <weir/consistent_store.h>

#include "operators/consistent/backlog.h"
#include "operators/consistent/delta.h"
#include "operators/consistent/operators.h"
#include "operators/consistent/positions.h"
#include "operators/stores/keys.h"

namespace weir::consistent {
namespace {

constexpr char kLatestTag = 'c';
constexpr char kOlderTag = 'h';
constexpr Bytes kAppliedKey = "a";  // Versions above it belong to commits that are not yet whole.
constexpr Bytes kFloorKey = "f";    // Versions that only a commit below it would see may be gone.

constexpr CommitNumber kNoCommit{-1};

struct Version {
  CommitNumber commit;
  Timestamp time;
  NullableBytes value;  ///< None: the commit deleted the row.

  void encode(std::string& out) const {
    out.assign(1, kFormatVersion);
    detail::append_sorted(out, commit.value);
    detail::append_time(out, time);
    append_nullable(out, value);
  }

  static Version parse(Bytes stored) {
    cdc::StoredReader reader = read_versioned(stored);
    Bytes numbers = reader.take(2 * detail::kSortedBytes);
    return {{detail::take_sorted(numbers)}, detail::take_time(numbers), take_nullable(reader)};
  }
};

std::string latest_key(Bytes key) { return kLatestTag + std::string(key); }

std::string older_key(Bytes key, CommitNumber commit) {
  std::string stored(1, kOlderTag);
  detail::append_delimited(stored, key);
  detail::append_sorted(stored, commit.value);
  return stored;
}

CommitNumber commit_under(StoreReader& store, Bytes key) {
  const NullableBytes stored = store.get(key);
  return stored ? CommitNumber{static_cast<std::int64_t>(read_versioned(*stored).varint())}
                : kNoCommit;
}

class ConsistentLayout final : public StoreLayout {
 public:
  StoreKind kind() const override { return StoreKind::kConsistent; }

  void read(StoreReader& store, const StoreSelection& selection, Visitor visit) const override {
    const CommitNumber applied = commit_under(store, kAppliedKey);
    CommitNumber at = selection.at.value_or(applied);
    if (at > applied) throw TryAgain(fmt::format("commit {} has not been applied yet", at.value));
    if (selection.is_past) {
      const std::optional<CommitNumber> past =
          CommitPositions::first_past(store, selection.is_past);
      if (past) at = std::min(at, {past->value - 1});
    }
    refuse_if_pruned(store, at);

    const auto show = [&](Bytes stored_key, Bytes latest) {
      const Bytes key = stored_key.substr(1);
      Version version = Version::parse(latest);
      std::string older;
      if (version.commit > at) {
        store.scan({older_key(key, kNoCommit), older_key(key, {at.value + 1}), true},
                   [&](Bytes /*key*/, Bytes stored) { return (older = stored).empty(); });
        if (older.empty()) return true;
        version = Version::parse(older);
      }
      return !version.value || visit({key, *version.value, version.time, {}, stored_key});
    };
    const KeyRange range =
        detail::after_cursor(detail::tagged(kLatestTag, selection.keys), selection.after);
    if (range.until != range.from + '\0') {
      store.scan(range, show);
    } else if (const NullableBytes latest = store.get(range.from)) {
      show(range.from, *latest);
    }
    refuse_if_pruned(store, at);  // The task may have been pruning all the while.
  }

  std::optional<std::string> key_of(Bytes stored_key) const override {
    if (!stored_key.starts_with(kLatestTag)) return std::nullopt;
    return std::string(stored_key.substr(1));
  }

 private:
  static void refuse_if_pruned(StoreReader& store, CommitNumber at) {
    const CommitNumber floor = commit_under(store, kFloorKey);
    if (at >= floor) return;
    throw BadRecord(fmt::format(
        "commit {} is no longer kept, and {} is the oldest that is; read at the cut, or give the "
        "store a longer history",
        at.value, floor.value));
  }
};

class Versions final : public Operator {
 public:
  struct Plan {
    std::string store;
    Duration history;
    detail::RowMapper encode;
    std::size_t rows_per_call;
  };

  Versions(Context& context, Plan plan)
      : context_(context),
        plan_(std::move(plan)),
        store_(context.store(plan_.store)),
        replaced_(store_, {}),
        positions_(store_),
        applied_(commit_under(store_, kAppliedKey)),
        floor_(commit_under(store_, kFloorKey)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const Delta& delta = Delta::of(record);
    const Version version{
        delta.commit.number(), delta.commit.time(),
        delta.after ? plan_.encode(delta.key, *delta.after, value_) : std::nullopt};
    const std::string key = latest_key(delta.key);
    const std::optional<std::string> old = copy_of(store_.get(key));
    if (!old && !version.value) return;
    positions_.note(delta.commit);
    version.encode(stored_);
    store_.put(key, stored_);
    if (!old) return;

    const std::string older = older_key(delta.key, Version::parse(*old).commit);
    store_.put(older, *old);
    stored_.assign(1, version.value ? 0 : 1).append(older);
    replaced_.push(version.commit, {}, stored_);
    context_.set_buffered_bytes(replaced_.buffered_bytes());
  }

  // Pruning goes with the database's commits, so that an idle application writes nothing.
  void on_frontier(CommitNumber frontier) override {
    if (frontier <= applied_) return;
    raise(applied_, kAppliedKey, frontier);

    constexpr int kSightingsPerHistory = 64;
    const Timestamp now = context_.now();
    if (cuts_.empty() || now - cuts_.back().time >= plan_.history / kSightingsPerHistory) {
      if (const std::optional<CommitNumber> cut = context_.cut()) cuts_.push_back({now, *cut});
    }
    const CommitNumber old_floor = floor_;
    for (; !cuts_.empty() && now - cuts_.front().time >= plan_.history; cuts_.pop_front()) {
      raise(floor_, kFloorKey, std::min(cuts_.front().cut, applied_));
    }
    if (floor_ > old_floor || can_prune()) context_.request_resume();
  }

  void resume() override {
    for (std::size_t done = 0; done < plan_.rows_per_call && can_prune(); ++done) {
      const Backlog::Item item = replaced_.pop();
      const Bytes older = item.payload().substr(1);
      store_.erase(older);
      if (item.payload().front() != 0) forget_deletion(older, item.commit());
    }
    context_.set_buffered_bytes(replaced_.buffered_bytes());
    if (can_prune() || positions_.prune(floor_)) context_.request_resume();
  }

  void before_commit() override {
    positions_.flush();
    replaced_.flush();
    context_.set_buffered_bytes(0);
  }

 private:
  struct Sighting {
    Timestamp time;
    CommitNumber cut;
  };

  bool can_prune() const {
    const std::optional<CommitNumber> first = replaced_.first_commit();
    return first && *first <= floor_;
  }

  void forget_deletion(Bytes older, CommitNumber deleted_in) {
    older.remove_prefix(1);
    const std::string key = latest_key(detail::take_delimited(older));
    const NullableBytes latest = store_.get(key);
    if (latest && Version::parse(*latest).commit == deleted_in) store_.erase(key);
  }

  void raise(CommitNumber& known, Bytes key, CommitNumber to) {
    if (to <= known) return;
    known = to;
    stored_.assign(1, kFormatVersion);
    cdc::append_varint(stored_, static_cast<std::uint64_t>(to.value));
    store_.put(key, stored_);
  }

  Context& context_;
  Plan plan_;
  Store& store_;
  /// Under the commit that replaced it: whether that was a deletion, and an older version's key.
  Backlog replaced_;
  CommitPositions positions_;
  CommitNumber applied_;
  CommitNumber floor_;
  std::deque<Sighting> cuts_;
  std::string value_;
  std::string stored_;
};

}  // namespace

OperatorSpec versions(StoreSpec store, Duration history, detail::RowMapper encode,
                      std::size_t rows_per_call) {
  const Versions::Plan plan{store.name, history, std::move(encode), rows_per_call};
  return {.label = "materialize " + plan.store,
          .make = [plan](Context& context) { return std::make_unique<Versions>(context, plan); },
          .stores = {std::move(store)},
          .wants_frontier = true,
          .consistent = true};
}

}  // namespace weir::consistent

namespace weir::detail {

const StoreLayout& consistent_layout() {
  static const consistent::ConsistentLayout kLayout;
  return kLayout;
}

std::optional<std::string> read_applied(StoreReader& store, Bytes key) {
  std::optional<std::string> value;
  consistent_layout().read(store, {.keys = KeyRange::only(key)}, [&](const StoreEntry& entry) {
    value = entry.value;
    return false;
  });
  return value;
}

}  // namespace weir::detail
