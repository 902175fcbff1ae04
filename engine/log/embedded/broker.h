#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <string>

#include "engine/clock.h"
#include "engine/log/embedded/group.h"
#include "engine/log/embedded/topics.h"
#include "engine/log/embedded/transactions.h"

namespace weir::log::embedded {

/// All that a cluster knows, behind one lock.
class Broker {
 public:
  /// The only way in. It holds the lock, and lets timeouts and rebalances happen on either side.
  class Visit {
   public:
    explicit Visit(Broker& broker)
        : broker_(broker), lock_(broker.mutex_), now_(broker.clock_.instant()) {
      broker_.transactions_.advance(now_);
      advance_groups();
    }
    ~Visit() { advance_groups(); }

    engine::Instant now() const { return now_; }
    Topics& topics() const { return broker_.topics_; }
    Transactions& transactions() const { return broker_.transactions_; }
    Group& group(const std::string& name) const {
      return broker_.groups_.try_emplace(name, broker_.topics_).first->second;
    }

    void ensure_topic(const TopicSpec& spec) const {
      if (!topics().ensure(spec)) return;
      for (auto& [name, group] : broker_.groups_) group.topic_changed(spec.name);
    }

    void delete_topic(const std::string& topic) const {
      topics().remove(topic);
      for (auto& [name, group] : broker_.groups_) {
        std::erase_if(group.offsets(), [&](const auto& held) { return held.first.topic == topic; });
        group.topic_changed(topic);
      }
    }

    bool is_at_rest() const {
      return !transactions().any_open() &&
             std::ranges::none_of(broker_.groups_,
                                  [](const auto& named) { return named.second.rebalancing(); });
    }

   private:
    void advance_groups() const {
      for (auto& [name, group] : broker_.groups_) group.advance(now_);
    }

    Broker& broker_;
    std::scoped_lock<std::mutex> lock_;
    engine::Instant now_;
  };

  explicit Broker(const engine::Clock& clock) : clock_(clock) {}

 private:
  const engine::Clock& clock_;
  std::mutex mutex_;
  Topics topics_;
  Transactions transactions_{topics_};
  std::map<std::string, Group> groups_;
};

using Visit = Broker::Visit;

}  // namespace weir::log::embedded
