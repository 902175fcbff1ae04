#include <algorithm>
#include <utility>

#include "engine/log/failures.h"
#include "engine/log/kafka/feed.h"

namespace weir::log::kafka {
namespace {

using namespace std::chrono_literals;

/// A handle has one fetch in flight to each broker. While that is a long poll on idle partitions, a
/// partition with a backlog gets nothing; and short polls would keep an idle process awake. So
/// there are two handles, a busy one and an idle one, and each feed moves to the one that suits it.
class KafkaConsumer final : public Consumer {
 public:
  KafkaConsumer(const Cluster& cluster, ReadPattern pattern, Waker waker)
      : cluster_(cluster), pattern_(pattern), waker_(std::move(waker)) {}

  ~KafkaConsumer() override { detail::check(feeds_.empty(), "a consumer outlives its feeds"); }

  Outcome<std::unique_ptr<Feed>> open(const TopicPartition& source, NextOffset from) override {
    // librdkafka would take a negative number for a request to choose one itself.
    if (from.value < 0) return out_of_range(source, from);
    if (source.partition.value < 0 || !is_legal_topic(source.topic)) {
      return no_such_partition(source);
    }
    if (std::ranges::find(feeds_, source, &TappedFeed::source) != feeds_.end()) {
      return already_open(source);
    }
    const Client& client = pattern_ == ReadPattern::kControl ? idle() : busy();
    if (const auto alive = client.alive(); !alive) return alive.error();
    auto feed = std::make_unique<ListedFeed>(*this, source, from);
    feed->move_to(client, waker_);
    if (const Failure* failure = feed->failure()) return *failure;
    return std::unique_ptr<Feed>{std::move(feed)};
  }

  Outcome<> serve() override {
    if (pattern_ != ReadPattern::kControl) {
      if (auto sorted = sort_feeds(); !sorted) return sorted;
    }
    if (!upkeep_.passed()) return {};
    upkeep_ = Deadline{kUpkeepInterval};
    for (const Client* client : {busy_.get(), idle_.get()}) {
      if (client == nullptr) continue;
      if (auto alive = client->alive(); !alive) return alive;
      rd_kafka_poll(client->get(), 0);
      while (MessagePtr{rd_kafka_consumer_poll(client->get(), 0)}) {
        // News of the group, which this client never joins. A partition's errors go to its feed.
      }
      if (std::ranges::find(feeds_, client, &TappedFeed::client) == feeds_.end()) continue;
      if (auto connected = client->connected(); !connected) return connected;
    }
    return {};
  }

 private:
  static constexpr Duration kUpkeepInterval = 100ms;
  /// A feed is busy while more than kBusyTraffic passes through it in each kTrafficWindow.
  static constexpr Duration kTrafficWindow = 1s;
  static constexpr std::size_t kBusyTraffic = 4 * kRefillBytes;

  class ListedFeed final : public TappedFeed {
   public:
    ListedFeed(KafkaConsumer& consumer, const TopicPartition& source, NextOffset from)
        : TappedFeed(source, from), consumer_(consumer) {
      consumer_.feeds_.push_back(this);
      consumer_.share_budget();
    }

    ~ListedFeed() override {
      std::erase(consumer_.feeds_, this);
      consumer_.share_budget();
    }

   private:
    KafkaConsumer& consumer_;
  };

  const Client& busy() {
    const Role role = pattern_ == ReadPattern::kRestore ? Role::kRestoreReader : Role::kBusyReader;
    if (!busy_) busy_ = std::make_unique<Client>(cluster_, role);
    return *busy_;
  }

  const Client& idle() {
    if (!idle_) idle_ = std::make_unique<Client>(cluster_, Role::kIdleReader);
    return *idle_;
  }

  void share_budget() {
    for (TappedFeed* feed : feeds_) feed->set_budget(cluster_.options.fetch_bytes / feeds_.size());
  }

  Outcome<> sort_feeds() {
    const bool window_over = window_.passed();
    if (window_over) window_ = Deadline{kTrafficWindow};
    for (TappedFeed* feed : feeds_) {
      const bool is_busy = feed->traffic() > kBusyTraffic;
      const Client* suited = feed->client();
      if (feed->is_dry() && is_busy && !feed->at_end()) suited = &busy();
      if (feed->is_dry() && !is_busy && feed->at_end() && window_over) suited = &idle();
      if (window_over) feed->reset_traffic();
      if (suited == feed->client()) continue;
      if (auto alive = suited->alive(); !alive) return alive;
      feed->move_to(*suited, waker_);
    }
    return {};
  }

  const Cluster& cluster_;
  ReadPattern pattern_;
  Waker waker_;
  std::unique_ptr<Client> busy_;
  std::unique_ptr<Client> idle_;
  std::vector<TappedFeed*> feeds_;
  Deadline window_{kTrafficWindow};
  Deadline upkeep_{Duration::zero()};
};

}  // namespace

std::unique_ptr<Consumer> make_consumer(const Cluster& cluster, ReadPattern pattern, Waker waker) {
  return std::make_unique<KafkaConsumer>(cluster, pattern, std::move(waker));
}

}  // namespace weir::log::kafka
