#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/log/kafka/tap.h"

namespace weir::log::kafka {

/// One partition's records, through a tap that its consumer may replace whenever it has run dry.
class TappedFeed : public Feed {
 public:
  TappedFeed(TopicPartition source, NextOffset from);

  const Message* peek() final;
  void pop() final;
  NextOffset position() const final { return position_; }
  bool at_end() const final { return at_end_; }
  std::optional<NextOffset> known_end() const final;
  const Failure* failure() const final { return failure_ ? &*failure_ : nullptr; }

  /// Fetches on this client from now on. Both arguments must outlive the feed.
  void move_to(const Client& client, const Waker& waker);
  const TopicPartition& source() const { return source_; }
  const Client* client() const { return client_; }
  /// Whether all that was fetched has been popped, so that moving would throw nothing away.
  bool is_dry() const { return !failure_ && !head_ && !tap_->has_news(); }

  /// What the feed may hold beyond one fetch.
  void set_budget(std::size_t bytes) { budget_ = bytes; }
  /// The memory taken by the records that have passed through since the last reset.
  std::size_t traffic() const { return traffic_; }
  void reset_traffic() { traffic_ = 0; }

 private:
  const Message* fetch();
  bool accept(const rd_kafka_message_t& record);
  void on_error(rd_kafka_event_t* error);
  void on_dry();

  TopicPartition source_;
  const Client* client_ = nullptr;
  std::unique_ptr<Tap> tap_;
  EventPtr head_;
  Message message_{};
  std::vector<Header> headers_;

  NextOffset position_;
  mutable std::optional<NextOffset> known_end_;
  bool at_end_ = false;
  bool tap_has_spoken_ = false;  ///< Until then, the handle's watermark may be an old one.
  std::optional<Failure> failure_;

  std::size_t budget_ = 0;
  std::size_t record_weight_;  ///< A running mean.
  std::size_t traffic_ = 0;
};

}  // namespace weir::log::kafka
