// The two kinds of consumer: one reads, and the other is a member of the group.
#include "engine/log/embedded/link.h"
#include "engine/log/failures.h"

namespace weir::log::embedded {
namespace {

class EmbeddedFeed final : public Feed {
 public:
  EmbeddedFeed(Link& link, const Waker& waker, TopicPartition source, NextOffset from)
      : link_(link), waker_(waker), source_(std::move(source)), position_(from), fetched_to_(from) {
    link_.visit().topics().watch(source_, waker_);
  }
  ~EmbeddedFeed() override { link_.visit().topics().unwatch(source_, waker_); }

  const Message* peek() override {
    if (link_.severed() && !failure_) failure_ = Link::severance();
    if (!failure_ && next_ == batch_.size()) fetch();
    if (failure_ || next_ == batch_.size()) return nullptr;
    return &batch_[next_]->message();
  }

  void pop() override {
    detail::check(next_ < batch_.size(), "pop() follows a peek() that found a record");
    position_ = batch_[next_]->message().offset.after();
    batch_[next_++].reset();
  }

  NextOffset position() const override { return position_; }
  bool at_end() const override { return known_end_ && !failure_ && next_ == batch_.size(); }
  std::optional<NextOffset> known_end() const override { return known_end_; }
  const Failure* failure() const override { return failure_ ? &*failure_ : nullptr; }

 private:
  static constexpr std::size_t kRecordsPerFetch = 64;

  void fetch() {
    batch_.clear();
    next_ = 0;
    const Visit broker = link_.visit();
    const PartitionLog* partition = broker.topics().find(source_);
    if (partition == nullptr) {
      failure_ = no_such_partition(source_);
    } else if (fetched_to_ < partition->start() || fetched_to_ > partition->end()) {
      failure_ = out_of_range(source_, fetched_to_);
    } else {
      known_end_ = partition->end();
      fetched_to_ = partition->read(fetched_to_, kRecordsPerFetch, batch_);
      if (batch_.empty()) position_ = fetched_to_;
    }
  }

  Link& link_;
  const Waker& waker_;
  TopicPartition source_;
  std::vector<std::shared_ptr<const Stored>> batch_;
  std::size_t next_ = 0;
  NextOffset position_;
  NextOffset fetched_to_;
  std::optional<NextOffset> known_end_;
  std::optional<Failure> failure_;
};

class EmbeddedConsumer final : public Consumer {
 public:
  EmbeddedConsumer(Link& link, ReadPattern pattern, Waker waker)
      : link_(link), pattern_(pattern), waker_(std::move(waker)) {}

  Outcome<std::unique_ptr<Feed>> open(const TopicPartition& source, NextOffset from) override {
    if (link_.severed()) return Link::severance();
    if (link_.visit().topics().is_watching(source, waker_)) return already_open(source);
    if (pattern_ == ReadPattern::kInput && link_.options().on_read)
      link_.options().on_read(source, from);
    return std::unique_ptr<Feed>{std::make_unique<EmbeddedFeed>(link_, waker_, source, from)};
  }

  Outcome<> serve() override {
    if (link_.severed()) return Link::severance();
    link_.visit();  // Lets timeouts fall due.
    return {};
  }

 private:
  Link& link_;
  ReadPattern pattern_;
  Waker waker_;
};

class EmbeddedMember final : public Member {
 public:
  EmbeddedMember(Link& link, Waker waker) : caller_(link), waker_(std::move(waker)) {}

  ~EmbeddedMember() override {
    const Visit broker = link().visit();
    if (link().severed()) {
      group(broker).abandon(id_);
    } else {
      group(broker).leave(id_);
    }
  }

  Outcome<> subscribe(const std::string& slot_topic, std::span<const std::string> others) override {
    if (auto able = caller_.alive(); !able) return able;
    subscription_ = {slot_topic, {others.begin(), others.end()}};
    const Visit broker = link().visit();
    if (group(broker).has(id_)) {
      group(broker).resubscribe(id_, subscription_);
    } else {
      join(broker);
    }
    return {};
  }

  Outcome<std::optional<Assignment>> poll() override {
    using Polled = Outcome<std::optional<Assignment>>;
    return caller_.call(Call::kMemberPoll, Fault::kRetriable, [&](const Visit& broker) -> Polled {
      if (id_ == MemberId::kNone || link().heartbeat().stopped_at) return {std::nullopt};
      if (!group(broker).has(id_)) {
        join(broker);
        group(broker).advance(broker.now());
      }
      return group(broker).take_assignment(id_);
    });
  }

 private:
  Link& link() const { return caller_.link(); }
  Group& group(const Visit& broker) const { return broker.group(link().options().group); }
  void join(const Visit& broker) {
    id_ = group(broker).join(subscription_, link().heartbeat(), waker_);
  }

  Caller caller_;
  Waker waker_;
  Subscription subscription_;
  MemberId id_ = MemberId::kNone;
};

}  // namespace

std::unique_ptr<Consumer> make_consumer(Link& link, ReadPattern pattern, Waker waker) {
  return std::make_unique<EmbeddedConsumer>(link, pattern, std::move(waker));
}

std::unique_ptr<Member> make_member(Link& link, Waker waker) {
  return std::make_unique<EmbeddedMember>(link, std::move(waker));
}

}  // namespace weir::log::embedded
