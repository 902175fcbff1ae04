// A database's table. It nets each commit's changes by key, and takes old values from its own rows.
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "operators/consistent/applier.h"
#include "operators/stores/keys.h"

namespace weir::consistent {
namespace {

constexpr Bytes kTruncateKey = "t";
constexpr Bytes kDegradedKey = "d";

/// A truncate files a removal for each row, ahead of that key's other changes, and voids those that
/// came before it. So a row that a snapshot repeats is netted like any other, and goes no further.
class Truncatable : public Folder {
 public:
  void process(const AnyRecord& record, Port /*input*/) final {
    const Envelope envelope = Envelope::open(record);
    file(envelope.commit, envelope.key, Rank::kSecond, envelope.parcel);
  }

 protected:
  Truncatable(Context& context, const Naming& naming) : Folder(context, naming) {
    const NullableBytes saved = store().get(kTruncateKey);
    if (!saved) return;
    cdc::StoredReader reader = read_versioned(*saved);
    truncated_in_ = {static_cast<std::int64_t>(reader.varint())};
    truncated_at_ = static_cast<std::int64_t>(reader.varint());
    swept_ = reader.rest();
  }

  virtual void on_truncate() {}
  virtual void sweep_row() = 0;
  virtual void change_row(NullableBytes after) = 0;

 private:
  void open() final { key() ? Folder::open() : load(std::nullopt); }

  void take(Rank rank, const Parcel& parcel) final {
    if (!key()) {
      truncated_in_ = commit_number();
      truncated_at_ = parcel.number;
      swept_.clear();
      save_truncate();
      on_truncate();
    } else if (rank == Rank::kFirst) {
      sweep_row();
    } else if (truncated_in_ != commit_number() || parcel.number > truncated_at_) {
      change_row(parcel.after);
    }
  }

  bool close() final {
    if (key()) return Folder::close();
    std::size_t left = rows_per_call();
    // Filing may write to the store, so it waits for the scan's end.
    std::vector<std::string> keys;
    store().scan(detail::after_cursor(detail::tagged(kStateTag, {}), swept_),
                 [&](Bytes stored_key, Bytes /*state*/) {
                   keys.emplace_back(stored_key);
                   return --left > 0;
                 });
    for (const std::string& stored_key : keys) {
      file_now(Bytes(stored_key).substr(1), Rank::kFirst, {});
    }
    if (left > 0) return true;
    swept_ = keys.back();
    save_truncate();
    return false;
  }

  void save_truncate() {
    std::string saved(1, kFormatVersion);
    cdc::append_varint(saved, static_cast<std::uint64_t>(truncated_in_.value));
    cdc::append_varint(saved, static_cast<std::uint64_t>(truncated_at_));
    store().put(kTruncateKey, saved + swept_);
  }

  CommitNumber truncated_in_{-1};
  std::int64_t truncated_at_ = 0;  ///< Its place in that transaction.
  std::string swept_;              ///< The last stored key that has had its removal filed.
};

class SourceTable final : public Truncatable {
 public:
  SourceTable(Context& context, const Naming& naming) : Truncatable(context, naming) {}

 private:
  void load(NullableBytes state) override { change_row(state); }
  void sweep_row() override { exists_ = false; }
  void change_row(NullableBytes after) override {
    exists_ = after.has_value();
    if (after) row_ = *after;
  }

  NullableBytes state(std::string& /*buffer*/) override {
    return exists_ ? NullableBytes(row_) : std::nullopt;
  }
  NullableBytes row_of(Bytes state, std::string& /*buffer*/) override { return state; }

  bool exists_ = false;
  std::string row_;
};

/// Counts equal rows, and emits each under its number as it comes and goes.
class KeylessTable final : public Truncatable {
 public:
  KeylessTable(Context& context, const Naming& naming)
      : Truncatable(context, naming), degraded_(store().get(kDegradedKey).has_value()) {}

  TableState table_state() const override {
    return degraded_ ? TableState::kDegraded : TableState::kConsistent;
  }

 private:
  void load(NullableBytes state) override {
    count_ = 0;
    if (!state) return;
    cdc::StoredReader reader(*state, "row of a table with no key");
    count_ = reader.varint();
    row_ = reader.rest();
  }

  NullableBytes state(std::string& buffer) override {
    if (count_ == 0) return std::nullopt;
    buffer.clear();
    cdc::append_varint(buffer, count_);
    return buffer.append(row_);
  }
  NullableBytes row_of(Bytes /*state*/, std::string& /*buffer*/) override { return std::nullopt; }

  void on_truncate() override {
    if (std::exchange(degraded_, false)) store().erase(kDegradedKey);
  }

  void sweep_row() override {
    change_row(std::nullopt);
    if (count_ > 0) file_now(key().value(), Rank::kFirst, {});
  }

  void change_row(NullableBytes after) override {
    if (after) {
      if (count_ == 0) row_ = *after;
      emit(numbered(++count_), std::nullopt, row_);
    } else if (count_ > 0) {
      emit(numbered(count_--), row_, std::nullopt);
    } else if (commit().state() == TableState::kConsistent && !std::exchange(degraded_, true)) {
      store().put(kDegradedKey, {&kFormatVersion, 1});
      context().log(
          LogLevel::kWarning,
          fmt::format("transaction {} removes a row that was never seen, as after a column "
                      "was added with a default; it is degraded until a new snapshot",
                      commit().transaction()));
    }
  }

  std::string numbered(std::uint64_t number) const {
    return std::string(key().value()) + Row().set("", number).to_key().substr(1);
  }

  bool degraded_;
  std::uint64_t count_ = 0;
  std::string row_;
};

}  // namespace

OperatorSpec source_table(const Naming& naming) { return Applier::spec<SourceTable>(naming); }

OperatorSpec keyless_table(const Naming& naming) { return Applier::spec<KeylessTable>(naming); }

}  // namespace weir::consistent
