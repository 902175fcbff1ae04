#include "engine/task/outputs.h"

#include <utility>

#include <fmt/core.h>

#include "engine/log/failures.h"
#include "engine/log/partitioner.h"

namespace weir::engine {

class Outputs::TopicOutput final : public Output {
 public:
  TopicOutput(Outputs& outputs, std::string name) : outputs_(outputs), name_(std::move(name)) {}

  void grow_to(std::int32_t wanted) {
    while (partitions() < wanted)
      partitions_.push_back(outputs_.destination({name_, {partitions()}}));
  }

  void send(const RawRecord& record, std::optional<Partition> partition) override {
    if (const std::size_t size = log::size_of(record); size > outputs_.max_record_bytes_) {
      throw BadRecord(fmt::format(
          "a record of {} bytes for topic {} is over the limit of {}; send less, or raise "
          "message.max.bytes for both Weir and the topic",
          size, name_, outputs_.max_record_bytes_));
    }
    if (partition && (partition->value < 0 || partition->value >= partitions())) {
      throw BadRecord(fmt::format("topic {} has {} partitions, so there is no partition {}", name_,
                                  partitions(), partition->value));
    }
    const Partition chosen = partition ? *partition : choose(record.key);
    outputs_.add(partitions_[static_cast<std::size_t>(chosen.value)], record);
  }

  std::int32_t partitions() const override { return static_cast<std::int32_t>(partitions_.size()); }

 private:
  // Records with no key keep to one partition until the next send, which makes for fuller batches.
  Partition choose(NullableBytes key) {
    if (key) return log::partition_of(*key, partitions());
    if (std::exchange(last_drain_, outputs_.drains_) != outputs_.drains_) {
      keyless_.value = (keyless_.value + 1) % partitions();
    }
    return keyless_;
  }

  Outputs& outputs_;
  std::string name_;
  std::vector<Destination> partitions_;
  Partition keyless_;
  std::size_t last_drain_ = 0;
};

Outputs::Outputs(const Services& services, AdminClient& admin)
    : services_(services), admin_(admin), max_record_bytes_(services.log.max_record_bytes()) {}

Outputs::~Outputs() = default;

Output& Outputs::topic(std::string_view name) {
  if (const auto known = topics_.find(name); known != topics_.end()) return *known->second;

  if (!is_legal_topic(name)) {
    throw BadRecord(fmt::format(
        "'{}' cannot name a topic; only letters, digits, '.', '_' and '-' are allowed", name));
  }
  const std::string owned(name);
  const auto partitions =
      admin_.call([&](log::Admin& admin) { return services_.catalog.find_output(owned, admin); });
  if (!partitions) throw TryAgain(partitions.error().message);
  if (!*partitions) throw BadRecord(fmt::format("there is no topic {}; create it", name));

  auto& output = topics_[owned] = std::make_unique<TopicOutput>(*this, owned);
  output->grow_to(**partitions);
  return *output;
}

void Outputs::follow(const Layout& layout) {
  for (const auto& [name, output] : topics_) {
    const auto found = layout.topics.find(name);
    if (found != layout.topics.end()) output->grow_to(found->second);
  }
}

Destination Outputs::destination(const TopicPartition& place) {
  const auto [entry, fresh] = destinations_.emplace(place, Destination{places_.size()});
  if (fresh) {
    places_.push_back(place);
    drained_.emplace_back(services_.topology.stages().size());
  }
  return entry->second;
}

std::map<std::string, Totals> Outputs::take_counts() {
  std::map<std::string, Totals> counts;
  for (std::size_t to = 0; to < drained_.size(); ++to) {
    for (std::size_t stage = 0; stage < drained_[to].size(); ++stage) {
      if (const std::int64_t records = std::exchange(drained_[to][stage], 0); records != 0) {
        counts[services_.topology.stages()[stage].name][places_[to].topic] += records;
      }
    }
  }
  return counts;
}

std::int32_t Outputs::append(NullableBytes bytes) {
  if (!bytes) return -1;
  bytes_.append(*bytes);
  return static_cast<std::int32_t>(bytes->size());
}

void Outputs::add(Destination to, const RawRecord& record) {
  records_.push_back(
      {to, record.time, {append(record.key), append(record.value)}, record.headers.size(), stage_});
  for (const Header& header : record.headers) {
    headers_.push_back({append(header.name), append(header.value)});
  }
}

bool Outputs::is_full() const {
  constexpr std::size_t kBytesPerSend = std::size_t{256} << 10U;  // So it is still in the cache.
  return records_.size() >= services_.settings.records_per_send || bytes_.size() >= kBytesPerSend;
}

void Outputs::roll_back(const Mark& mark) {
  records_.resize(mark.records);
  headers_.resize(mark.headers);
  bytes_.resize(mark.bytes);
}

log::Outcome<> Outputs::drain(
    detail::FunctionRef<log::Outcome<>(Destination, const RawRecord&)> send) {
  const char* next_byte = bytes_.data();
  const auto take = [&](std::int32_t size) -> NullableBytes {
    if (size < 0) return std::nullopt;
    return Bytes(std::exchange(next_byte, next_byte + size), static_cast<std::size_t>(size));
  };

  auto next_header = headers_.begin();
  std::vector<Header> headers;
  for (const Waiting& waiting : records_) {
    RawRecord record{take(waiting.key_and_value.first), take(waiting.key_and_value.second),
                     waiting.time};
    headers.clear();
    for (; headers.size() < waiting.headers; ++next_header) {
      headers.push_back({take(next_header->first).value_or(""), take(next_header->second)});
    }
    record.headers = headers;
    if (log::Outcome<> sent = send(waiting.to, record); !sent) {
      roll_back({});
      return sent;
    }
    ++drained_[waiting.to.index][waiting.stage];
  }
  roll_back({});
  ++drains_;
  return {};
}

}  // namespace weir::engine
