// Nets what a commit did to a row whose old and new values come from different tasks.
#include "operators/consistent/applier.h"

namespace weir::consistent {
namespace {

class Gather final : public Applier {
 public:
  Gather(Context& context, const Naming& naming) : Applier(context, naming) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const Envelope envelope = Envelope::open(record);
    file(envelope.commit, envelope.key, Rank::kFirst, envelope.parcel);
  }

 private:
  using Side = std::optional<std::string>;

  static void cancel_or_keep(Bytes value, Side& opposite, Side& own) {
    if (opposite == value) return opposite.reset();
    own = value;
  }

  void open() override { before_ = after_ = std::nullopt; }

  void take(Rank /*rank*/, const Parcel& parcel) override {
    if (parcel.before) cancel_or_keep(*parcel.before, after_, before_);
    if (parcel.after) cancel_or_keep(*parcel.after, before_, after_);
  }

  bool close() override {
    emit(key().value(), before_, after_);
    return true;
  }

  void save(std::string& out) override {
    append_nullable(out, before_);
    append_nullable(out, after_);
  }

  void restore(cdc::StoredReader& saved) override {
    before_ = copy_of(take_nullable(saved));
    after_ = copy_of(take_nullable(saved));
  }

  Side before_;
  Side after_;
};

}  // namespace

OperatorSpec gather(const Naming& naming) { return Applier::spec<Gather>(naming); }

}  // namespace weir::consistent
