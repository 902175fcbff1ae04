// Runs in the task of the row that is referred to, the target, and keeps a copy of each row that
// refers to it. A change to the target reaches any number of those, a bounded piece at a time.
#include <utility>

#include "operators/consistent/applier.h"
#include "operators/stores/keys.h"

namespace weir::consistent {
namespace {

constexpr char kTargetTag = 'r';
constexpr char kReferrerTag = 'l';

class ForeignKeyJoin final : public Applier {
 public:
  ForeignKeyJoin(Context& context, const Naming& naming, detail::Joining joining)
      : Applier(context, naming), joining_(std::move(joining)) {}

  void process(const AnyRecord& record, Port input) override {
    if (input == Port{0}) {
      const Delta& delta = Delta::of(record);
      return file(delta.commit, delta.key, Rank::kFirst, Parcel{.after = delta.after});
    }
    const Envelope envelope = Envelope::open(record);
    file(envelope.commit, envelope.key, Rank::kSecond, envelope.parcel);
  }

 private:
  std::string target_key() const { return kTargetTag + std::string(key().value()); }

  void open() override {
    const NullableBytes stored = store().get(target_key());
    old_target_ = stored ? copy_of(read_versioned(*stored).rest()) : std::nullopt;
    new_target_ = old_target_;
    prefix_.assign(1, kReferrerTag);
    detail::append_delimited(prefix_, key().value());
    reached_.clear();
  }

  void take(Rank rank, const Parcel& parcel) override {
    if (rank == Rank::kFirst) {
      new_target_ = copy_of(parcel.after);
      return;
    }
    if (parcel.orphan) {
      return emit(parcel.row, joined(parcel.row, parcel.before, {}, before_),
                  joined(parcel.row, parcel.after, {}, after_));
    }
    stored_key_.assign(prefix_).append(parcel.row);
    if (parcel.after) {
      stored_.assign(1, kFormatVersion);
      detail::append_sorted(stored_, commit_number().value);
      store().put(stored_key_, stored_.append(*parcel.after));
    } else {
      store().erase(stored_key_);
    }
    rejoin(parcel.row, parcel.before, parcel.after);
  }

  bool close() override {
    if (new_target_ == old_target_) return true;
    std::size_t left = rows_per_call();
    store().scan(detail::after_cursor(KeyRange::with_prefix(prefix_), reached_),
                 [&](Bytes stored_key, Bytes stored) {
                   reached_ = stored_key;
                   Bytes row = read_versioned(stored).rest();
                   // One that this commit wrote has met the new target already.
                   if (detail::take_sorted(row) != commit_number().value) {
                     rejoin(stored_key.substr(prefix_.size()), row, row);
                   }
                   return --left > 0;
                 });
    if (left == 0) return false;
    if (new_target_) {
      store().put(target_key(), kFormatVersion + *new_target_);
    } else {
      store().erase(target_key());
    }
    return true;
  }

  void rejoin(Bytes key, NullableBytes before, NullableBytes after) {
    emit(key, joined(key, before, old_target_, before_), joined(key, after, new_target_, after_));
  }

  NullableBytes joined(Bytes key, NullableBytes row, NullableBytes target,
                       std::string& buffer) const {
    if (!row || (!target && joining_.kind == detail::JoinKind::kInner)) return std::nullopt;
    return joining_.combine(key, *row, {pointer_to(target), target ? 1U : 0U}, buffer);
  }

  void save(std::string& out) override {
    append_nullable(out, new_target_);
    cdc::append_sized(out, reached_);
  }

  void restore(cdc::StoredReader& saved) override {
    new_target_ = copy_of(take_nullable(saved));
    reached_ = saved.sized();
  }

  detail::Joining joining_;
  std::optional<std::string> old_target_;
  std::optional<std::string> new_target_;
  std::string prefix_;   ///< Of the stored keys of the open key's referrers.
  std::string reached_;  ///< The last of those that has met the new target.
  std::string stored_key_;
  std::string stored_;
  std::string before_;
  std::string after_;
};

}  // namespace

OperatorSpec foreign_key_join(const Naming& naming, const detail::Joining& joining) {
  return Applier::spec<ForeignKeyJoin>(naming, joining);
}

}  // namespace weir::consistent
