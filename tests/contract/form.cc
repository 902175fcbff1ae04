#include "tests/contract/form.h"

#include <array>
#include <random>

#include "engine/clock.h"
#include "engine/log/embedded.h"

namespace weir::log {

void PrintTo(Fault fault, std::ostream* out) {
  constexpr std::array kNames{"kRetriable",  "kAbortable",  "kStaleToken",
                              "kClientDead", "kOutOfRange", "kPermanent"};
  *out << kNames.at(static_cast<std::size_t>(fault));
}

}  // namespace weir::log

namespace weir::log::contract {
namespace {

class EmbeddedForm final : public Form {
 public:
  std::unique_ptr<Log> connect(const std::string& group, Duration transaction_timeout) override {
    return cluster_.connect({.group = group, .transaction_timeout = transaction_timeout});
  }
  void let_pass(Duration time) override { clock_.advance(time); }

 private:
  engine::VirtualClock clock_;
  EmbeddedCluster cluster_{clock_};
};

}  // namespace

std::unique_ptr<Form> embedded_form() { return std::make_unique<EmbeddedForm>(); }

void Joined::poll() {
  if (auto news = must(member->poll())) assignment = std::move(*news);
}

Stage::Stage(std::unique_ptr<Form> form)
    : form_(std::move(form)),
      group_("contract-" + std::to_string(std::random_device{}())),
      log_(form_->connect(group_, 60s)),
      admin_(log_->admin()) {}

TopicPartition Stage::create(const std::string& name, std::int32_t partitions,
                             Properties settings) {
  settings.emplace("retention.ms", "-1");  // kSomeTime is long ago.
  must(admin().create({unique(name), partitions, std::move(settings)}));
  return {unique(name), {0}};
}

void Stage::await(const std::function<bool()>& done, Where at) {
  constexpr Duration kStep = 5ms;
  for (Duration waited{}; !done(); waited += kStep) {
    if (waited > 30s) must(Outcome<>{Failure{Fault::kRetriable, "waited in vain"}}, at);
    form().let_pass(kStep);
  }
}

void Stage::append(const TopicPartition& to, const std::vector<std::string>& values) {
  const auto producer = log().producer();
  for (const std::string& value : values) must(producer->send(to, record_of(value)));
  await([&] { return must(producer->flush(1s)); });
}

std::unique_ptr<TransactionalProducer> Stage::begin(const std::string& id) {
  auto producer = log().transactional_producer(unique(id));
  must(producer->init());
  must(producer->begin());
  return producer;
}

void Stage::send(TransactionalProducer& producer, const TopicPartition& to, Bytes value) {
  must(producer.send(producer.route(to), record_of(value)));
}

Joined Stage::join(const std::string& slot_topic) {
  Joined joined{log().member({})};
  must(joined.member->subscribe(slot_topic, {}));
  await([&] {
    joined.poll();
    return joined.assignment.token != nullptr;
  });
  return joined;
}

Watermarks Stage::watermarks(const TopicPartition& of) {
  return must(admin().watermarks({&of, 1})).at(0);
}

void Stage::await_end(const TopicPartition& of, std::int64_t end, Where at) {
  await([&] { return watermarks(of).end.value == end; }, at);
}

Checkpoints Stage::await_committed(const TopicPartition& of) {
  await([&] { return fault_of(admin().committed({&of, 1})) != Fault::kRetriable; });
  return must(admin().committed({&of, 1}));
}

Reader Stage::open(const TopicPartition& source, std::int64_t from) {
  auto consumer = log().consumer(ReadPattern::kInput, {});
  auto feed = must(consumer->open(source, {from}));
  return {std::move(consumer), std::move(feed)};
}

Stage::Values Stage::read_to(Consumer& consumer, Feed& feed, std::int64_t end, Where at) {
  Values values;
  await(
      [&] {
        while (const Message* message = feed.peek()) {
          values.push_back(std::to_string(message->offset.value) + ":" +
                           std::string{message->record.value.value_or("null")});
          feed.pop();
        }
        if (const Failure* failure = feed.failure()) must(Outcome<>{*failure}, at);
        must(consumer.serve(), at);
        return feed.position().value >= end;
      },
      at);
  EXPECT_EQ(feed.position().value, end) << "line " << at.line;
  return values;
}

const Message& Stage::await_record(Reader& reader) {
  await([&] { return reader.feed->peek() != nullptr; });
  return *reader.feed->peek();
}

Fault Stage::await_failure(Reader& reader) {
  await([&] { return reader.feed->peek() == nullptr && reader.feed->failure() != nullptr; });
  return reader.feed->failure()->fault;
}

}  // namespace weir::log::contract
