// Writes Record<Bytes, Bytes> to one topic.

#include <memory>
#include <string>

#include <weir/detail/steps.h>

namespace weir::detail {
namespace {

class Sink final : public Operator {
 public:
  explicit Sink(Output& output) : output_(output) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    output_.send(to_raw(assume_types<Bytes, Bytes>(record)), std::nullopt);
  }

 private:
  Output& output_;
};

}  // namespace

OperatorSpec sink_operator(const std::string& topic) {
  return {
      .label = "to " + topic,
      .make = [topic](Context& context) { return std::make_unique<Sink>(context.output(topic)); },
      .sinks = {topic},
      .forgetful = true};
}

}  // namespace weir::detail
