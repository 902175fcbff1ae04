#include "engine/log/kafka/sender.h"

#include <algorithm>
#include <thread>

#include "engine/log/failures.h"

namespace weir::log::kafka {
namespace {

using namespace std::chrono_literals;
using HeadersPtr = Owned<rd_kafka_headers_t, rd_kafka_headers_destroy>;

/// Delivered records are freed only when their reports are taken.
constexpr std::size_t kSendsPerPoll = 256;

/// librdkafka tells null from empty by the pointer, and an empty view may well have none.
const char* pointer_to(NullableBytes bytes) {
  if (!bytes) return nullptr;
  return bytes->empty() ? "" : bytes->data();
}

std::size_t length_of(NullableBytes bytes) { return bytes ? bytes->size() : 0; }

HeadersPtr copy_of(Headers headers) {
  if (headers.empty()) return nullptr;
  HeadersPtr copy{rd_kafka_headers_new(headers.size())};
  for (const auto& [name, value] : headers) {
    rd_kafka_header_add(copy.get(), pointer_to(name), static_cast<ssize_t>(name.size()),
                        pointer_to(value), static_cast<ssize_t>(length_of(value)));
  }
  return copy;
}

/// librdkafka replaces 0 with the time of day. The next millisecond is a far smaller lie.
std::int64_t millis_of(Timestamp time) {
  const std::int64_t millis = time.time_since_epoch().count();
  return millis == 0 ? 1 : millis;
}

}  // namespace

Sender::Sender(const Cluster& cluster, Role role, const PropertyList& extra, Fault when_lost)
    : client_(cluster, role, extra,
              [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, on_delivery); }),
      when_lost_(when_lost),
      max_record_bytes_(max_message_bytes(cluster.options) - kFramingBytes) {}

Sender::~Sender() {
  if (client_.get() == nullptr) return;
  rd_kafka_purge(client_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT |
                                    RD_KAFKA_PURGE_F_NON_BLOCKING);
  constexpr int kPurgeMillis = 100;
  rd_kafka_flush(client_.get(), kPurgeMillis);
}

Sender::Route Sender::route(const TopicPartition& to) {
  const auto [found, is_new] = routes_.try_emplace(to, Route{destinations_.size()});
  if (is_new) destinations_.push_back({this, to, &topics_[to.topic]});
  return found->second;
}

Outcome<> Sender::confirm(Route route) {
  const Destination& to = destinations_[route.index];
  Topic& topic = *to.topic;
  if (to.place.partition.value < 0) return no_such_partition(to.place);
  if (to.place.partition.value < topic.confirmed_partitions) return {};
  if (!topic.handle) {
    topic.handle.reset(rd_kafka_topic_new(client_.get(), to.place.topic.c_str(), nullptr));
    if (!topic.handle) return no_such_topic(to.place.topic);
  }
  // A broker may hear of a new topic or partition a moment after the one that listed it.
  const Deadline deadline = client_.deadline();
  for (const Deadline grace{client_.options().deadline / 10};; std::this_thread::sleep_for(20ms)) {
    const auto metadata = client_.metadata(topic.handle.get(), deadline);
    if (!metadata) {
      if (grace.passed()) return Failure{Fault::kClientDead, metadata.error().message};
      continue;
    }
    const rd_kafka_metadata_topic_t& found = *(*metadata)->topics;
    topic.confirmed_partitions = found.partition_cnt;
    if (to.place.partition.value < found.partition_cnt) return {};
    if (!grace.passed()) continue;
    if (found.err == kNoError || found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
      return no_such_partition(to.place);
    }
    return client_.failure(when_lost_, "write to " + name_of(to.place), found.err);
  }
}

Outcome<> Sender::send(Route route, const RawRecord& record, Duration patience) {
  Destination& to = destinations_[route.index];
  if (const std::size_t size = size_of(record); size > max_record_bytes_) {
    return too_large(to.place, size, max_record_bytes_);
  }
  if (auto confirmed = confirm(route); !confirmed) return confirmed;
  if (++sent_ % kSendsPerPoll == 0) rd_kafka_poll(client_.get(), 0);

  Code code = produce(to, record);
  if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
    for (const Deadline deadline{patience};
         code == RD_KAFKA_RESP_ERR__QUEUE_FULL && !deadline.passed() && !loss_;) {
      rd_kafka_poll(client_.get(), deadline.timeout());
      code = produce(to, record);
    }
  }
  if (code == kNoError && !loss_) return {};

  rd_kafka_poll(client_.get(), 0);  // A refusal is most often the sequel to a failed delivery.
  if (auto alive = client_.alive(); !alive) return alive;
  if (loss_) return *loss_;
  if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
    return client_.failure(Fault::kClientDead, "write to " + name_of(to.place),
                           RD_KAFKA_RESP_ERR__TIMED_OUT);
  }
  return client_.failure(when_lost_, "write to " + name_of(to.place), code);
}

Code Sender::produce(Destination& to, const RawRecord& record) {
  // Headers are passed whole: given one by one, old versions free them twice after a failure.
  HeadersPtr headers = copy_of(record.headers);
  const Code code =
      rd_kafka_producev(client_.get(),                                                            //
                        RD_KAFKA_VTYPE_RKT, to.topic->handle.get(),                               //
                        RD_KAFKA_VTYPE_PARTITION, to.place.partition.value,                       //
                        RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,                             //
                        RD_KAFKA_VTYPE_KEY, pointer_to(record.key), length_of(record.key),        //
                        RD_KAFKA_VTYPE_VALUE, pointer_to(record.value), length_of(record.value),  //
                        RD_KAFKA_VTYPE_TIMESTAMP, millis_of(record.time),                         //
                        RD_KAFKA_VTYPE_HEADERS, headers.get(),                                    //
                        RD_KAFKA_VTYPE_OPAQUE, &to,                                               //
                        RD_KAFKA_VTYPE_END);
  if (code == kNoError) std::ignore = headers.release();  // Only a success takes them.
  return code;
}

void Sender::on_delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* record,
                         void* /*opaque*/) {
  auto& to = *static_cast<Destination*>(record->_private);
  Sender& self = *to.sender;
  if (record->err == kNoError) {
    to.written_to = std::max(to.written_to, Offset{record->offset}.after());
  } else if (record->err != RD_KAFKA_RESP_ERR__PURGE_QUEUE && !self.loss_) {
    // A purge is never the cause: it follows an abort, or an error that is reported elsewhere.
    self.loss_ =
        record->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART
            ? no_such_partition(to.place)
            : self.client_.failure(self.when_lost_, "write to " + name_of(to.place), record->err);
  }
}

}  // namespace weir::log::kafka
