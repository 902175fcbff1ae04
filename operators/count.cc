// Counts the records of each key, and forwards each new count with the record's time and headers.

#include <cstdint>
#include <memory>
#include <string>

#include <weir/detail/steps.h>
#include <weir/key_value_store.h>

namespace weir::detail {
namespace {

class Count final : public Operator {
 public:
  Count(Context& context, const StoreSpec& counts, ErasedEncoder encode_key)
      : context_(context), counts_(context, counts.name, counts.ttl), encode_key_(encode_key) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const NullableBytes key = encode_key_(record.key, key_buffer_);
    if (!key) return context_.count_drop("null key");
    if (record.value == nullptr) return context_.count_drop("null value");

    const auto stored = counts_.get(*key);
    const std::int64_t count = 1 + (stored ? Codec<std::int64_t>::decode(stored->value) : 0);
    std::string buffer;
    counts_.put(*key, Codec<std::int64_t>::encode(count, buffer), record.time);
    context_.forward(record.with<void, void>(record.key, &count), Port{});
  }

 private:
  Context& context_;
  KeyValues counts_;
  ErasedEncoder encode_key_;
  std::string key_buffer_;
};

}  // namespace

OperatorSpec count_operator(const StoreSpec& store, ErasedEncoder key) {
  return {.label = "count " + store.name,
          .make = [store,
                   key](Context& context) { return std::make_unique<Count>(context, store, key); },
          .stores = {store},
          .forgetful = true,
          .groups_by_key = true};
}

}  // namespace weir::detail
