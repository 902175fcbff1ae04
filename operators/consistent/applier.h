// What every consistent operator with state does: it holds changes back until the frontier shows
// that their commit is whole, and then applies that commit a key at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <weir/processor.h>

#include "operators/consistent/backlog.h"
#include "operators/consistent/delta.h"
#include "operators/consistent/operators.h"

namespace weir::consistent {

/// Orders the changes to one key. Those of one rank keep the order in which they came.
enum class Rank : std::uint8_t { kFirst = 0, kSecond = 1 };

/// `process` only files changes. For each key that a commit touches, `resume` then calls `open`,
/// `take` for each change, and `close`. Weir may commit between any two of these calls.
///
/// It takes the keys of its store that start with 'n', 'o' and 'q'.
class Applier : public Operator {
 public:
  /// The spec of a T, which is built as `T(context, naming, args...)`.
  template <class T, class... Args>
  static OperatorSpec spec(const Naming& naming, const Args&... args) {
    return {.label = naming.label,
            .make =
                [=](Context& context) {
                  std::unique_ptr<Applier> made = std::make_unique<T>(context, naming, args...);
                  made->take_up();
                  return made;
                },
            .stores = {naming.store},
            .wants_frontier = true,
            .consistent = true};
  }

  void resume() final;
  void before_commit() final;
  void on_frontier(CommitNumber frontier) final;
  std::string status() const final;
  Status check_drained() const final;

 protected:
  Applier(Context& context, const Naming& naming);

  /// With no key, the change concerns the whole table, and comes before the commit's others.
  void file(CommitView commit, NullableBytes key, Rank rank, Bytes parcel);
  void file(CommitView commit, NullableBytes key, Rank rank, const Parcel& parcel);
  /// Adds a change to the commit at hand, for the open key or one that is still to come.
  void file_now(Bytes key, Rank rank, const Parcel& parcel);

  virtual void open() = 0;
  virtual void take(Rank rank, const Parcel& parcel) = 0;
  /// Does a bounded piece of what is left for the key, and returns whether that was all.
  virtual bool close() = 0;
  /// These carry an open key over a commit. `restore` follows `open`.
  virtual void save(std::string& out) = 0;
  virtual void restore(cdc::StoredReader& saved) = 0;

  /// For an operator with timers: whether any is due by then, and a bounded piece of firing them.
  virtual bool is_due(Timestamp /*source_time*/) const { return false; }
  virtual void fire(Timestamp /*source_time*/) {}

  void emit(Bytes key, NullableBytes before, NullableBytes after);

  CommitView commit() const { return CommitView(commit_); }
  CommitNumber commit_number() const { return number_; }
  /// The open key. None for the whole table.
  NullableBytes key() const { return key_; }
  Context& context() const { return *context_; }
  Store& store() const { return *store_; }
  std::size_t rows_per_call() const { return rows_per_call_; }

 private:
  void take_up();
  bool step();
  void take_next();
  void open_group(Bytes group);
  bool is_applying() const { return !group_.empty() || backlog_.first_commit() == number_; }
  std::optional<Timestamp> due_between_commits() const;
  void push(CommitNumber commit, NullableBytes key, Rank rank, Bytes parcel);
  void report();

  Context* context_;
  Store* store_;
  std::string label_;
  std::size_t rows_per_call_;
  Backlog backlog_;
  CommitNumber frontier_{-1};
  std::string last_filed_;  ///< A commit that the backlog is known to have.

  std::string commit_;  ///< The one at hand, or the last.
  CommitNumber number_{-1};
  std::int64_t taken_ = 0;
  std::string group_;  ///< What the open key's items start with. Empty if no key is open.
  std::optional<std::string> key_;
  bool saved_ = false;

  std::string order_;
  std::string parcel_;
};

/// An Applier that keeps one state for each key, under 'r', and whose row for the key follows from
/// that state alone.
class Folder : public Applier {
 protected:
  using Applier::Applier;

  static constexpr char kStateTag = 'r';

  /// `take` changes what `load` loaded, and `state` gives it back. None: the key has no state.
  virtual void load(NullableBytes state) = 0;
  virtual NullableBytes state(std::string& buffer) = 0;
  virtual NullableBytes row_of(Bytes state, std::string& buffer) = 0;

  void open() override;
  bool close() override;
  void save(std::string& out) final { append_nullable(out, state(state_buffer_)); }
  void restore(cdc::StoredReader& saved) final { load(take_nullable(saved)); }

 private:
  std::string stored_key_;
  bool existed_ = false;
  std::string before_;
  std::string state_buffer_;
  std::string stored_buffer_;
  std::string before_buffer_;
  std::string after_buffer_;
};

}  // namespace weir::consistent
