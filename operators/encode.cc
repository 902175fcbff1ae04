// Turns typed records into Record<Bytes, Bytes>, ahead of a sink or a repartition.

#include <memory>
#include <string>
#include <utility>

#include <weir/detail/steps.h>

namespace weir::detail {
namespace {

class Encode final : public Operator {
 public:
  Encode(Context& context, Encoders encoders) : context_(context), encoders_(encoders) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const NullableBytes key = encoders_.key(record.key, key_buffer_);
    const NullableBytes value = encoders_.value(record.value, value_buffer_);
    context_.forward(erase_types(record.with(pointer_to(key), pointer_to(value))), Port{});
  }

 private:
  Context& context_;
  Encoders encoders_;
  std::string key_buffer_;
  std::string value_buffer_;
};

}  // namespace

OperatorSpec encode_operator(std::string label, Encoders encoders) {
  return {
      .label = std::move(label),
      .make = [encoders](Context& context) { return std::make_unique<Encode>(context, encoders); },
      .forgetful = true};
}

}  // namespace weir::detail
