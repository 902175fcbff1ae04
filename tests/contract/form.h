// The contract of the log port is one suite of tests, run against each form of the log.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "engine/log/log.h"

namespace weir::log {

void PrintTo(Fault fault, std::ostream* out);

}  // namespace weir::log

namespace weir::log::contract {

using namespace std::chrono_literals;

inline constexpr Timestamp kSomeTime{1'700'000'000'000ms};

/// A cluster, and the passing of its time.
class Form {
 public:
  virtual ~Form() = default;

  /// As a process of its own would.
  virtual std::unique_ptr<Log> connect(const std::string& group, Duration transaction_timeout) = 0;
  virtual void let_pass(Duration time) = 0;
};

using FormMaker = std::unique_ptr<Form> (*)();
std::unique_ptr<Form> embedded_form();
std::unique_ptr<Form> kafka_form();

/// Throws unless the outcome is a success.
inline void must(const Outcome<>& outcome, Where at = Where::current()) {
  if (outcome) return;
  throw std::runtime_error(std::string{at.file} + ":" + std::to_string(at.line) + ": " +
                           outcome.error().message);
}

/// The value of an outcome that has to be a success.
template <class T>
  requires(!std::is_void_v<T>)
T must(Outcome<T> outcome, Where at = Where::current()) {
  if (!outcome) must(Outcome<>{outcome.error()}, at);
  return *std::move(outcome);
}

template <class T>
std::optional<Fault> fault_of(const Outcome<T>& outcome) {
  if (outcome) return std::nullopt;
  return outcome.error().fault;
}

inline RawRecord record_of(Bytes value) { return {"key", value, kSomeTime}; }

/// A feed with its consumer.
struct Reader {
  std::unique_ptr<Consumer> consumer;
  std::unique_ptr<Feed> feed;
};

/// A member with its latest assignment.
struct Joined {
  std::unique_ptr<Member> member;
  Assignment assignment{};

  void poll();
};

/// A fresh group on one form of the log, and the steps that most tests share.
class Stage {
 protected:
  using Values = std::vector<std::string>;  ///< Each is "offset:value".

  explicit Stage(std::unique_ptr<Form> form);

  Form& form() { return *form_; }
  Log& log() { return *log_; }
  Admin& admin() { return *admin_; }
  const std::string& group() const { return group_; }

  /// A name that no other test, or run, uses.
  std::string unique(const std::string& name) const { return group_ + "." + name; }
  /// Returns its first partition.
  TopicPartition create(const std::string& name, std::int32_t partitions = 1,
                        Properties settings = {});
  /// Throws if `done` is still false after a generous time.
  void await(const std::function<bool()>& done, Where at = Where::current());

  void append(const TopicPartition& to, const std::vector<std::string>& values);
  /// A producer with a transaction begun.
  std::unique_ptr<TransactionalProducer> begin(const std::string& id);
  static void send(TransactionalProducer& producer, const TopicPartition& to, Bytes value);
  Joined join(const std::string& slot_topic);

  Watermarks watermarks(const TopicPartition& of);
  void await_end(const TopicPartition& of, std::int64_t end, Where at = Where::current());
  Checkpoints await_committed(const TopicPartition& of);

  Reader open(const TopicPartition& source, std::int64_t from = 0);
  /// Reads until the feed's position is `end`.
  Values read_to(Consumer& consumer, Feed& feed, std::int64_t end, Where at = Where::current());
  Values read_to(Reader& reader, std::int64_t end, Where at = Where::current()) {
    return read_to(*reader.consumer, *reader.feed, end, at);
  }
  const Message& await_record(Reader& reader);
  Fault await_failure(Reader& reader);

 private:
  std::unique_ptr<Form> form_;
  std::string group_;
  std::unique_ptr<Log> log_;
  std::unique_ptr<Admin> admin_;
};

class LogContract : public Stage, public testing::TestWithParam<FormMaker> {
 protected:
  LogContract() : Stage(GetParam()()) {}
};

}  // namespace weir::log::contract
