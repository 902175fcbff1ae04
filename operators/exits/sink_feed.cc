// The first half of a sink. Whatever goes wrong here is fatal: to skip a chunk, as the bad-record
// policy might, would tear a transaction.
#include <memory>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "operators/exits/exits.h"
#include "operators/exits/sink_piece.h"

namespace weir::exits {
namespace {

// Half of what Kafka takes by default. One large row can make a chunk larger than that.
constexpr std::size_t kPieceBytes = std::size_t{512} << 10U;
constexpr Bytes kFedKey = "f";
constexpr char kFedVersion = 1;

/// The last transaction that was sent whole, and the one that is being sent. -1 for none.
struct Fed {
  CommitNumber whole{-1};
  CommitNumber open{-1};
};

class SinkFeed final : public Operator {
 public:
  SinkFeed(Context& context, Store& store, std::string name)
      : context_(context), store_(store), name_(std::move(name)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const auto* chunk = static_cast<const TransactionChunk*>(record.value);
    if (chunk == nullptr) return context_.count_drop("null value");
    const Fed fed = load();
    check_order(fed, *chunk);
    send(*chunk, fed, record.time);
    save(chunk->last ? Fed{.whole = chunk->commit} : Fed{fed.whole, chunk->commit});
  }

 private:
  void check_order(const Fed& fed, const TransactionChunk& chunk) const {
    if (context_.partition() != Partition{0} || chunk.commit <= fed.whole) {
      throw Fatal(fmt::format(
          "sink {} was given commit {} out of order; feed it from one task, with no key_by() "
          "between it and transactions()",
          name_, chunk.commit.value));
    }
    if (fed.open == (chunk.first ? CommitNumber{-1} : chunk.commit)) return;
    throw Fatal(fmt::format(
        "sink {} was given only part of commit {}; a step before it may empty a chunk, but must "
        "not drop one",
        name_, (chunk.first ? fed.open : chunk.commit).value));
  }

  void send(const TransactionChunk& chunk, const Fed& fed, Timestamp time) {
    buffer_.clear();
    Bytes rest = Codec<TransactionChunk>::encode(chunk, buffer_);
    while (!rest.empty()) {
      const Bytes piece = rest.substr(0, kPieceBytes);
      rest.remove_prefix(piece.size());
      const std::string encoded = PieceKey{fed.whole, !rest.empty()}.encode();
      const Bytes key = encoded;
      context_.forward({&key, &piece, time}, Port{});
    }
  }

  Fed load() {
    NullableBytes stored = store_.get(kFedKey);
    if (!stored) return {};
    detail::take_version(*stored, kFedVersion);
    return {{detail::take_sorted(*stored)}, {detail::take_sorted(*stored)}};
  }

  void save(const Fed& fed) {
    std::string stored(1, kFedVersion);
    detail::append_sorted(stored, fed.whole.value);
    detail::append_sorted(stored, fed.open.value);
    store_.put(kFedKey, stored);
  }

  Context& context_;
  Store& store_;
  std::string name_;
  std::string buffer_;
};

}  // namespace

OperatorSpec feed_sink(const std::string& name) {
  const std::string store = name + "-fed";
  return {.label = "sink " + name,
          .make =
              [name, store](Context& context) {
                return std::make_unique<SinkFeed>(context, context.store(store), name);
              },
          .stores = {store},
          .forgetful = true,
          // So that building refuses any order but that of one database's commits.
          .wants_frontier = true,
          .consistent = true};
}

}  // namespace weir::exits
