// Usage: bare_contender BROKERS INPUT PARTITIONS OUTPUT COMMIT_MILLIS
//
// Copies a topic in transactions, with librdkafka alone and as fast as we could make it go. It does
// less than Weir: it joins no group, hashes no keys, and neither orders by time nor copies headers.
#include <array>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/log/kafka/handles.h"

namespace weir::bench {
namespace {

using namespace log::kafka;  // NOLINT(google-build-using-namespace): only its owning pointers
using log::kafka::Owned;
using ClientPtr = Owned<rd_kafka_t, rd_kafka_destroy>;
using Settings = std::map<std::string, std::string>;

constexpr int kTimeoutMillis = 30'000;

struct CopyJob {
  std::string brokers;
  std::string input;
  std::int32_t partitions = 0;
  std::string output;  ///< It names the group too.
};

void require(rd_kafka_error_t* failed) {
  if (const ErrorPtr error{failed}) throw std::runtime_error(rd_kafka_error_string(failed));
}

void require(Code code) {
  if (code != kNoError) throw std::runtime_error(rd_kafka_err2str(code));
}

bool fetcher_needs_waking() { return rd_kafka_version() < version(2, 2, 0); }

ClientPtr connect(rd_kafka_type_t type, const CopyJob& job, Settings settings) {
  settings.insert({{"bootstrap.servers", job.brokers}, {"socket.nagle.disable", "true"}});
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  std::array<char, 512> error{};
  for (const auto& [name, value] : settings) {
    if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size()) != 0) {
      throw std::runtime_error(error.data());
    }
  }
  // With no delivery reports to wake it, a commit's flush would sleep in steps of 10 ms.
  const auto ignore = [](rd_kafka_t* /*client*/, const rd_kafka_message_t* /*sent*/, void*) {};
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf, ignore);
  ClientPtr client{rd_kafka_new(type, conf, error.data(), error.size())};
  if (!client) throw std::runtime_error(error.data());
  return client;
}

Settings consumer_settings(const CopyJob& job) {
  Settings settings{{"group.id", job.output},
                    {"enable.auto.commit", "false"},
                    {"enable.auto.offset.store", "false"},
                    {"isolation.level", "read_committed"},
                    {"fetch.wait.max.ms", "10"}};
  if (!fetcher_needs_waking()) settings.emplace("fetch.queue.backoff.ms", "2");
  return settings;
}

Settings producer_settings(const CopyJob& job) {
  return {{"transactional.id", job.output},
          {"compression.type", "lz4"},
          {"linger.ms", "20"},
          {"retry.backoff.ms", "10"},
          {"queue.buffering.max.messages", "1000000"}};
}

class BareLoop {
 public:
  explicit BareLoop(const CopyJob& job)
      : consumer_(connect(RD_KAFKA_CONSUMER, job, consumer_settings(job))),
        producer_(connect(RD_KAFKA_PRODUCER, job, producer_settings(job))),
        fetched_(rd_kafka_queue_get_consumer(consumer_.get())),
        output_(rd_kafka_topic_new(producer_.get(), job.output.c_str(), nullptr)),
        group_(rd_kafka_consumer_group_metadata(consumer_.get())) {
    require(rd_kafka_init_transactions(producer_.get(), kTimeoutMillis));
    for (std::int32_t index = 0; index < job.partitions; ++index)
      offsets_.add({job.input, {index}}, 0);
    require(rd_kafka_assign(consumer_.get(), offsets_.get()));
  }

  void transact(const Deadline& deadline) {
    require(rd_kafka_begin_transaction(producer_.get()));
    for (std::int64_t copied = 0; copied == 0 || !deadline.passed();) copied += copy_batch();
    require(rd_kafka_send_offsets_to_transaction(producer_.get(), offsets_.get(), group_.get(),
                                                 kTimeoutMillis));
    require(rd_kafka_commit_transaction(producer_.get(), kTimeoutMillis));
  }

 private:
  std::int64_t copy_batch() {
    if (fetcher_needs_waking() && ++batches_ % kBatchesPerWaking == 0) {
      require(rd_kafka_sasl_set_credentials(consumer_.get(), "", ""));
    }
    std::array<rd_kafka_message_t*, 1000> batch{};
    const ssize_t count =
        rd_kafka_consume_batch_queue(fetched_.get(), 1, batch.data(), batch.size());
    for (rd_kafka_message_t* record : std::span{batch}.first(static_cast<std::size_t>(count))) {
      require(record->err);
      require(rd_kafka_producev(producer_.get(),                                     //
                                RD_KAFKA_VTYPE_RKT, output_.get(),                   //
                                RD_KAFKA_VTYPE_PARTITION, record->partition,         //
                                RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,        //
                                RD_KAFKA_VTYPE_KEY, record->key, record->key_len,    //
                                RD_KAFKA_VTYPE_VALUE, record->payload, record->len,  //
                                RD_KAFKA_VTYPE_TIMESTAMP,
                                rd_kafka_message_timestamp(record, nullptr), RD_KAFKA_VTYPE_END));
      offsets_.elements()[static_cast<std::size_t>(record->partition)].offset = record->offset + 1;
      rd_kafka_message_destroy(record);
    }
    rd_kafka_poll(producer_.get(), 0);
    return count;
  }

  static constexpr int kBatchesPerWaking = 4;

  ClientPtr consumer_;
  ClientPtr producer_;
  QueuePtr fetched_;
  TopicPtr output_;
  Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> group_;
  PartitionList offsets_;
  int batches_ = 0;
};

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  const std::vector<std::string> given(argv, argv + argc);
  weir::bench::BareLoop loop({given.at(1), given.at(2), std::stoi(given.at(3)), given.at(4)});
  const weir::Duration commit_interval{std::stoi(given.at(5))};
  for (;;) loop.transact(weir::log::kafka::Deadline{commit_interval});
}
