// What assembly does in either order: it files what arrives, applies the rule, hands transactions
// over and deals with those that cannot be completed. Which goes next is left to the two orders.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <weir/graph.h>
#include <weir/processor.h>

#include "operators/cdc/assembly/examiner.h"
#include "operators/cdc/assembly/ledger.h"
#include "operators/cdc/assembly/operators.h"
#include "operators/cdc/assembly/patience.h"
#include "operators/cdc/assembly/refill.h"
#include "operators/cdc/assembly/release.h"
#include "operators/cdc/assembly/repeats.h"
#include "operators/cdc/assembly/set_aside.h"
#include "operators/cdc/assembly/table_states.h"
#include "operators/cdc/decode/decoder.h"

namespace weir::cdc {

/// A change or a marker, and where and when the connector wrote it.
struct Arrival {
  const Event& event;
  Origin origin;
  Timestamp written;
};

/// Commit numbers are the offsets of ENDs, spread by this factor to leave room for snapshots.
inline constexpr std::int64_t kCommitSpacing = 1000;

/// The ledger key of the batch of loose rows that can go at any time.
inline constexpr std::string_view kLooseBatch = "b";

/// `process` only files things, in memory. Everything else happens in `resume`, a step at a time.
class Assembler : public Operator {
 public:
  void resume() final;
  void before_commit() final;
  void on_timer(const Timer& timer) final;
  std::string status() const final;
  std::vector<Gauge> gauges() const final;
  Status check_drained() const final;

  /// All but `make` and `starts_timeline`.
  static OperatorSpec spec_for(const AssemblyPlan& plan);

 protected:
  Assembler(Context& context, SharedPlan plan);

  /// Does one bounded step towards the next release, and returns whether there may be more.
  virtual bool schedule() = 0;
  /// The same for a transaction that may have been forgotten. It is shown each from time to time,
  /// and again for as long as it returns true.
  virtual bool inspect(OpenTransaction& transaction) = 0;
  virtual bool needs_inspection() const { return true; }
  /// The transaction no longer holds anything up. If it was released, `commit` is its number.
  virtual void on_gone(const OpenTransaction& /*transaction*/,
                       std::optional<CommitNumber> /*commit*/) {}
  /// For something that has no END of its own.
  virtual CommitNumber next_commit() { return {}; }
  /// The transaction that the others wait for, if there is one, and what that waits for.
  virtual std::string awaited_key() const { return {}; }
  virtual std::string waiting_for() const { return {}; }
  virtual void save() = 0;
  virtual std::size_t buffered_bytes() const { return 0; }

  // Filing. Those that return a pointer give null for a repeat, which they count.
  OpenTransaction* file_row(const Arrival& row);
  OpenTransaction* file_begin(const Arrival& begin);
  OpenTransaction& file_end(const Arrival& end);
  /// For a row that belongs to no transaction.
  OpenTransaction* file_loose_row(std::string_view key, const Arrival& row);
  void file_request(const Request& request);
  OpenTransaction* find(const Marker& marker);
  bool has_ended(const Marker& end);
  /// To be called at the end of `process`.
  void filed(bool wake);

  /// Applies the rule. After kNeedsCensus there is more to do at once; after kNeedsSettling, the
  /// operator will be resumed.
  Verdict examine(OpenTransaction& transaction, detail::FunctionRef<bool()> settled);
  void release(OpenTransaction& transaction, ReleaseCursor cursor);
  /// Releases a batch of loose rows if it is large or has waited. Returns whether it has.
  bool release_batch(std::string_view key, bool at_once);
  /// Forgets it, and counts that under `reason`.
  void drop(OpenTransaction& transaction, std::string_view reason);
  void drop_trimmed(OpenTransaction& transaction);
  /// Applies the incomplete policy if it is overdue. Returns whether it has been set aside.
  bool give_up_if_overdue(OpenTransaction& transaction);

  bool releasing() const { return release_.cursor() != nullptr; }
  Context& context() const { return *context_; }
  const AssemblyPlan& plan() const { return *plan_; }
  Store& store() const { return *store_; }
  Ledger& ledger() { return ledger_; }
  const Ledger& ledger() const { return ledger_; }
  FinishedSet& finished() { return finished_; }
  TableStates& tables() { return state_->tables; }
  const Patience& patience() const { return patience_; }

 private:
  struct State {
    TableStates tables{};
    std::optional<Request> request{};
    std::int64_t set_aside = 0;
    bool has_delivered = false;
    bool has_reused_xids = false;
    std::int64_t reported = 0;  ///< How many are incomplete, and are being waited for.

    static void fields(auto& self, auto& io) {
      io(self.tables, self.request, self.set_aside, self.has_delivered, self.has_reused_xids,
         self.reported);
    }
  };

  std::string key_for(std::string_view id, std::optional<Timestamp> commit_time);
  OpenTransaction& touch(OpenTransaction* found, std::string_view key, const Arrival& arrival);
  void add_row(OpenTransaction& transaction, const Arrival& row, const RowOrder& order);

  bool step();
  void release_chunk();
  void finish(OpenTransaction& transaction, std::optional<CommitNumber> commit);
  void degrade(const OpenTransaction& transaction);
  bool serve_request();
  bool patrol();

  Context* context_;
  SharedPlan plan_;
  Store* store_;
  wire::Saved<State> state_;
  Ledger ledger_;
  FinishedSet finished_;
  std::optional<Refill> refill_;
  Release release_;
  Examiner examiner_;
  Patience patience_;
  SetAsideLog set_aside_log_;

  std::optional<std::string> patrolled_;  ///< During a patrol, the last key that it has listed.
  std::vector<std::string> to_inspect_;
  std::optional<Timestamp> batch_due_;
  std::set<std::string, std::less<>> unread_tables_;
  /// The last transaction that was found incomplete, and what it lacks.
  std::string trouble_key_;
  std::string trouble_;
};

}  // namespace weir::cdc
