#include "engine/log/overlay.h"

#include <set>
#include <utility>

namespace weir::log {
namespace {

struct Layers {
  Log& real;
  EmbeddedCluster& cluster;
  std::unique_ptr<Log> scratch;
  std::string hidden_prefix;
  std::set<std::string> real_topics{};
};

class OverlayAdmin final : public Admin {
 public:
  explicit OverlayAdmin(Layers& layers) : layers_(layers) {}

  Outcome<std::vector<TopicInfo>> topics() override {
    auto real = real_->topics();
    if (!real) return real;
    for (const TopicInfo& topic : *real) {
      if (topic.name.starts_with(layers_.hidden_prefix)) continue;
      layers_.real_topics.insert(topic.name);
      layers_.cluster.ensure_topic(topic.name, topic.partitions);
    }
    return scratch_->topics();
  }

  Outcome<std::vector<Watermarks>> watermarks(std::span<const TopicPartition> of) override {
    auto extents = scratch_->watermarks(of);
    std::vector<TopicPartition> asked;
    for (const TopicPartition& place : of) {
      if (layers_.real_topics.contains(place.topic)) asked.push_back(place);
    }
    if (!extents || asked.empty()) return extents;

    auto answers = real_->watermarks(asked);
    if (!answers) return answers;
    auto answer = answers->begin();
    for (std::size_t index = 0; index < of.size(); ++index) {
      if (layers_.real_topics.contains(of[index].topic)) (*extents)[index] = *answer++;
    }
    return extents;
  }

  Outcome<> create(const TopicSpec& topic) override { return scratch_->create(topic); }
  Outcome<Properties> settings(const std::string& topic) override {
    return scratch_->settings(topic);
  }
  Outcome<> delete_before(const std::map<TopicPartition, NextOffset>& starts) override {
    return scratch_->delete_before(starts);
  }
  Outcome<Checkpoints> committed(std::span<const TopicPartition> of) override {
    return scratch_->committed(of);
  }

 private:
  Layers& layers_;
  std::unique_ptr<Admin> real_ = layers_.real.admin();
  std::unique_ptr<Admin> scratch_ = layers_.scratch->admin();
};

class OverlayConsumer final : public Consumer {
 public:
  OverlayConsumer(Layers& layers, ReadPattern pattern, const Waker& waker)
      : layers_(layers),
        real_(pattern == ReadPattern::kInput ? layers.real.consumer(pattern, waker) : nullptr),
        scratch_(layers.scratch->consumer(pattern, waker)) {}

  Outcome<std::unique_ptr<Feed>> open(const TopicPartition& source, NextOffset from) override {
    return (real_ && layers_.real_topics.contains(source.topic) ? real_ : scratch_)
        ->open(source, from);
  }

  Outcome<> serve() override { return (real_ ? real_ : scratch_)->serve(); }

 private:
  Layers& layers_;
  std::unique_ptr<Consumer> real_;  // Only inputs can be real.
  std::unique_ptr<Consumer> scratch_;
};

class Overlay final : public Log {
 public:
  explicit Overlay(Layers layers) : layers_(std::move(layers)) {}

  std::unique_ptr<Admin> admin() override { return std::make_unique<OverlayAdmin>(layers_); }
  std::unique_ptr<Consumer> consumer(ReadPattern pattern, Waker waker) override {
    return std::make_unique<OverlayConsumer>(layers_, pattern, waker);
  }
  std::unique_ptr<Producer> producer() override { return layers_.scratch->producer(); }
  std::unique_ptr<TransactionalProducer> transactional_producer(const std::string& id) override {
    return layers_.scratch->transactional_producer(id);
  }
  std::unique_ptr<Member> member(Waker waker) override {
    return layers_.scratch->member(std::move(waker));
  }
  std::size_t max_record_bytes() const override { return layers_.scratch->max_record_bytes(); }

 private:
  Layers layers_;
};

}  // namespace

std::unique_ptr<Log> make_overlay(Log& real, EmbeddedCluster& scratch, EmbeddedOptions options,
                                  std::string hidden_prefix) {
  return std::make_unique<Overlay>(
      Layers{real, scratch, scratch.connect(std::move(options)), std::move(hidden_prefix)});
}

}  // namespace weir::log
