#include <algorithm>
#include <cctype>

#include "engine/log/embedded/link.h"
#include "engine/log/failures.h"

namespace weir::log::embedded {
namespace {

class EmbeddedAdmin final : public Admin {
 public:
  explicit EmbeddedAdmin(Link& link) : caller_(link) {}

  Outcome<std::vector<TopicInfo>> topics() override {
    return call<std::vector<TopicInfo>>([](const Visit& broker) { return broker.topics().list(); });
  }

  Outcome<> create(const TopicSpec& topic) override {
    return call<void>([&](const Visit& broker) -> Outcome<> {
      if (broker.topics().partitions(topic.name) > 0) return {};
      if (!is_legal_topic(topic.name) || topic.partitions < 1) {
        return Failure{Fault::kPermanent,
                       "cannot create topic " + topic.name +
                           ": give it a partition, and a name of 1 to 249 letters, digits, dots, "
                           "underscores and hyphens"};
      }
      broker.ensure_topic(topic);
      return {};
    });
  }

  Outcome<Properties> settings(const std::string& topic) override {
    return call<Properties>([&](const Visit& broker) -> Outcome<Properties> {
      const Properties* settings = broker.topics().settings(topic);
      if (settings == nullptr) return no_such_topic(topic);
      return *settings;
    });
  }

  Outcome<std::vector<Watermarks>> watermarks(std::span<const TopicPartition> of) override {
    using Marks = std::vector<Watermarks>;
    return call<Marks>([&](const Visit& broker) -> Outcome<Marks> {
      Marks marks;
      for (const TopicPartition& place : of) {
        const PartitionLog* partition = broker.topics().find(place);
        if (partition == nullptr) return no_such_partition(place);
        marks.push_back({partition->start(), partition->end()});
      }
      return marks;
    });
  }

  Outcome<> delete_before(const std::map<TopicPartition, NextOffset>& starts) override {
    return call<void>([&](const Visit& broker) {
      Outcome<> all;  // As in Kafka, one partition's failure does not hold back the others.
      for (const auto& [place, start] : starts) {
        auto deleted = broker.topics().delete_before(place, start);
        if (all) all = std::move(deleted);
      }
      return all;
    });
  }

  Outcome<Checkpoints> committed(std::span<const TopicPartition> of) override {
    return call<Checkpoints>([&](const Visit& broker) -> Outcome<Checkpoints> {
      Group& group = broker.group(caller_.link().options().group);
      Checkpoints stable;
      for (const TopicPartition& place : of) {
        if (broker.transactions().holds(group, place)) {
          return Failure{Fault::kRetriable,
                         "an open transaction holds the offset of " + name_of(place)};
        }
        const auto found = group.offsets().find(place);
        if (found != group.offsets().end()) stable.insert(*found);
      }
      return stable;
    });
  }

 private:
  template <class T, class Effect>
  Outcome<T> call(Effect effect) {
    return caller_.call<Effect, Outcome<T>>(Call::kAdmin, Fault::kRetriable, effect);
  }

  Caller caller_;
};

}  // namespace

std::unique_ptr<Admin> make_admin(Link& link) { return std::make_unique<EmbeddedAdmin>(link); }

}  // namespace weir::log::embedded
