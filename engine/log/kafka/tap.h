#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

#include "engine/log/kafka/client.h"

namespace weir::log::kafka {

/// One partition being fetched on one handle, into a queue of its own.
///
/// librdkafka's limit on such a queue is fixed when the handle is made, before anyone knows how
/// many partitions will share the memory. So that limit is tiny, and a tap that can afford to read
/// ahead moves what was fetched to a second queue, which lets the next fetch begin.
class Tap {
 public:
  /// `waker` must outlive the tap.
  Tap(const Client& client, const TopicPartition& source, const Waker& waker);
  ~Tap();

  Outcome<> start(NextOffset from);

  /// Whether next() may find anything. It takes no lock.
  bool has_news() const { return news_.load(std::memory_order_acquire); }
  /// The next record, EOF or error, if any. At most `allowance` records are held in addition to
  /// one fetch.
  EventPtr next(std::size_t allowance);

  /// Just past the last record or transaction marker that next() has come to.
  std::optional<NextOffset> position() const;
  std::optional<NextOffset> high_watermark() const;

 private:
  void set_aside();

  const Client& client_;
  PartitionList partition_;
  std::atomic<bool> news_ = false;
  Waker on_news_;
  TopicPtr topic_;
  WakingQueue fetched_;
  QueuePtr set_aside_;
  bool has_set_aside_ = false;
  std::size_t surplus_ = 0;  ///< To be taken straight from `fetched_` before the rest can be moved.
  bool started_ = false;
};

}  // namespace weir::log::kafka
