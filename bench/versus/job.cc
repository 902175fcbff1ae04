#include "bench/versus/job.h"

#include <utility>

#include <boost/container_hash/hash.hpp>

#include "bench/harness/topics.h"
#include "engine/log/partitioner.h"

namespace weir::bench {
namespace {

class RecordSource final : public Source {
 public:
  RecordSource(const Input& input, const std::vector<std::string>& topics,
               std::function<Event(std::int64_t)> event)
      : input_(input), topics_(input.brokers), event_(std::move(event)) {
    for (const std::string& topic : topics) topics_.create(name_of(topic), input.partitions);
  }

  void write(std::int64_t index) override {
    const Event event = event_(index);
    topics_.write({name_of(event.topic), log::partition_of(event.key, input_.partitions)},
                  {event.key, event.value, time_of_event(index)});
  }

  void flush() override { topics_.flush(); }

 private:
  std::string name_of(std::string_view topic) const { return (input_.prefix + ".").append(topic); }

  Input input_;
  Topics topics_;
  std::function<Event(std::int64_t)> event_;
};

}  // namespace

decltype(Job::source) source_of(std::vector<std::string> topics,
                                std::function<Event(std::int64_t index)> event) {
  return [topics = std::move(topics), event = std::move(event)](const Input& input) {
    return std::make_unique<RecordSource>(input, topics, event);
  };
}

std::int64_t draw(std::int64_t index, int purpose, std::int64_t bound) {
  std::size_t mixed = 0;
  boost::hash_combine(mixed, index);
  boost::hash_combine(mixed, purpose);
  return static_cast<std::int64_t>(mixed % static_cast<std::size_t>(bound));
}

std::string big_endian(std::int64_t number) {
  std::string buffer;
  return std::string(Codec<std::int64_t>::encode(number, buffer));
}

std::vector<Match> matches() {
  return {{"pass_through", 2.5, {pass_through()}}, {"count", 5, {count()}},
          {"count_large", 3, {count_large()}},     {"window", 5, {window()}},
          {"stream_join", 4, {stream_join()}},     {"foreign_key_join", 4, {foreign_key_join()}},
          {"assemble", 8, {assemble()}},           {"nexmark", 4, nexmark()}};
}

}  // namespace weir::bench
