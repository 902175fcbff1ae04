// The second half of assembly in any order: each task is sent all the records of some transactions,
// and releases each as soon as it is complete.
#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>

#include "operators/cdc/assembly/assembler.h"
#include "operators/cdc/assembly/parcel.h"

namespace weir::cdc {
namespace {

struct Agenda {
  /// Transactions that may be complete. More than one only while a census is being put off.
  std::vector<std::string> candidates{};
  /// A snapshot that the router has closed, and how.
  std::string closed{};
  Parcel::Kind closed_as = Parcel::Kind::kInitialSnapshot;

  static void fields(auto& self, auto& io) { io(self.candidates, self.closed, self.closed_as); }
};

class AnyOrderAssembler final : public Assembler {
 public:
  AnyOrderAssembler(Context& context, SharedPlan plan)
      : Assembler(context, std::move(plan)), agenda_(store(), "G") {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const Bytes* bytes = assume_types<Bytes, Bytes>(record).value;
    wire::Reader read(bytes != nullptr ? *bytes : Bytes());
    read(parcel_);
    unpack();
    if (parcel_.after_initial_snapshot) tables().note_initial_snapshot();

    const Arrival arrival{event_, parcel_.address.origin(), parcel_.written};
    switch (parcel_.kind) {
      case Parcel::Kind::kRow:
        return on_row(arrival);
      case Parcel::Kind::kLooseRow:
        file_loose_row(parcel_.name, arrival);
        return filed(parcel_.name == kLooseBatch);
      case Parcel::Kind::kBegin:
        return consider(file_begin(arrival));
      case Parcel::Kind::kEnd:
        return on_end(arrival);
      case Parcel::Kind::kInitialSnapshot:
      case Parcel::Kind::kLaterInterlude:
      case Parcel::Kind::kInterruptedSnapshot:
        agenda_->closed = parcel_.name;
        agenda_->closed_as = parcel_.kind;
        return filed(true);
      case Parcel::Kind::kRequest:
        return file_request(parcel_.request);
    }
    throw BadRecord("this is not a record that Weir routed here");
  }

 private:
  void unpack() {
    if (!parcel_.change.empty()) {
      event_.change.assign_stored(parcel_.change);
      event_.place = place_of(event_.change.position);
      return;
    }
    event_.marker = {
        .id = parcel_.name, .lsn = parcel_.lsn, .time = parcel_.commit_time, .tables = {}};
    for (const TableTally& count : parcel_.counts) {
      event_.marker.tables.push_back({count.table, count.expected});
    }
  }

  void on_row(const Arrival& row) {
    OpenTransaction* transaction = file_row(row);
    if (transaction != nullptr && !transaction->tally.ended) {
      transaction->may_be_trimmed |= parcel_.may_be_trimmed;
    }
    consider(transaction);
  }

  void on_end(const Arrival& end) {
    if (has_ended(end.event.marker)) return context().count_drop("repeat");
    OpenTransaction& transaction = file_end(end);
    transaction.may_be_trimmed = parcel_.may_be_trimmed;
    // While the router held END, the BEGIN of a replay may have overtaken it.
    Tally& tally = transaction.tally;
    tally.begins_before_end = static_cast<std::size_t>(
        std::ranges::count_if(tally.begins, [&](Timestamp begun) { return begun <= end.written; }));
    consider(&transaction);
  }

  void consider(const OpenTransaction* transaction) {
    const bool candidate = transaction != nullptr && transaction->tally.ended;
    if (candidate && std::ranges::count(agenda_->candidates, transaction->key) == 0) {
      agenda_->candidates.push_back(transaction->key);
    }
    filed(candidate);
  }

  bool schedule() override {
    if (!agenda_->closed.empty()) {
      close_snapshot(std::exchange(agenda_->closed, {}));
      return true;
    }
    std::vector<std::string>& candidates = agenda_->candidates;
    for (auto key = candidates.begin(); key != candidates.end(); ++key) {
      OpenTransaction* transaction = ledger().find(*key);
      const bool open = transaction != nullptr && !transaction->set_aside;
      const Verdict verdict = open ? advance(*transaction) : Verdict::kComplete;
      if (verdict == Verdict::kNeedsSettling) continue;
      if (verdict != Verdict::kNeedsCensus) candidates.erase(key);
      return true;
    }
    return release_batch(kLooseBatch, false);
  }

  void close_snapshot(const std::string& key) {
    OpenTransaction* rows = ledger().find(key);
    if (rows == nullptr) return;
    if (agenda_->closed_as == Parcel::Kind::kInterruptedSnapshot) {
      return drop(*rows, "interrupted snapshot");
    }
    const bool initial = agenda_->closed_as == Parcel::Kind::kInitialSnapshot;
    release(*rows, {.snapshot = initial ? SnapshotKind::kInitial : SnapshotKind::kRepeated});
  }

  /// kComplete if it is no longer waiting.
  Verdict advance(OpenTransaction& transaction) {
    const Tally& tally = transaction.tally;
    const Verdict verdict = examine(transaction, [&] {
      // END came after all that was written before it. Rows written later belong to a replay, whose
      // BEGIN may still be on its way.
      const Census* census = transaction.fresh_census();
      return census == nullptr || !census->doubtful() || transaction.last_written <= tally.ended ||
             tally.begins.size() > tally.begins_before_end ||
             patience().overdue(transaction.touched);
    });
    if (verdict == Verdict::kComplete) {
      const Address& end = transaction.address;
      release(transaction, {.commit = {(end.offset + 1) * kCommitSpacing + end.partition}});
    } else if (verdict == Verdict::kLacksRows && transaction.may_be_trimmed) {
      drop_trimmed(transaction);
      return Verdict::kComplete;
    }
    return verdict;
  }

  bool inspect(OpenTransaction& transaction) override {
    if (transaction.tally.ended) {
      const Verdict verdict = advance(transaction);
      if (verdict == Verdict::kLacksRows) give_up_if_overdue(transaction);
      return verdict == Verdict::kNeedsCensus;
    }
    if (!patience().overdue(transaction.touched)) return false;
    const Timestamp source_time = std::chrono::floor<Duration>(transaction.source_time);
    if (transaction.tally.rows == 0) {
      drop(transaction, "BEGIN with no END");
    } else if (finished().has_passed(transaction.last_position, source_time)) {
      drop(transaction, "repeat");
    } else if (transaction.may_be_trimmed) {
      drop_trimmed(transaction);
    } else {
      give_up_if_overdue(transaction);
    }
    return false;
  }

  void save() override { agenda_.save(); }

  wire::Saved<Agenda> agenda_;
  Parcel parcel_;
  Event event_;
};

}  // namespace

OperatorSpec assemble_in_any_order(const SharedPlan& plan) {
  OperatorSpec spec = Assembler::spec_for(*plan);
  spec.make = [plan](Context& context) {
    return std::make_unique<AnyOrderAssembler>(context, plan);
  };
  return spec;
}

}  // namespace weir::cdc
