// Joins a parent with its children, all of which it keeps in one entry. A join by key is the case
// of one child at most.
#include <map>
#include <utility>
#include <vector>

#include "operators/consistent/applier.h"

namespace weir::consistent {
namespace {

class FamilyJoin final : public Folder {
 public:
  FamilyJoin(Context& context, const Naming& naming, detail::Joining joining)
      : Folder(context, naming), joining_(std::move(joining)) {}

  void process(const AnyRecord& record, Port input) override {
    const Rank rank = input == Port{0} ? Rank::kFirst : Rank::kSecond;
    if (rank == Rank::kSecond && joining_.key_of) {
      const Envelope envelope = Envelope::open(record);
      return file(envelope.commit, envelope.key, rank, envelope.parcel);
    }
    const Delta& delta = Delta::of(record);
    file(delta.commit, delta.key, rank, Parcel{.after = delta.after});
  }

 private:
  static cdc::StoredReader reader_of(Bytes state) { return {state, "row of a join"}; }

  void load(NullableBytes state) override {
    parent_.reset();
    children_.clear();
    if (!state) return;
    cdc::StoredReader reader = reader_of(*state);
    parent_ = copy_of(take_nullable(reader));
    while (!reader.at_end()) {
      const Bytes child = reader.sized();
      children_.emplace_hint(children_.end(), child, reader.sized());
    }
  }

  void take(Rank rank, const Parcel& parcel) override {
    if (rank == Rank::kFirst) {
      parent_ = copy_of(parcel.after);
    } else if (parcel.after) {
      children_[std::string(parcel.row)] = *parcel.after;
    } else {
      children_.erase(std::string(parcel.row));
    }
  }

  NullableBytes state(std::string& buffer) override {
    if (!parent_ && children_.empty()) return std::nullopt;
    buffer.clear();
    append_nullable(buffer, parent_);
    for (const auto& [child, value] : children_) {
      cdc::append_sized(buffer, child);
      cdc::append_sized(buffer, value);
    }
    return buffer;
  }

  NullableBytes row_of(Bytes state, std::string& buffer) override {
    cdc::StoredReader reader = reader_of(state);
    const NullableBytes parent = take_nullable(reader);
    if (!parent || (reader.at_end() && joining_.kind == detail::JoinKind::kInner)) return {};
    partners_.clear();
    while (!reader.at_end()) {
      reader.sized();
      partners_.push_back(reader.sized());
    }
    return joining_.combine(key().value(), *parent, partners_, buffer);
  }

  detail::Joining joining_;
  std::optional<std::string> parent_;
  std::map<std::string, std::string> children_;
  std::vector<Bytes> partners_;
};

}  // namespace

OperatorSpec family_join(const Naming& naming, const detail::Joining& joining) {
  return Applier::spec<FamilyJoin>(naming, joining);
}

}  // namespace weir::consistent
