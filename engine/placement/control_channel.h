#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/types.h>

#include "engine/log/log.h"

namespace weir::engine {

/// Reads and writes the control topic. After a failure, the next call tries with a new client and
/// goes on from where that one stopped. Only start() blocks.
class ControlChannel {
 public:
  ControlChannel(log::Log& log, std::string topic, log::Waker waker);

  /// Places the reader at the topic's present end.
  log::Outcome<> start();
  /// False at first, and again once the reader's place has gone from the topic.
  bool started() const { return position_.has_value(); }
  /// Just past the last value that has been read. Only once it has started.
  NextOffset position() const { return position_.value(); }

  /// The values that have arrived since the last call, or the first few hundred of them.
  log::Outcome<std::vector<std::string>> read();

  /// Queues a record for deliver(), which may write it more than once.
  void write(std::string value);
  log::Outcome<> deliver(Timestamp now);
  /// Gives up on the records that are not yet acknowledged.
  void drop_unsent();

 private:
  log::Failure reader_failed(log::Failure failure);

  log::Log& log_;
  TopicPartition topic_;
  log::Waker waker_;

  std::optional<NextOffset> position_;
  std::unique_ptr<log::Consumer> consumer_;
  std::unique_ptr<log::Feed> feed_;

  std::unique_ptr<log::Producer> producer_;
  std::vector<std::string> outbox_;
  std::size_t sent_ = 0;  ///< How many of `outbox_` this producer has been given.
};

}  // namespace weir::engine
