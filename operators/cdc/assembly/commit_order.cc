// Assembly in commit order: one task reads every partition, and releases transactions in the order
// of their markers, with snapshots in their places between them.
#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "operators/cdc/assembly/assembler.h"
#include "operators/cdc/assembly/head.h"
#include "operators/cdc/assembly/horizon.h"
#include "operators/cdc/assembly/queue.h"
#include "operators/cdc/assembly/snapshots.h"

namespace weir::cdc {
namespace {

/// After this many records with no release, the inputs that could bring one are read first.
constexpr std::int64_t kRecordsPerPreference = 1024;

/// The latest transaction to have shown a row in one partition. A snapshot's rows wait behind it.
struct Anchor {
  std::string key{};  ///< Empty if that transaction is gone.
  Position position{};
  Instant source_time{};

  static void fields(auto& self, auto& io) { io(self.key); }
};

struct Timeline {
  EndOrder ends{};
  std::optional<std::int64_t> last_end{};  ///< Its offset.
  std::optional<std::int64_t> last_commit{};
  /// Whether it is known that no initial snapshot is still to be found.
  bool started = false;
  SnapshotTracker snapshots{};
  /// A batch of loose rows whose anchor has just gone.
  std::optional<std::string> due_batch{};
  /// By table, when the last transaction released for it was written.
  std::map<std::string, Timestamp, std::less<>> released{};

  static void fields(auto& self, auto& io) {
    io(self.ends, self.last_end, self.last_commit, self.started, self.snapshots, self.due_batch,
       self.released);
  }
};

std::string batch_behind(std::string_view anchor) {
  return std::string(kLooseBatch) + std::string(anchor);
}

/// When its place among the connector's writes was fixed.
Timestamp marker_time(const OpenTransaction& transaction) {
  const Tally& tally = transaction.tally;
  return tally.ended ? *tally.ended : tally.begins.back();
}

class CommitOrderAssembler final : public Assembler {
 public:
  CommitOrderAssembler(Context& context, SharedPlan plan)
      : Assembler(context, std::move(plan)),
        timeline_(store(), "T"),
        delivered_(store(), "H"),
        queue_(store()),
        horizon_(context, store()) {
    for (const InputPosition& input : context.inputs()) {
      anchors_.emplace_back(store(), input_key('a', input.source));
    }
    if (timeline_->last_commit) {
      context.advance_frontier(CommitNumber{*timeline_->last_commit - (releasing() ? 1 : 0)});
    }
    mark_frontier();
  }

  void process(const AnyRecord& record, Port input) override {
    if (input == kRequests) return file_request(*static_cast<const Request*>(record.value));
    const Arrival arrival{*static_cast<const Event*>(record.value), *record.origin, record.time};
    Anchor& anchor = *anchors_[horizon_.note(arrival.origin, arrival.written)];

    const Change& change = arrival.event.change;
    bool wake = true;
    if (arrival.event.kind == EventKind::kBegin) {
      enqueue(file_begin(arrival), arrival);
    } else if (arrival.event.kind == EventKind::kEnd) {
      on_end(arrival);
    } else if (interrupts_log(change)) {
      on_interlude_row(arrival, anchor);
    } else if (change.kind == ChangeKind::kRead || change.transaction.id.empty()) {
      file_loose_row(batch_behind(is_open(anchor.key) ? anchor.key : ""), arrival);
    } else {
      wake = on_row(arrival, anchor);
    }
    if (++since_release_ % kRecordsPerPreference == 0) prefer_what_is_awaited();
    filed(wake || watch_.waiting());
  }

 private:
  // Filing.

  bool on_row(const Arrival& row, Anchor& anchor) {
    const OpenTransaction* transaction = file_row(row);
    const Change& change = row.event.change;
    // A replay must not move the anchor back.
    if (transaction != nullptr && transaction->key != anchor.key &&
        (change.source_time > anchor.source_time || !(change.position < anchor.position))) {
      anchor.key = transaction->key;
      anchor.position = change.position;
      anchor.source_time = change.source_time;
    }
    return transaction != nullptr && transaction->tally.ended && transaction->key == head_key_;
  }

  void on_interlude_row(const Arrival& row, const Anchor& anchor) {
    const Change& change = row.event.change;
    const bool is_snapshot = change.kind == ChangeKind::kRead;
    const std::string key = SnapshotTracker::key_of(change);
    Interlude* interlude = timeline_->snapshots.find(key);
    if (interlude == nullptr) {
      // A straggler of a snapshot that has closed comes before its partition's later changes.
      const bool straggler = is_snapshot && anchor.source_time <= change.source_time;
      if (!straggler &&
          finished().contains(key, std::chrono::floor<Duration>(change.source_time))) {
        return context().count_drop("repeat");
      }
      interlude = &timeline_->snapshots.open(key, is_snapshot);
    }
    if (file_loose_row(interlude->key, row) == nullptr) {
      if (interlude->tables.empty()) timeline_->snapshots.remove(key);
      return;
    }
    interlude->add(change, row.written);
    if (!anchor.key.empty() && std::ranges::count(interlude->follows, anchor.key) == 0) {
      interlude->follows.push_back(anchor.key);
    }
  }

  void on_end(const Arrival& arrival) {
    const Marker& end = arrival.event.marker;
    const std::uint32_t epoch = plan().source.decode.epoch;
    const bool falls = timeline_->ends.admit(end, epoch) == EndOrder::Kind::kSeen;
    if (has_ended(end)) return context().count_drop("repeat");
    if (falls) {
      OpenTransaction* open = find(end);
      const bool was_lost = open != nullptr && lost_its_end(*open);  // As a bad record.
      const bool is_forgotten = !was_lost && !finished().remembers(end.time);
      if (is_forgotten && open != nullptr) open->is_repeat = open->changed = true;
      if (is_forgotten || end.count == 0) return context().count_drop("repeat");
      if (!was_lost) timeline_->ends.start_afresh(end, epoch);
    }
    if (!timeline_->last_end) finished().start_at(end.time);
    timeline_->last_end = arrival.origin.offset.value;
    streamed_ = std::max(streamed_, arrival.written);
    enqueue(&file_end(arrival), arrival);
  }

  void enqueue(OpenTransaction* transaction, const Arrival& marker) {
    if (transaction == nullptr || transaction->queued_at) return;
    transaction->queued_at = marker.origin.offset.value;
    queue_.push(transaction->key);
  }

  bool lost_its_end(const OpenTransaction& transaction) const {
    return !transaction.tally.ended && transaction.queued_at &&
           transaction.queued_at < timeline_->last_end;
  }

  bool is_open(const std::string& key) {
    const OpenTransaction* transaction = key.empty() ? nullptr : ledger().find(key);
    return transaction != nullptr && !transaction->set_aside;
  }

  // Releasing.

  bool schedule() override {
    watch_.rest();
    if (const std::optional<std::string> batch =
            std::exchange(timeline_->due_batch, std::nullopt)) {
      release_batch(*batch, true);
      return true;
    }
    head_key_ = queue_.empty() ? "" : queue_.front();
    OpenTransaction* head = queue_.empty() ? nullptr : ledger().find(head_key_);
    if (!queue_.empty() && (head == nullptr || head->set_aside)) {
      queue_.pop();
      return true;
    }
    if (head != nullptr && head->is_repeat) {
      drop(*head, "repeat");
      return true;
    }
    const Interlude* interlude = timeline_->snapshots.oldest();
    if (interlude != nullptr && precedes(*interlude, head)) return close(*interlude, head);
    if (!timeline_->started) return start(head);
    // Loose rows go before any transaction that could follow them in a partition.
    if (release_batch(kLooseBatch, head != nullptr && head->tally.ended)) return true;
    return head != nullptr && advance(*head);
  }

  /// Nothing says that there is no snapshot, so every partition has to be looked at first.
  bool start(const OpenTransaction* head) {
    const OpenTransaction* first = head != nullptr ? head : ledger().find(kLooseBatch);
    if (first == nullptr) return false;
    const Timestamp written = head != nullptr ? marker_time(*head) : first->last_written;
    timeline_->started = horizon_.passed(watch_, "start", written, plan().options.settle);
    return timeline_->started;
  }

  bool advance(OpenTransaction& head) {
    const Verdict verdict = examine(head, [&] { return settled(head); });
    if (verdict == Verdict::kComplete) {
      for (const TableTally& table : head.tally.tables) {
        timeline_->released[table.table] = marker_time(head);
      }
      release(head, {.commit = commit_at((head.address.offset + 1) * kCommitSpacing)});
      return true;
    }
    if (verdict == Verdict::kNeedsCensus || verdict == Verdict::kNeedsSettling) {
      return verdict == Verdict::kNeedsCensus;
    }
    if (verdict == Verdict::kLacksEnd && head.tally.rows == 0) {
      // MariaDB opens a transaction for DDL, and never ends it.
      if (!lost_its_end(head) || !settled(head, plan().options.settle)) return false;
      drop(head, "BEGIN with no END");
      return true;
    }
    if (verdict == Verdict::kLacksRows && may_be_trimmed(head)) {
      if (!settled(head, plan().options.settle)) return false;
      if (!may_be_trimmed(head)) return true;
      drop_trimmed(head);
      return true;
    }
    return give_up_if_overdue(head);
  }

  bool settled(const OpenTransaction& head, Duration settle = {}) {
    const Census* census = head.fresh_census();
    if (census == nullptr || !census->doubtful() || settle > Duration()) {
      return horizon_.passed(watch_, head.key, marker_time(head), settle);
    }
    // The BEGIN that would explain the census's doubts precedes the rows that it saw.
    const std::string subject = fmt::format("{} {}", head.key, head.tally.revision());
    return horizon_.passed(watch_, subject, head.last_written);
  }

  bool may_be_trimmed(const OpenTransaction& head) const {
    const Timestamp begun = head.tally.begins.empty() ? Timestamp() : head.tally.begins.front();
    return horizon_.any_trimmed() &&
           std::ranges::all_of(shortfalls(head.tally, head.fresh_census()), [&](const auto& lack) {
             return horizon_.may_have_lost(plan().topics.topic_of(lack.table), begun);
           });
  }

  bool precedes(const Interlude& interlude, const OpenTransaction* head) {
    if (head != nullptr && marker_time(*head) < interlude.first_written) return false;
    return std::ranges::none_of(interlude.follows, [&](const std::string& key) {
      // One that is older than the head and still open has lost its markers.
      return is_open(key) &&
             (head == nullptr || ledger().find(key)->source_time >= head->source_time);
    });
  }

  bool close(const Interlude& interlude, const OpenTransaction* head) {
    SnapshotTracker& snapshots = timeline_->snapshots;
    if (head != nullptr) streamed_ = std::max(streamed_, marker_time(*head));
    const auto settle = snapshots.settling_time(interlude, streamed_, plan().options);
    if (!settle || !horizon_.passed(watch_, interlude.key, interlude.last_written, *settle)) {
      return false;
    }
    OpenTransaction& rows = *ledger().find(interlude.key);
    if (!timeline_->last_commit && snapshots.superseded(interlude)) {
      drop(rows, "interrupted snapshot");
    } else {
      finished().add(rows.key, std::chrono::floor<Duration>(rows.source_time), Position());
      release(rows, cursor_for(interlude));
      timeline_->started = true;
    }
    snapshots.remove(interlude.key);
    return true;
  }

  ReleaseCursor cursor_for(const Interlude& interlude) {
    if (interlude.is_snapshot && !timeline_->last_commit) {
      if (!horizon_.any_trimmed()) tables().note_initial_snapshot();
      return {.commit = commit_at(0), .snapshot = SnapshotKind::kInitial};
    }
    ReleaseCursor cursor{.commit = next_commit()};
    if (interlude.is_snapshot) cursor.snapshot = SnapshotKind::kRepeated;
    for (const auto& [name, table] : interlude.tables) {
      const auto released = timeline_->released.find(name);
      if (released != timeline_->released.end() && released->second > interlude.last_written) {
        context().log(LogLevel::kWarning,
                      "a snapshot or truncate of " + name + " was read after later changes to it");
        tables().set(name, TableState::kDegraded);
      } else if (interlude.is_snapshot && table.whole() &&
                 plan().options.repeated_snapshots_are_full) {
        cursor.truncates.push_back(name);
        tables().set(name, TableState::kConsistent);
      }
    }
    return cursor;
  }

  CommitNumber commit_at(std::int64_t wanted) {
    std::optional<std::int64_t>& last = timeline_->last_commit;
    last = last ? std::max(*last + 1, wanted) : wanted;
    return {*last};
  }

  CommitNumber next_commit() override { return commit_at(1); }

  void on_gone(const OpenTransaction& transaction, std::optional<CommitNumber> commit) override {
    if (commit) {
      context().advance_frontier(*commit);
      delivered_->advance(
          transaction, *commit, !transaction.set_aside && !transaction.key.starts_with(kLooseBatch),
          tables().worst(plan().source.tables, transaction.last_written), plan().source);
    }
    if (!transaction.id.empty()) {
      std::string batch = batch_behind(transaction.key);
      if (ledger().find(batch) != nullptr) timeline_->due_batch = std::move(batch);
    }
    if (std::exchange(since_release_, 0) >= kRecordsPerPreference) {
      prefer([](const std::string& /*topic*/) { return false; });
    }
  }

  // Upkeep.

  bool needs_inspection() const override { return ledger().size() > queue_.size(); }

  /// Rows that no marker speaks of.
  bool inspect(OpenTransaction& transaction) override {
    if (transaction.queued_at) return false;
    const Timestamp source_time = std::chrono::floor<Duration>(transaction.source_time);
    if (finished().has_passed(transaction.last_position, source_time)) {
      drop(transaction, "repeat");
    } else if (patience().overdue(transaction.touched) &&
               horizon_.may_have_lost(plan().topics.markers(), transaction.last_written)) {
      drop_trimmed(transaction);
    } else {
      give_up_if_overdue(transaction);
    }
    return false;
  }

  void prefer(detail::FunctionRef<bool(const std::string& topic)> wanted) {
    const std::span<const InputPosition> inputs = context().inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      context().prefer_input(i, wanted(inputs[i].source.topic));
    }
  }

  void prefer_what_is_awaited() {
    std::vector<std::string> topics;
    const OpenTransaction* head = ledger().peek(head_key_);
    if (!watch_.waiting() && timeline_->snapshots.empty()) {
      if (head == nullptr || !head->tally.ended) topics.push_back(plan().topics.markers());
      if (head != nullptr) {
        for (const Shortfall& lack : shortfalls(head->tally, nullptr)) {
          topics.push_back(plan().topics.topic_of(lack.table));
        }
      }
    }
    prefer([&](const std::string& topic) { return std::ranges::count(topics, topic) > 0; });
  }

  std::string awaited_key() const override { return head_key_; }

  std::string waiting_for() const override {
    const OpenTransaction* head = ledger().peek(head_key_);
    const Interlude* interlude = timeline_->snapshots.oldest();
    if (interlude != nullptr &&
        (head == nullptr || marker_time(*head) >= interlude->first_written)) {
      return interlude->describe();
    }
    return head != nullptr && !head->set_aside ? describe_lack(*head) : "";
  }

  std::size_t buffered_bytes() const override { return queue_.buffered_bytes(); }

  void save() override {
    for (wire::Saved<Anchor>& anchor : anchors_) {
      if (!is_open(anchor->key)) anchor->key.clear();
      anchor.save();
    }
    queue_.flush();
    horizon_.save();
    timeline_.save();
    delivered_.save();
    mark_frontier();
  }

  void mark_frontier() {
    if (const std::optional<CommitMark> mark = delivered_->mark()) context().mark_frontier(*mark);
  }

  wire::Saved<Timeline> timeline_;
  wire::Saved<Head> delivered_;
  StoredQueue queue_;  ///< The keys of transactions, in the order of their first markers.
  Horizon horizon_;
  Horizon::Watch watch_;
  std::vector<wire::Saved<Anchor>> anchors_;  ///< By input.
  std::string head_key_;
  Timestamp streamed_ = Timestamp::min();
  std::int64_t since_release_ = 0;
};

}  // namespace

OperatorSpec assemble_in_commit_order(const SharedPlan& plan) {
  OperatorSpec spec = Assembler::spec_for(*plan);
  spec.make = [plan](Context& context) {
    return std::make_unique<CommitOrderAssembler>(context, plan);
  };
  spec.starts_timeline = true;
  return spec;
}

}  // namespace weir::cdc
