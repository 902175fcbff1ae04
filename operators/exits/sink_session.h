// The part of a sink that runs off the worker's thread.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>

#include <weir/sink.h>

namespace weir::exits {

struct SinkPlan {
  std::string name;
  SinkFactory make;
  TransactionalSinkOptions options;
};

/// A chunk as it was read from the sink's topic.
struct Shipment {
  std::string chunk{};
  std::optional<CommitNumber> previous{};
  NextOffset next{};
};

/// What came of a batch of shipments.
struct Delivery {
  /// How many of them, from the first, the target has for good. It ends with a whole transaction.
  std::size_t durable = 0;
  std::optional<SinkPosition> position{};
  /// If set, the session is over, and all that is not durable has to be read again.
  std::optional<std::string> obstacle{};
  std::string warning{};
};

/// Decides what the target still needs, and when to commit. Used by one job at a time.
class SinkSession {
 public:
  explicit SinkSession(std::shared_ptr<const SinkPlan> plan) : plan_(std::move(plan)) {}

  /// Throws Fatal if the target cannot follow these transactions.
  Delivery deliver(std::span<const Shipment> batch, const std::stop_token& stop);

 private:
  void take(const Shipment& shipment, std::size_t index, Delivery& delivery);
  void commit(Delivery& delivery);
  void check_same_history(const TransactionChunk& chunk) const;
  void check_for_gap(const TransactionChunk& chunk, std::optional<CommitNumber> previous,
                     Delivery& delivery) const;

  std::shared_ptr<const SinkPlan> plan_;
  std::unique_ptr<TransactionalSink> sink_;
  std::optional<SinkPosition> committed_;
  std::optional<SinkPosition> written_;  // The last whole transaction, committed or not.
  std::size_t whole_ = 0;                // How much of the batch that covers.
  bool inside_transaction_ = false;
};

}  // namespace weir::exits
