#include <utility>

#include "engine/log/failures.h"
#include "engine/log/kafka.h"
#include "engine/log/kafka/client.h"

namespace weir::log {
namespace {

using kafka::Role;

class KafkaLog final : public MaintainedLog {
 public:
  explicit KafkaLog(KafkaOptions options) : cluster_{std::move(options), nullptr} {
    cluster_.reporter = std::make_shared<kafka::Reporter>(
        std::move(cluster_.options.log), kafka::secrets_in(cluster_.options.properties));
    if (cluster_.options.oauth) {
      cluster_.tokens = std::make_shared<kafka::TokenSource>(cluster_.options.oauth);
    }
  }

  ~KafkaLog() override {
    if (cluster_.tokens) cluster_.tokens->close();
    cluster_.reporter->close();
  }

  Status try_out() const {
    for (const Role role :
         {Role::kMember, Role::kBusyReader, Role::kProducer, Role::kTransactionalProducer}) {
      if (auto tried = kafka::Client::try_out(cluster_, role); !tried) return tried;
    }
    return {};
  }

  std::unique_ptr<Admin> admin() override { return make_admin(cluster_); }
  std::unique_ptr<Maintenance> maintenance() override { return make_admin(cluster_); }
  std::unique_ptr<Consumer> consumer(ReadPattern pattern, Waker waker) override {
    return make_consumer(cluster_, pattern, std::move(waker));
  }
  std::unique_ptr<Producer> producer() override { return make_producer(cluster_); }
  std::unique_ptr<TransactionalProducer> transactional_producer(const std::string& id) override {
    return make_transactional_producer(cluster_, id);
  }
  std::unique_ptr<Member> member(Waker waker) override {
    return make_member(cluster_, std::move(waker));
  }
  std::size_t max_record_bytes() const override {
    return kafka::max_message_bytes(cluster_.options) - kFramingBytes;
  }

 private:
  kafka::Cluster cluster_;
};

}  // namespace

Result<std::unique_ptr<MaintainedLog>> open_kafka_for_maintenance(KafkaOptions options) {
  if (const auto usable = kafka::check_library(rd_kafka_version()); !usable) return usable.error();
  if (const auto allowed = kafka::check_options(options); !allowed) return allowed.error();
  auto log = std::make_unique<KafkaLog>(std::move(options));
  if (const auto accepted = log->try_out(); !accepted) return accepted.error();
  return std::unique_ptr<MaintainedLog>{std::move(log)};
}

Result<std::unique_ptr<Log>> open_kafka(KafkaOptions options) {
  auto log = open_kafka_for_maintenance(std::move(options));
  if (!log) return log.error();
  return std::unique_ptr<Log>{*std::move(log)};
}

}  // namespace weir::log
