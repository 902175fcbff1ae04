// Keeps each group's total, and how many rows it has.
#include <memory>

#include "operators/consistent/applier.h"

namespace weir::consistent {
namespace {

class Aggregate final : public Folder {
 public:
  Aggregate(Context& context, const Naming& naming, const detail::Aggregation& aggregation)
      : Folder(context, naming),
        takes_totals_(aggregation.of_totals != nullptr),
        total_(takes_totals_ ? aggregation.of_totals() : aggregation.of_rows()) {}

  // Every row leaves before any enters, so a total may be a set.
  void process(const AnyRecord& record, Port /*input*/) override {
    const auto [commit, group, bytes] = Envelope::open(record);
    const Parcel parcel = Parcel::parse(bytes);
    if (parcel.before) {
      file(commit, group, Rank::kFirst, Parcel{.before = parcel.before, .number = -1});
    }
    if (parcel.after) {
      file(commit, group, Rank::kSecond,
           Parcel{.after = parcel.after, .number = takes_totals_ ? parcel.number : 1});
    }
  }

 private:
  static cdc::StoredReader reader_of(Bytes state) { return {state, "total of a group"}; }

  void load(NullableBytes state) override {
    rows_ = 0;
    if (!state) return total_->load(std::nullopt);
    cdc::StoredReader reader = reader_of(*state);
    rows_ = static_cast<std::int64_t>(reader.varint());
    total_->load(reader.rest());
  }

  void take(Rank /*rank*/, const Parcel& parcel) override {
    rows_ += parcel.number;
    if (rows_ < 0) {
      throw BadRecord(
          "a row leaves a group that it never entered. Either a callback gave two answers for one "
          "row, or this step was changed or added while its table had rows; reset the application");
    }
    if (rows_ == 0) return total_->load(std::nullopt);
    if (parcel.before) total_->subtract(key().value(), *parcel.before);
    if (parcel.after) total_->add(key().value(), *parcel.after);
  }

  NullableBytes state(std::string& buffer) override {
    if (rows_ == 0) return std::nullopt;
    buffer.clear();
    cdc::append_varint(buffer, static_cast<std::uint64_t>(rows_));
    return buffer.append(total_->save(packed_));
  }

  NullableBytes row_of(Bytes state, std::string& /*buffer*/) override {
    cdc::StoredReader reader = reader_of(state);
    reader.varint();
    return reader.rest();
  }

  bool takes_totals_;
  std::unique_ptr<detail::Accumulator> total_;
  std::int64_t rows_ = 0;
  std::string packed_;
};

}  // namespace

OperatorSpec aggregate(const Naming& naming, const detail::Aggregation& aggregation) {
  return Applier::spec<Aggregate>(naming, aggregation);
}

}  // namespace weir::consistent
