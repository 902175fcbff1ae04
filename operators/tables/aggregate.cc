// Folds the records of each key into a row. It is behind count, reduce, aggregate and cogroup.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "operators/tables/operators.h"
#include "operators/tables/rows.h"

namespace weir::detail {
namespace {

class Aggregate final : public Operator {
 public:
  Aggregate(Context& context, const TableStore& store, ErasedEncoder encode_key, Fold fold)
      : context_(context),
        totals_(context, store),
        encode_key_(encode_key),
        fold_(std::move(fold)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const NullableBytes key = encode_key_(record.key, key_buffer_);
    if (!key) return context_.count_drop("null key");
    if (record.value == nullptr) return context_.count_drop("null value");

    const auto& old = totals_.read(*key);
    const NullableBytes total =
        fold_(old ? NullableBytes(old->value) : std::nullopt, record, total_buffer_);
    totals_.write(*key, total, old ? std::max(old->time, record.time) : record.time, record);
  }

 private:
  Context& context_;
  TableRows totals_;
  ErasedEncoder encode_key_;
  Fold fold_;
  std::string key_buffer_;
  std::string total_buffer_;
};

}  // namespace

OperatorSpec aggregate_operator(const char* verb, const TableStore& store, ErasedEncoder key,
                                Fold fold) {
  const auto make = [store, key, fold = std::move(fold)](Context& context) {
    return std::make_unique<Aggregate>(context, store, key, fold);
  };
  return forwarding_updates({.label = verb + (" " + store.spec.name),
                             .make = make,
                             .stores = {store.spec},
                             .forgetful = true,
                             .groups_by_key = true});
}

}  // namespace weir::detail
