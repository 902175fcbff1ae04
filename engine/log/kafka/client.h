#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/log/kafka.h"
#include "engine/log/kafka/handles.h"
#include "engine/log/kafka/oauth.h"
#include "engine/log/kafka/reporter.h"
#include "engine/log/kafka/settings.h"
#include "engine/log/maintenance.h"

namespace weir::log::kafka {

/// What the clients of one Log share.
struct Cluster {
  KafkaOptions options;
  std::shared_ptr<Reporter> reporter;
  std::shared_ptr<TokenSource> tokens{};  ///< Null without OAuth.
};

/// Sets what a client needs beyond its role's properties, such as callbacks.
using Customise = std::function<void(rd_kafka_conf_t*)>;

/// One librdkafka handle, and what is known of its connections. Every queue, topic and message
/// of the handle must be destroyed before it.
class Client {
 public:
  /// Starts to connect. `extra` overrides all other properties.
  Client(const Cluster& cluster, Role role, const PropertyList& extra = {},
         const Customise& customise = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  /// Takes no longer than kCloseTime, and does not leave a group.
  ~Client();

  static constexpr Duration kCloseTime{2000};

  /// Makes a handle that knows no broker, to learn what librdkafka thinks of the properties.
  static Status try_out(const Cluster& cluster, Role role);

  /// Null if librdkafka would not make one.
  rd_kafka_t* get() const { return handle_; }
  const KafkaOptions& options() const { return cluster_.options; }
  Deadline deadline() const { return Deadline{cluster_.options.deadline}; }

  /// Fails if there is no handle, or it has had a fatal error.
  Outcome<> alive() const;
  /// kRetriable if connections have failed for as long as the deadline, with no answer since.
  Outcome<> connected() const;

  /// Says that `doing` (as in "read orders[3]") failed. The fault is kPermanent if a person has
  /// to act, and else `otherwise`. If the brokers have gone silent, it says why.
  Failure failure(Fault otherwise, std::string_view doing, Code code,
                  std::string_view detail = {}) const;
  void warn(std::string_view facility, std::string_view text) const;

  /// One topic's metadata, or with null all topics', fresh from a broker.
  Outcome<MetadataPtr> metadata(rd_kafka_topic_t* topic, const Deadline& deadline) const;
  /// Has the broker threads look again at which partitions need fetching. Never blocks.
  void wake_fetchers() const;
  /// How many EndTxn requests have been written to a socket.
  std::size_t ends_sent() const;

 private:
  class Watch;

  Status create(Role role, const PropertyList& extra, const Customise& customise);
  Failure silence(Fault fault, std::string_view doing) const;

  const Cluster& cluster_;
  std::shared_ptr<Watch> watch_;
  rd_kafka_t* handle_ = nullptr;
  std::string stillbirth_;
  std::string sasl_username_;
  std::string sasl_password_;
};

/// Calls `waker`, which must outlive the queue, whenever the queue ceases to be empty.
class WakingQueue {
 public:
  WakingQueue(rd_kafka_queue_t* owned, const Waker& waker);
  WakingQueue(const WakingQueue&) = delete;
  WakingQueue& operator=(const WakingQueue&) = delete;
  ~WakingQueue();

  rd_kafka_queue_t* get() const { return queue_.get(); }

 private:
  QueuePtr queue_;
  const Waker& waker_;
};

std::unique_ptr<Maintenance> make_admin(const Cluster& cluster);
std::unique_ptr<Member> make_member(const Cluster& cluster, Waker waker);
std::unique_ptr<Consumer> make_consumer(const Cluster& cluster, ReadPattern pattern, Waker waker);
std::unique_ptr<Producer> make_producer(const Cluster& cluster);
std::unique_ptr<TransactionalProducer> make_transactional_producer(const Cluster& cluster,
                                                                   const std::string& id);

}  // namespace weir::log::kafka
