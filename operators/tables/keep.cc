// Keeps the last value of each key, which makes a table of a stream.

#include <memory>

#include "operators/tables/operators.h"
#include "operators/tables/rows.h"

namespace weir::detail {
namespace {

class Keep final : public Operator {
 public:
  Keep(Context& context, const TableStore& store, Repeats repeats)
      : context_(context), rows_(context, store), repeats_(repeats) {}

  void process(const AnyRecord& erased, Port /*input*/) override {
    const RawRecord record = to_raw(assume_types<Bytes, Bytes>(erased));
    if (!record.key) return context_.count_drop("null key");
    const auto& row = rows_.read(*record.key);
    const bool repeat =
        row ? record.value == row->value && record.time <= row->time : !record.value;
    if (repeat && repeats_ == Repeats::kDrop) return;
    rows_.write(*record.key, record.value, record.time, erased);
  }

 private:
  Context& context_;
  TableRows rows_;
  Repeats repeats_;
};

}  // namespace

OperatorSpec keep_operator(const TableStore& store, Repeats repeats) {
  return forwarding_updates(
      {.label = "table " + store.spec.name,
       .make = [=](Context& context) { return std::make_unique<Keep>(context, store, repeats); },
       .stores = {store.spec},
       .forgetful = true,
       .groups_by_key = true});
}

}  // namespace weir::detail
