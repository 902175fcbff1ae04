#include "engine/task/repartition.h"

#include <utility>

#include <weir/codec.h>

namespace weir::engine {
namespace {

constexpr std::string_view kFrontierHeader = "weir.frontier";

class RepartitionWriter final : public Operator {
 public:
  RepartitionWriter(Context& context, Output& output, std::int32_t partitions)
      : context_(context), output_(output), partitions_(partitions) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    output_.send(to_raw(assume_types<Bytes, Bytes>(record)), std::nullopt);
  }

  void on_frontier(CommitNumber frontier) override { unsent_ = frontier; }

  void before_commit() override {
    const std::optional<CommitNumber> frontier = std::exchange(unsent_, std::nullopt);
    if (!frontier) return;
    std::string sender;
    std::string commit;
    Codec<std::int32_t>::encode(context_.partition().value, sender);
    Codec<std::int64_t>::encode(frontier->value, commit);
    const std::string value = sender + commit;
    const Header header{kFrontierHeader, value};
    for (Partition to; to.value < partitions_; ++to.value) {
      output_.send({.time = context_.now(), .headers = {&header, 1}}, to);
    }
  }

 private:
  Context& context_;
  Output& output_;
  std::int32_t partitions_;
  std::optional<CommitNumber> unsent_;
};

}  // namespace

std::unique_ptr<Operator> make_repartition_writer(Context& context, const std::string& topic,
                                                  std::int32_t partitions) {
  return std::make_unique<RepartitionWriter>(context, context.output(topic), partitions);
}

std::optional<FrontierRecord> as_frontier(const RawRecord& record) {
  if (record.key || record.value || record.headers.size() != 1) return std::nullopt;
  const Bytes value = record.headers.front().value.value_or("");
  constexpr std::size_t kSenderBytes = sizeof(std::int32_t);
  if (record.headers.front().name != kFrontierHeader ||
      value.size() != kSenderBytes + sizeof(std::int64_t)) {
    return std::nullopt;
  }
  return FrontierRecord{{Codec<std::int32_t>::decode(value.substr(0, kSenderBytes))},
                        {Codec<std::int64_t>::decode(value.substr(kSenderBytes))}};
}

}  // namespace weir::engine
