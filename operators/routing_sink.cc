// Writes typed records to a topic or a partition that is chosen for each.

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <weir/detail/steps.h>

namespace weir::detail {
namespace {

class RoutingSink final : public Operator {
 public:
  RoutingSink(Context& context, std::string topic, Routing routing, Encoders encoders)
      : context_(context),
        topic_(std::move(topic)),
        routing_(std::move(routing)),
        encoders_(encoders) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    Output& output =
        routing_.topic ? context_.output(routing_.topic(record)) : context_.output(topic_);
    std::optional<Partition> partition;
    if (routing_.partition) partition = routing_.partition(record, output.partitions());
    output.send({encoders_.key(record.key, key_buffer_),
                 encoders_.value(record.value, value_buffer_), record.time, record.headers},
                partition);
  }

 private:
  Context& context_;
  std::string topic_;
  Routing routing_;
  Encoders encoders_;
  std::string key_buffer_;
  std::string value_buffer_;
};

}  // namespace

OperatorSpec routing_sink_operator(const std::string& topic, Routing routing, Encoders encoders) {
  // With no topic to list, only this says that the step is there for more than its result.
  OperatorSpec spec{.label = routing.topic ? "route" : "to " + topic, .forgetful = !routing.topic};
  if (!routing.topic) spec.sinks = {topic};
  spec.make = [topic, routing = std::move(routing), encoders](Context& context) {
    return std::make_unique<RoutingSink>(context, topic, routing, encoders);
  };
  return spec;
}

}  // namespace weir::detail
