#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "engine/log/kafka/client.h"

namespace weir::log::kafka {

/// What both kinds of producer do: hand records to librdkafka, and take its delivery reports.
class Sender {
 public:
  using Route = TransactionalProducer::Route;

  /// `when_lost` is the fault of a record that could not be delivered, though a later one might.
  Sender(const Cluster& cluster, Role role, const PropertyList& extra, Fault when_lost);
  /// Drops what has not been delivered.
  ~Sender();

  const Client& client() const { return client_; }

  Route route(const TopicPartition& to);
  NextOffset written_to(Route route) const { return destinations_.at(route.index).written_to; }

  /// Has the brokers confirm that the partition exists, unless they already have.
  Outcome<> confirm(Route route);
  /// Waits up to `patience` for room in the queue. The client must have a handle.
  Outcome<> send(Route route, const RawRecord& record, Duration patience);

  /// The first delivery to fail since forget_loss(), among those reported so far.
  const std::optional<Failure>& loss() const { return loss_; }
  void forget_loss() { loss_.reset(); }

 private:
  struct Topic {
    TopicPtr handle{};
    std::int32_t confirmed_partitions = 0;
  };

  struct Destination {
    Sender* sender;
    TopicPartition place;
    Topic* topic;
    NextOffset written_to{};
  };

  static void on_delivery(rd_kafka_t* handle, const rd_kafka_message_t* record, void* opaque);
  Code produce(Destination& to, const RawRecord& record);

  Client client_;
  Fault when_lost_;
  std::size_t max_record_bytes_;
  std::map<std::string, Topic> topics_;
  std::deque<Destination> destinations_;  ///< Records in flight point to these.
  std::map<TopicPartition, Route> routes_;
  std::size_t sent_ = 0;
  std::optional<Failure> loss_;
};

}  // namespace weir::log::kafka
