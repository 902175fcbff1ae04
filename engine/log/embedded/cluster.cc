#include "engine/log/embedded.h"
#include "engine/log/embedded/link.h"
#include "engine/log/failures.h"

namespace weir::log {
namespace {

using embedded::Visit;

class Connection final : public EmbeddedLog {
 public:
  Connection(embedded::Broker& broker, EmbeddedOptions options)
      : link_(broker, std::move(options)) {}

  std::unique_ptr<Admin> admin() override { return make_admin(link_); }
  std::unique_ptr<Consumer> consumer(ReadPattern pattern, Waker waker) override {
    return make_consumer(link_, pattern, std::move(waker));
  }
  std::unique_ptr<Producer> producer() override { return make_producer(link_); }
  std::unique_ptr<TransactionalProducer> transactional_producer(const std::string& id) override {
    return make_transactional_producer(link_, id);
  }
  std::unique_ptr<Member> member(Waker waker) override {
    return make_member(link_, std::move(waker));
  }
  std::size_t max_record_bytes() const override { return kDefaultMessageBytes - kFramingBytes; }

  void sever() override { link_.sever(); }
  bool severed() const override { return link_.severed(); }
  void set_frozen(bool frozen) override { link_.set_frozen(frozen); }

 private:
  embedded::Link link_;
};

}  // namespace

struct EmbeddedCluster::State : embedded::Broker {
  using Broker::Broker;
};

EmbeddedCluster::EmbeddedCluster(const engine::Clock& clock)
    : state_(std::make_unique<State>(clock)) {}

EmbeddedCluster::~EmbeddedCluster() = default;

std::unique_ptr<EmbeddedLog> EmbeddedCluster::connect(EmbeddedOptions options) {
  return std::make_unique<Connection>(*state_, std::move(options));
}

void EmbeddedCluster::ensure_topic(const std::string& name, std::int32_t partitions) {
  Visit{*state_}.ensure_topic({name, partitions});
}

void EmbeddedCluster::delete_topic(const std::string& name) { Visit{*state_}.delete_topic(name); }

Offset EmbeddedCluster::append(const TopicPartition& to, const RawRecord& record,
                               std::optional<Offset> at) {
  const Visit broker{*state_};
  embedded::PartitionLog* partition = broker.topics().find(to);
  detail::check(partition != nullptr, "ensure_topic() comes before append()");
  if (at) partition->skip_to(*at);
  const Offset offset = partition->append(record);
  broker.topics().wake(to);
  return offset;
}

void EmbeddedCluster::compact(const std::string& topic) {
  const Visit broker{*state_};
  for (std::int32_t index = 0; index < broker.topics().partitions(topic); ++index) {
    broker.topics().find({topic, {index}})->compact();
  }
}

void EmbeddedCluster::expire_offsets(const std::string& group) {
  Visit{*state_}.group(group).offsets().clear();
}

bool EmbeddedCluster::is_at_rest() const { return Visit{*state_}.is_at_rest(); }

}  // namespace weir::log
