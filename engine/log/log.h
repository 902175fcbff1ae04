// The log port: everything that the engine asks of Kafka.
//
// Each call has a deadline. A client is used by one thread at a time, and must not outlive its Log.
// Making one never blocks. The embedded form never blocks at all: where Kafka would wait, it fails
// with kRetriable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/record.h>
#include <weir/result.h>
#include <weir/types.h>

namespace weir::log {

/// What went wrong, classed by what the caller has to do about it.
enum class Fault : std::uint8_t {
  kRetriable,   ///< Make the same call later. A producer retries by itself and never says this.
  kAbortable,   ///< Abort the transaction, discard its work and rewind.
  kStaleToken,  ///< As kAbortable, and the token will never work again: await the next one.
  kClientDead,  ///< Replace the client. A transaction's outcome is unknown, as after a crash.
  kOutOfRange,  ///< The offset is no longer, or not yet, in the partition.
  kPermanent,   ///< A person has to act: authorisation, a bad setting, a record too large.
};

struct Failure {
  Fault fault;
  std::string message;  ///< Names the place and, for kPermanent, the remedy.
};

template <class T = void>
using Outcome = Result<T, Failure>;

/// Called from any thread when a client has something new. It must be quick, and not call back.
using Waker = std::function<void()>;

using Properties = std::map<std::string, std::string>;

struct TopicSpec {
  std::string name;
  std::int32_t partitions = 1;
  Properties settings{};  ///< Kafka's topic settings, such as cleanup.policy.
};

struct Watermarks {
  NextOffset start;
  NextOffset end;  ///< The high watermark, so it covers open transactions too.
};

/// An input offset as the group stores it.
struct Checkpoint {
  NextOffset next;
  std::string metadata{};  ///< Text, of at most 4096 bytes.

  friend bool operator==(const Checkpoint&, const Checkpoint&) = default;
};

using Checkpoints = std::map<TopicPartition, Checkpoint>;

class Admin {
 public:
  virtual ~Admin() = default;

  /// Fresh from the broker, and sorted by name.
  virtual Outcome<std::vector<TopicInfo>> topics() = 0;
  /// Succeeds if the topic already exists, whatever its shape. On return, topics() lists it.
  virtual Outcome<> create(const TopicSpec& topic) = 0;
  /// The topic's effective settings, which include cleanup.policy and, in milliseconds,
  /// retention.ms and delete.retention.ms.
  virtual Outcome<Properties> settings(const std::string& topic) = 0;
  /// In the order asked.
  virtual Outcome<std::vector<Watermarks>> watermarks(std::span<const TopicPartition> of) = 0;
  virtual Outcome<> delete_before(const std::map<TopicPartition, NextOffset>& starts) = 0;
  /// The group's stable offsets: kRetriable while an open transaction holds any of them.
  /// A partition that was never committed is left out.
  virtual Outcome<Checkpoints> committed(std::span<const TopicPartition> of) = 0;
};

struct Message {
  Offset offset;
  RawRecord record;
};

/// The committed records of one partition, in order. Destroying it stops the fetching.
class Feed {
 public:
  virtual ~Feed() = default;

  /// The next record if it is at hand, else null. It stays valid until pop(). Never blocks.
  virtual const Message* peek() = 0;
  virtual void pop() = 0;

  /// Every committed record before this has been popped. A peek() that finds nothing moves it past
  /// transaction markers and aborted records, so that it does reach the high watermark.
  virtual NextOffset position() const = 0;
  /// After a peek() that found nothing: true if the broker had nothing more to give, false if
  /// records are on their way or that is not yet known.
  virtual bool at_end() const = 0;
  /// The high watermark at the last fetch, if there has been one. It costs no request.
  virtual std::optional<NextOffset> known_end() const = 0;
  /// Set once the feed can give nothing more: kOutOfRange, kClientDead or kPermanent.
  virtual const Failure* failure() const = 0;
};

/// An assign-only, read_committed consumer. It outlives its feeds, one to a partition at a time.
class Consumer {
 public:
  virtual ~Consumer() = default;

  /// A missing topic shows as the feed's failure. A missing partition may only leave it silent.
  virtual Outcome<std::unique_ptr<Feed>> open(const TopicPartition& source, NextOffset from) = 0;
  /// Upkeep, to be called between runs of peek() and before sleeping. Never blocks. kRetriable
  /// means that the brokers have been unreachable for a whole deadline; the feeds keep trying.
  virtual Outcome<> serve() = 0;
};

/// Proof of membership in one generation of the group. Immutable, so any thread may use it.
class Token {
 public:
  virtual ~Token() = default;
};

/// Writes with no transaction, idempotently and in order.
class Producer {
 public:
  virtual ~Producer() = default;

  /// Copies the record and returns at once, except that the first send to a topic looks it up.
  virtual Outcome<> send(const TopicPartition& to, const RawRecord& record) = 0;
  /// Whether all that was sent has been acknowledged, after waiting at most this long.
  virtual Outcome<bool> flush(Duration patience) = 0;
};

/// Writes in transactions. After kAbortable or kStaleToken only abort() is allowed, and after
/// kClientDead or kPermanent nothing is. Destroying it leaves an open transaction open.
class TransactionalProducer {
 public:
  /// A partition to send to, resolved once so that a send looks nothing up.
  struct Route {
    std::size_t index = 0;
  };

  virtual ~TransactionalProducer() = default;

  /// Fences every earlier holder of this id, and settles its transaction.
  virtual Outcome<> init() = 0;
  virtual Route route(const TopicPartition& to) = 0;

  virtual Outcome<> begin() = 0;
  /// Copies the record. Waits, up to the deadline, while the send queue is full.
  virtual Outcome<> send(Route route, const RawRecord& record) = 0;
  /// Waits until the brokers have all that was sent, which stays uncommitted.
  virtual Outcome<> flush() = 0;
  /// `offsets` is never empty: with none, Kafka would not check the token at all.
  virtual Outcome<> send_offsets(const Checkpoints& offsets, const Token& token) = 0;
  virtual Outcome<> commit() = 0;
  virtual Outcome<> abort() = 0;

  /// After flush() or commit(): the boundary just past the last record that this producer wrote
  /// there.
  virtual NextOffset written_to(Route route) const = 0;
  /// Whether an EndTxn was ever sent twice. The spare could yet arrive and end a later
  /// transaction, so the caller must replace this producer before it begins another.
  virtual bool may_have_stray_end() const = 0;
};

struct Generation {
  std::int32_t value = -1;

  friend auto operator<=>(Generation, Generation) = default;
};

struct Assignment {
  Generation generation;
  std::vector<Partition> slots;  ///< Sorted. Empty if there are more members than slots.
  std::shared_ptr<const Token> token;
};

/// A member of the group that reads nothing. Destroying it leaves the group.
class Member {
 public:
  virtual ~Member() = default;

  /// Joins, or changes the subscription, which starts a new generation if it really differs.
  /// The partitions of `slot_topic` are dealt out by range; `others` only keep their offsets alive.
  virtual Outcome<> subscribe(const std::string& slot_topic,
                              std::span<const std::string> others) = 0;
  /// The newest assignment since the last call, if any. It may repeat a generation, but its token
  /// is never one that would commit unfenced: on such a token the member rejoins. Never blocks.
  virtual Outcome<std::optional<Assignment>> poll() = 0;
};

enum class ReadPattern : std::uint8_t {
  kInput,    ///< Many partitions side by side, with little fetched ahead for each.
  kRestore,  ///< A few partitions in bulk, with checksums verified.
  kControl,  ///< A trickle, with low latency.
};

/// One application's way to a cluster, under one consumer group. Safe to use from any thread.
/// Settings are checked when it is made, so making a client cannot fail.
class Log {
 public:
  virtual ~Log() = default;

  virtual std::unique_ptr<Admin> admin() = 0;
  virtual std::unique_ptr<Consumer> consumer(ReadPattern pattern, Waker waker) = 0;
  virtual std::unique_ptr<Producer> producer() = 0;
  virtual std::unique_ptr<TransactionalProducer> transactional_producer(const std::string& id) = 0;
  virtual std::unique_ptr<Member> member(Waker waker) = 0;

  /// The most that a record's key, value and headers may come to.
  virtual std::size_t max_record_bytes() const = 0;
};

}  // namespace weir::log
