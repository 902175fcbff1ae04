#include "engine/log/kafka/feed.h"

#include <algorithm>
#include <utility>

#include "engine/log/failures.h"

namespace weir::log::kafka {
namespace {

/// Roughly what librdkafka allocates for a fetched record, apart from its bytes.
constexpr std::size_t kRecordOverhead = 400;

NullableBytes view_of(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return Bytes{static_cast<const char*>(data), size};
}

Code read_headers(const rd_kafka_message_t& record, std::vector<Header>& into) {
  into.clear();
  rd_kafka_headers_t* headers = nullptr;
  const Code code = rd_kafka_message_headers(&record, &headers);
  if (code != kNoError) return code == RD_KAFKA_RESP_ERR__NOENT ? kNoError : code;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  while (rd_kafka_header_get_all(headers, into.size(), &name, &value, &size) == kNoError) {
    into.push_back({name, view_of(value, size)});
  }
  return kNoError;
}

}  // namespace

TappedFeed::TappedFeed(TopicPartition source, NextOffset from)
    : source_(std::move(source)), position_(from), record_weight_(kRefillBytes) {}

void TappedFeed::move_to(const Client& client, const Waker& waker) {
  client_ = &client;
  tap_has_spoken_ = false;
  tap_ = std::make_unique<Tap>(client, source_, waker);
  if (const auto started = tap_->start(position_); !started) failure_ = started.error();
}

const Message* TappedFeed::peek() {
  if (head_) return &message_;
  return tap_->has_news() ? fetch() : nullptr;
}

void TappedFeed::pop() {
  detail::check(head_ != nullptr, "pop() follows a peek() that found a record");
  position_ = message_.offset.after();
  head_.reset();
}

std::optional<NextOffset> TappedFeed::known_end() const {
  known_end_ = std::max(known_end_, tap_->high_watermark());
  return known_end_;
}

const Message* TappedFeed::fetch() {
  while (!failure_) {
    EventPtr event = tap_->next(budget_ / record_weight_);
    if (!event) {
      on_dry();
      break;
    }
    tap_has_spoken_ = true;
    if (const rd_kafka_message_t* record = rd_kafka_event_message_next(event.get())) {
      // Some versions repeat records after a change of leader.
      if (record->offset < position_.value || !accept(*record)) continue;
      head_ = std::move(event);
      return &message_;
    }
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) on_error(event.get());
  }
  return nullptr;
}

bool TappedFeed::accept(const rd_kafka_message_t& record) {
  at_end_ = false;
  if (const Code code = record.err == kNoError ? read_headers(record, headers_) : record.err;
      code != kNoError) {
    failure_ = client_->failure(
        Fault::kPermanent,
        "read offset " + std::to_string(record.offset) + " of " + name_of(source_), code);
    return false;
  }
  message_.offset = {record.offset};
  message_.record.key = view_of(record.key, record.key_len);
  message_.record.value = view_of(record.payload, record.len);
  message_.record.time = Timestamp{Duration{rd_kafka_message_timestamp(&record, nullptr)}};
  message_.record.headers = headers_;

  const std::size_t weight = kRecordOverhead + record.key_len + record.len;
  record_weight_ = ((15 * record_weight_) + weight) / 16;
  traffic_ += weight;
  return true;
}

void TappedFeed::on_error(rd_kafka_event_t* error) {
  const Code code = rd_kafka_event_error(error);
  at_end_ = code == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (at_end_) {
    const Owned<rd_kafka_topic_partition_t, rd_kafka_topic_partition_destroy> end{
        rd_kafka_event_topic_partition(error)};
    position_ = std::max(position_, NextOffset{end->offset});
  } else if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    failure_ = out_of_range(source_, position_);
  } else if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    failure_ = no_such_partition(source_);
  } else {
    // librdkafka skips a batch that it cannot read, so no error is safe to read past.
    failure_ = client_->failure(Fault::kClientDead, "read " + name_of(source_), code,
                                rd_kafka_event_error_string(error));
  }
}

void TappedFeed::on_dry() {
  if (const auto past_markers = tap_->position(); past_markers > position_) {
    position_ = past_markers.value_or(position_);
    tap_has_spoken_ = true;
    at_end_ = false;
  }
  // An EOF comes only with the next fetch, which waits for records. The watermark tells at once.
  if (tap_has_spoken_ && !at_end_) {
    const std::optional<NextOffset> end = known_end();
    at_end_ = end && position_ >= *end;
  }
}

}  // namespace weir::log::kafka
