// The stack's broker, through plain librdkafka.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct rd_kafka_s;

namespace weir::live {

struct Message {
  std::string key{};
  std::optional<std::string> value{};  ///< None in a tombstone.
};

/// Returns once every partition can be written to.
void create_topic(const std::string& topic, std::int32_t partitions);

/// Waits for someone else to create it.
void await_topic(const std::string& topic);

/// Where one partition is kept, by the brokers' ids.
struct Replicas {
  std::int32_t leader = -1;
  std::vector<std::int32_t> assigned{};
  std::vector<std::int32_t> in_sync{};
};

/// Of every partition of every topic, as one of these brokers has it. Empty if none answered.
std::vector<Replicas> list_replicas(const std::string& brokers);

class TopicWriter {
 public:
  explicit TopicWriter(std::string topic);

  /// Returns once the broker has answered. Partitions are chosen by key.
  void write(const std::vector<Message>& messages);

 private:
  std::string topic_;
  std::shared_ptr<rd_kafka_s> producer_;
};

struct ReadOptions {
  /// Whether to read aborted and open transactions too.
  bool uncommitted = false;
  /// How long a broker may keep a fetch that finds nothing. The longer, the less CPU.
  std::chrono::milliseconds fetch_wait{20};
};

/// Reads all partitions of a topic from the start.
class TopicReader {
 public:
  /// Waits for the topic to exist.
  explicit TopicReader(std::string topic, const ReadOptions& options = {});

  /// Everything read so far, including what has arrived since the last call. It does not wait.
  const std::vector<Message>& poll();
  /// The same, once everything that was committed before this call has been read.
  const std::vector<Message>& read_to_end();

 private:
  std::string topic_;
  std::shared_ptr<rd_kafka_s> consumer_;
  std::vector<std::int64_t> next_offsets_;  ///< By partition.
  std::vector<Message> messages_;
};

}  // namespace weir::live
