#include "engine/task/repartition.h"

#include <utility>

#include <weir/codec.h>

#include "engine/cut/mark.h"

namespace weir::engine {
namespace {

constexpr std::string_view kFrontierHeader = "weir.frontier";

class RepartitionWriter final : public Operator {
 public:
  RepartitionWriter(Context& context, Output& output, std::int32_t partitions, bool keyless_to_all)
      : context_(context),
        output_(output),
        partitions_(partitions),
        keyless_to_all_(keyless_to_all) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const RawRecord raw = to_raw(assume_types<Bytes, Bytes>(record));
    if (!raw.key && keyless_to_all_) return send_to_all(raw);
    output_.send(raw, std::nullopt);
  }

  void on_frontier(CommitNumber frontier) override { unsent_ = frontier; }

  void before_commit() override {
    const std::optional<CommitNumber> frontier = std::exchange(unsent_, std::nullopt);
    if (!frontier) return;
    std::string sender;
    std::string commit;
    Codec<std::int32_t>::encode(context_.partition().value, sender);
    Codec<std::int64_t>::encode(frontier->value, commit);
    const CommitMark* mark = context_.frontier_mark();
    const std::string value = sender + commit + (mark != nullptr ? encode_mark(*mark) : "");
    const Header header{kFrontierHeader, value};
    send_to_all({.time = context_.now(), .headers = {&header, 1}});
  }

 private:
  void send_to_all(const RawRecord& record) {
    for (Partition to; to.value < partitions_; ++to.value) output_.send(record, to);
  }

  Context& context_;
  Output& output_;
  std::int32_t partitions_;
  bool keyless_to_all_;
  std::optional<CommitNumber> unsent_;
};

}  // namespace

std::unique_ptr<Operator> make_repartition_writer(Context& context, const std::string& topic,
                                                  std::int32_t partitions, bool keyless_to_all) {
  return std::make_unique<RepartitionWriter>(context, context.output(topic), partitions,
                                             keyless_to_all);
}

std::optional<FrontierRecord> as_frontier(const RawRecord& record) {
  if (record.key || record.value || record.headers.size() != 1) return std::nullopt;
  const Bytes value = record.headers.front().value.value_or("");
  constexpr std::size_t kSenderBytes = sizeof(std::int32_t);
  constexpr std::size_t kCommitBytes = sizeof(std::int64_t);
  if (record.headers.front().name != kFrontierHeader ||
      value.size() < kSenderBytes + kCommitBytes) {
    return std::nullopt;
  }
  return FrontierRecord{{Codec<std::int32_t>::decode(value.substr(0, kSenderBytes))},
                        {Codec<std::int64_t>::decode(value.substr(kSenderBytes, kCommitBytes))},
                        decode_mark(value.substr(kSenderBytes + kCommitBytes))};
}

}  // namespace weir::engine
