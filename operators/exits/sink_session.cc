#include "operators/exits/sink_session.h"

#include <utility>

#include <fmt/core.h>

namespace weir::exits {
namespace {

/// Whether its position rises with its commit number.
bool keeps_log_order(const TransactionChunk& chunk) {
  return chunk.snapshot == SnapshotKind::kInitial || (!chunk.id.empty() && !chunk.retried);
}

std::string describe_commit(const std::optional<CommitNumber>& commit) {
  return commit ? fmt::format("commit {}", commit->value) : "no commit";
}

std::optional<CommitNumber> commit_of(const std::optional<SinkPosition>& position) {
  return position ? std::optional(position->commit) : std::nullopt;
}

}  // namespace

Delivery SinkSession::deliver(std::span<const Shipment> batch, const std::stop_token& stop) {
  Delivery delivery;
  whole_ = 0;
  try {
    if (!sink_) {
      sink_ = plan_->make(plan_->name, stop);
      if (!sink_) throw Fatal("its factory made no session");
      committed_ = written_ = sink_->open();
    }
    for (std::size_t index = 0; index < batch.size(); ++index) {
      if (stop.stop_requested()) throw TryAgain("the task has been given up");
      take(batch[index], index, delivery);
    }
    if (!inside_transaction_) commit(delivery);
  } catch (const TryAgain& obstacle) {
    sink_.reset();
    delivery.obstacle = obstacle.what();
  }
  return delivery;
}

void SinkSession::take(const Shipment& shipment, std::size_t index, Delivery& delivery) {
  const TransactionChunk chunk = Codec<TransactionChunk>::decode(shipment.chunk);
  if (chunk.first) check_same_history(chunk);
  if (chunk.commit <= commit_of(written_)) {
    if (chunk.last) whole_ = index + 1;
    return;
  }
  if (chunk.first == inside_transaction_) {
    throw Fatal(
        fmt::format("its topic lacks part of commit {} or of the one before, as if the group's "
                    "offsets had been "
                    "moved by hand; move them back, or reset the application",
                    chunk.commit.value));
  }
  if (chunk.first) check_for_gap(chunk, shipment.previous, delivery);
  // A large transaction may take long, and the small ones before it need not wait.
  if (chunk.first && !chunk.last) commit(delivery);

  sink_->write(chunk);
  inside_transaction_ = !chunk.last;
  if (inside_transaction_) return;
  if (!written_) written_.emplace();
  written_->commit = chunk.commit;
  written_->source_time = chunk.source_time;
  if (keeps_log_order(chunk)) written_->source = chunk.position;
  whole_ = index + 1;
}

void SinkSession::commit(Delivery& delivery) {
  if (commit_of(written_) != commit_of(committed_)) sink_->commit(committed_, *written_);
  delivery.position = committed_ = written_;
  delivery.durable = whole_;
}

// Commit numbers are offsets in the marker topic, so they mean nothing in other topics.
void SinkSession::check_same_history(const TransactionChunk& chunk) const {
  if (!written_ || written_->source.empty() || chunk.position.empty()) return;
  const Position& reached = written_->source;
  const bool would_lose =
      chunk.commit <= written_->commit && keeps_log_order(chunk) && chunk.position > reached;
  if (!would_lose && chunk.position.source() == reached.source()) return;
  throw Fatal(fmt::format(
      "the target is at commit {}, which was {} of {}, but commit {} is {} of {}, so it was filled "
      "from other topics than these. Give this sink another name, or empty the target and delete "
      "the position that it holds",
      written_->commit.value, reached.to_string(), reached.source(), chunk.commit.value,
      chunk.position.to_string(), chunk.position.source()));
}

void SinkSession::check_for_gap(const TransactionChunk& chunk, std::optional<CommitNumber> previous,
                                Delivery& delivery) const {
  // An application that has started afresh cannot know what its first transaction follows.
  const std::optional<CommitNumber> reached = commit_of(written_);
  if (previous ? previous <= reached : !reached) return;
  const std::string gap = fmt::format(
      "the target holds {}, but the next that can be read is commit {}, which follows {}",
      describe_commit(reached), chunk.commit.value,
      previous ? describe_commit(previous) : "what retention has removed");
  if (!plan_->options.allow_gaps) {
    throw Fatal(gap +
                ". If the target was restored or replaced, reset the application, so that it reads "
                "the connector's topics again; or go on without what lies between, with "
                "TransactionalSinkOptions::allow_gaps");
  }
  delivery.warning = gap + "; going on without what lies between";
}

}  // namespace weir::exits
