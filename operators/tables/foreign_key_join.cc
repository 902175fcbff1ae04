// Joins each row of a left table to the right row that it refers to, which is in another task.
//
// A left row subscribes to its foreign key. The task that has that key replies with the right row,
// at once and whenever it changes. Back in the left task, a reply counts only if the row still has
// that foreign key. The replies about one foreign key come from one task and so in order, and each
// new subscription brings another, so the last one that counts is true.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include <weir/detail/steps.h>

#include "operators/stores/keys.h"
#include "operators/tables/operators.h"
#include "operators/tables/piece.h"
#include "operators/tables/wire.h"

namespace weir::detail {
namespace {

constexpr Bytes kSubscribe = "+";
constexpr Bytes kUnsubscribe = "-";

void send_request(Context& context, Bytes foreign_key, Bytes request, const TableRecord& row) {
  std::string value(1, kTableWireVersion);
  append_field(value, request);
  append_field(value, *row.key);
  forward_bytes(context, foreign_key, value, row.time, erase_types(row));
}

class Publisher final : public Operator {
 public:
  Publisher(Context& context, const std::string& store, const OpenTable& right)
      : context_(context), store_(context.store(store)), right_(right(context)) {}

  void process(const AnyRecord& record, Port input) override {
    if (input == Port{0}) return on_request(record);
    const auto row = assume_types<Bytes, TableUpdate>(record);
    const TableUpdate& update = *row.value;
    if (update.latest && (update.value || update.previous))
      publish(*row.key, update.value, {}, record);
  }

  void resume() override {
    std::string key;
    std::string value;
    store_.scan(tagged(kCursorTag, {}), [&](Bytes found_key, Bytes found_value) {
      key = found_key;
      value = found_value;
      return false;
    });
    if (key.empty()) return;

    Bytes cursor = value;
    take_version(cursor, kTableWireVersion);
    const Timestamp time = take_time(cursor);
    const Bytes foreign_key = Bytes(key).substr(1);
    const auto row = right_->find(foreign_key, std::nullopt);
    publish(foreign_key, row ? NullableBytes(row->value) : std::nullopt, cursor, {.time = time});
    context_.request_resume();
  }

 private:
  static constexpr char kSubscriberTag = 's';
  static constexpr char kCursorTag = 'c';

  static std::string subscribers_of(Bytes foreign_key) {
    std::string prefix(1, kSubscriberTag);
    append_delimited(prefix, foreign_key);
    return prefix;
  }

  static std::string reply(Bytes foreign_key, NullableBytes row) {
    std::string value(1, kTableWireVersion);
    append_field(value, foreign_key);
    append_field(value, row);
    return value;
  }

  void on_request(const AnyRecord& erased) {
    const auto record = assume_types<Bytes, Bytes>(erased);
    WireReader reader(record.key != nullptr ? record.value : nullptr);
    const Bytes request = reader.bytes();
    const Bytes subscriber = reader.bytes();
    const std::string key = subscribers_of(*record.key).append(subscriber);
    if (request == kUnsubscribe) return store_.erase(key);

    if (!store_.get(key)) store_.put(key, Bytes(&kTableWireVersion, 1));
    const auto row = right_->find(*record.key, std::nullopt);
    forward_bytes(context_, subscriber,
                  reply(*record.key, row ? NullableBytes(row->value) : std::nullopt),
                  row ? std::max(record.time, row->time) : record.time, erased);
  }

  /// Replies to one piece of the subscribers after `cursor`, and notes where to go on.
  void publish(Bytes foreign_key, NullableBytes row, Bytes cursor, const AnyRecord& cause) {
    const std::string prefix = subscribers_of(foreign_key);
    const std::string value = reply(foreign_key, row);
    std::string unfinished;
    Piece piece;
    store_.scan(after_cursor(KeyRange::with_prefix(prefix), cursor), [&](Bytes key, Bytes stored) {
      take_version(stored, kTableWireVersion);
      forward_bytes(context_, key.substr(prefix.size()), value, cause.time, cause);
      if (piece.add(key.size() + value.size())) return true;
      unfinished.push_back(kTableWireVersion);
      append_time(unfinished, cause.time);
      unfinished.append(key);
      return false;
    });

    const std::string cursor_key = std::string(1, kCursorTag).append(foreign_key);
    if (unfinished.empty()) return store_.erase(cursor_key);
    store_.put(cursor_key, unfinished);
    context_.request_resume();
  }

  Context& context_;
  Store& store_;
  std::unique_ptr<TableReader> right_;
};

class Resolver final : public Operator {
 public:
  Resolver(Context& context, const JoinPlan& plan, RowMapper key_of)
      : context_(context), plan_(plan), left_(plan.left(context)), key_of_(std::move(key_of)) {}

  void process(const AnyRecord& record, Port input) override {
    input == Port{0} ? on_update(record) : on_reply(record);
  }

 private:
  // A row that is gone, or that refers to nothing, needs no reply.
  void on_update(const AnyRecord& erased) {
    const auto record = assume_types<Bytes, TableUpdate>(erased);
    const TableUpdate& update = *record.value;
    if (!update.latest || (update.value && key_of_(*record.key, *update.value, buffer_))) return;
    resolve(*record.key, update.value, std::nullopt, record.time, erased);
  }

  void on_reply(const AnyRecord& erased) {
    const auto record = assume_types<Bytes, Bytes>(erased);
    WireReader reader(record.key != nullptr ? record.value : nullptr);
    const Bytes foreign_key = reader.bytes();
    const auto left = left_->find(*record.key, std::nullopt);
    if (!left || key_of_(*record.key, left->value, buffer_) != foreign_key) return;
    resolve(*record.key, left->value, reader.nullable(), std::max(record.time, left->time), erased);
  }

  void resolve(Bytes key, NullableBytes left, NullableBytes right, Timestamp time,
               const AnyRecord& cause) {
    NullableBytes result;
    if (plan_.has_result(left.has_value(), right.has_value())) {
      result = plan_.combine(key, left, right, buffer_);
    }
    forward_bytes(context_, key, result, time, cause);
  }

  Context& context_;
  JoinPlan plan_;
  std::unique_ptr<TableReader> left_;
  RowMapper key_of_;
  std::string buffer_;
};

}  // namespace

OperatorSpec subscriber_operator(const std::string& name, RowMapper key_of) {
  return step_operator(
      "join " + name, [key_of = std::move(key_of)](const AnyRecord& erased, Context& context) {
        const auto record = assume_types<Bytes, TableUpdate>(erased);
        const TableUpdate& update = *record.value;
        if (!update.latest) return;

        std::string old_buffer;
        std::string new_buffer;
        const NullableBytes old_key =
            update.previous ? key_of(*record.key, *update.previous, old_buffer) : std::nullopt;
        const NullableBytes new_key =
            update.value ? key_of(*record.key, *update.value, new_buffer) : std::nullopt;
        if (old_key && old_key != new_key) send_request(context, *old_key, kUnsubscribe, record);
        if (new_key) send_request(context, *new_key, kSubscribe, record);
      });
}

OperatorSpec publisher_operator(const JoinPlan& plan, const std::string& store) {
  const auto make = [store, right = plan.right](Context& context) {
    return std::make_unique<Publisher>(context, store, right);
  };
  return {.label = "join " + plan.name,
          .make = make,
          .stores = {store},
          .forgetful = true,
          .encode_key = encoder_of<Bytes>(),
          .encode_value = encoder_of<Bytes>()};
}

OperatorSpec resolver_operator(const JoinPlan& plan, RowMapper key_of) {
  const auto make = [plan, key_of = std::move(key_of)](Context& context) {
    return std::make_unique<Resolver>(context, plan, key_of);
  };
  return {.label = "join " + plan.name, .make = make, .forgetful = true};
}

}  // namespace weir::detail
