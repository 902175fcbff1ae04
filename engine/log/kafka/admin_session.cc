#include "engine/log/kafka/admin_session.h"

#include <algorithm>
#include <set>

#include "engine/log/failures.h"

namespace weir::log::kafka {
namespace {

using OptionsPtr = Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy>;
using ResourcePtr = Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy>;

/// librdkafka returns an array, and gives its length through the last argument.
template <class Getter, class Holder>
auto span_from(Getter getter, const Holder* holder) {
  std::size_t count = 0;
  auto* first = getter(holder, &count);
  return std::span{first, count};
}

std::string_view text_or_empty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace

Outcome<> AdminSession::start_call(const Deadline& deadline) {
  deadline_ = deadline;
  if (auto alive = client_.alive(); !alive) return alive;
  rd_kafka_poll(client_.get(), 0);
  return {};
}

/// Has `send` start one request, given its options and the queue for its result, and waits for
/// that.
template <class Send>
Outcome<EventPtr> AdminSession::request(std::string_view doing, Send send) {
  const OptionsPtr options{rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_ANY)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), deadline_.timeout(), nullptr, 0);
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), deadline_.timeout(), nullptr, 0);
  const QueuePtr results{rd_kafka_queue_new(client_.get())};
  send(options.get(), results.get());

  EventPtr result{rd_kafka_queue_poll(results.get(), deadline_.timeout())};
  if (!result) return client_.failure(Fault::kRetriable, doing, RD_KAFKA_RESP_ERR__TIMED_OUT);
  if (const Code code = rd_kafka_event_error(result.get()); code != kNoError) {
    return client_.failure(Fault::kRetriable, doing, code,
                           rd_kafka_event_error_string(result.get()));
  }
  return result;
}

Outcome<std::vector<TopicInfo>> AdminSession::topics() {
  const auto metadata = client_.metadata(nullptr, deadline_);
  if (!metadata) return metadata.error();
  partitions_.clear();
  for (const auto& topic :
       std::span{(*metadata)->topics, static_cast<std::size_t>((*metadata)->topic_cnt)}) {
    if (topic.partition_cnt > 0) partitions_.emplace(topic.topic, topic.partition_cnt);
  }
  std::vector<TopicInfo> all;
  all.reserve(partitions_.size());
  for (const auto& [name, partitions] : partitions_) all.push_back({name, partitions});
  return all;
}

Outcome<bool> AdminSession::knows(const TopicPartition& place) {
  const auto listed = [&] {
    const auto found = partitions_.find(place.topic);
    return found != partitions_.end() && place.partition.value < found->second;
  };
  if (listed()) return true;
  if (const auto fresh = topics(); !fresh) return fresh.error();
  return listed();
}

/// A request for metadata cannot be aimed at a broker, but one for settings can.
Outcome<AdminSession::Census> AdminSession::census(const std::string& topic) {
  constexpr int kPatienceMs = 2000;  // A broker that has just died is still listed.
  const auto metadata = client_.metadata(nullptr, deadline_);
  if (!metadata) return metadata.error();
  const std::span brokers{(*metadata)->brokers, static_cast<std::size_t>((*metadata)->broker_cnt)};
  const ResourcePtr wanted{rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str())};
  Census census;
  if (!wanted) return census;

  const QueuePtr results{rd_kafka_queue_new(client_.get())};
  for (const rd_kafka_metadata_broker& broker : brokers) {
    const OptionsPtr options{rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_ANY)};
    rd_kafka_AdminOptions_set_request_timeout(options.get(), kPatienceMs, nullptr, 0);
    rd_kafka_AdminOptions_set_broker(options.get(), broker.id, nullptr, 0);
    auto* one = wanted.get();
    rd_kafka_DescribeConfigs(client_.get(), &one, 1, options.get(), results.get());
  }
  for (std::size_t awaited = brokers.size(); awaited > 0; --awaited) {
    const EventPtr result{rd_kafka_queue_poll(results.get(), deadline_.timeout())};
    if (!result || rd_kafka_event_error(result.get()) != kNoError) continue;
    for (const auto* answer : span_from(rd_kafka_DescribeConfigs_result_resources, result.get())) {
      const Code code = rd_kafka_ConfigResource_error(answer);
      if (code == kNoError) ++census.have;
      if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) ++census.lack;
    }
  }
  return census;
}

Outcome<> AdminSession::confirm_absent(const std::string& topic) {
  const auto asked = census(topic);
  if (!asked) return asked.error();
  if (asked->have == 0) return {};
  return Failure{Fault::kRetriable, "the brokers do not yet agree on whether " + topic + " exists"};
}

/// Asked about a partition that is not there, librdkafka would wait for it until the deadline.
Outcome<> AdminSession::require(const TopicPartition& place) {
  const auto known = knows(place);
  if (!known) return known.error();
  if (*known) return {};
  if (!partitions_.contains(place.topic)) {
    if (auto absent = confirm_absent(place.topic); !absent) return absent;
  }
  return no_such_partition(place);
}

Outcome<> AdminSession::create(const TopicSpec& topic) {
  const std::string doing = "create topic " + topic.name;
  partitions_.erase(topic.name);
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted{rd_kafka_NewTopic_new(
      topic.name.c_str(), topic.partitions, client_.options().replication_factor, nullptr, 0)};
  if (!wanted) {
    return client_.failure(Fault::kPermanent, doing, RD_KAFKA_RESP_ERR__INVALID_ARG,
                           "its partitions or replication factor are out of range");
  }
  for (const auto& [name, value] : topic.settings) {
    rd_kafka_NewTopic_set_config(wanted.get(), name.c_str(), value.c_str());
  }
  const auto result = request(doing, [&](auto* options, auto* queue) {
    auto* one = wanted.get();
    rd_kafka_CreateTopics(client_.get(), &one, 1, options, queue);
  });
  if (!result) return result.error();
  for (const auto* created : span_from(rd_kafka_CreateTopics_result_topics, result->get())) {
    const Code code = rd_kafka_topic_result_error(created);
    if (code == kNoError || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) continue;
    // The topic may have been made for a principal that is not allowed to make it.
    if (const auto known = knows({topic.name, {0}}); known && *known) continue;
    return client_.failure(Fault::kRetriable, doing, code,
                           text_or_empty(rd_kafka_topic_result_error_string(created)));
  }
  return {};
}

Outcome<Properties> AdminSession::settings(const std::string& topic) {
  const auto known = knows({topic, {0}});
  if (!known) return known.error();
  if (!*known) {
    if (const auto absent = confirm_absent(topic); !absent) return absent.error();
    return no_such_topic(topic);
  }
  return settings_of(RD_KAFKA_RESOURCE_TOPIC, topic, "read the settings of topic " + topic);
}

Outcome<Properties> AdminSession::broker_settings() {
  const auto metadata = client_.metadata(nullptr, deadline_);
  if (!metadata) return metadata.error();
  if ((*metadata)->broker_cnt == 0) return Failure{Fault::kRetriable, "no broker is listed"};
  const std::string id = std::to_string((*metadata)->brokers->id);
  return settings_of(RD_KAFKA_RESOURCE_BROKER, id, "read the settings of broker " + id);
}

Outcome<Properties> AdminSession::settings_of(rd_kafka_ResourceType_t type, const std::string& name,
                                              const std::string& doing) {
  const ResourcePtr wanted{rd_kafka_ConfigResource_new(type, name.c_str())};
  const auto result = request(doing, [&](auto* options, auto* queue) {
    auto* one = wanted.get();
    rd_kafka_DescribeConfigs(client_.get(), &one, 1, options, queue);
  });
  if (!result) return result.error();
  Properties settings;
  for (const auto* resource : span_from(rd_kafka_DescribeConfigs_result_resources, result->get())) {
    if (const Code code = rd_kafka_ConfigResource_error(resource); code != kNoError) {
      return client_.failure(Fault::kRetriable, doing, code,
                             text_or_empty(rd_kafka_ConfigResource_error_string(resource)));
    }
    for (const auto* entry : span_from(rd_kafka_ConfigResource_configs, resource)) {
      settings.emplace(rd_kafka_ConfigEntry_name(entry),
                       text_or_empty(rd_kafka_ConfigEntry_value(entry)));
    }
  }
  return settings;
}

/// One request to each leader, all at once.
Outcome<std::map<TopicPartition, NextOffset>> AdminSession::list_offsets(
    std::span<const TopicPartition> of, std::int64_t which) {
  PartitionList list;
  for (const TopicPartition& place : std::set(of.begin(), of.end())) list.add(place, which);
  const Code code = rd_kafka_offsets_for_times(client_.get(), list.get(), deadline_.timeout());
  if (code != kNoError) return client_.failure(Fault::kRetriable, "read watermarks", code);
  std::map<TopicPartition, NextOffset> offsets;
  for (const auto& element : list.elements()) {
    const bool none_so_late = which >= 0 && element.offset == RD_KAFKA_OFFSET_END;
    if (element.err == kNoError && none_so_late) continue;
    if (element.err != kNoError || element.offset < 0) {
      return client_.failure(
          Fault::kRetriable, "read the watermarks of " + name_of(place_of(element)),
          element.err == kNoError ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : element.err);
    }
    offsets.emplace(place_of(element), NextOffset{element.offset});
  }
  return offsets;
}

Outcome<std::vector<Watermarks>> AdminSession::watermarks(std::span<const TopicPartition> of) {
  for (const TopicPartition& place : of) {
    if (const auto exists = require(place); !exists) return exists.error();
  }
  const auto starts =
      list_offsets(of, RD_KAFKA_OFFSET_BEGINNING);  // First, so none is past its end.
  if (!starts) return starts.error();
  const auto ends = list_offsets(of, RD_KAFKA_OFFSET_END);
  if (!ends) return ends.error();
  std::vector<Watermarks> marks;
  for (const TopicPartition& place : of) marks.push_back({starts->at(place), ends->at(place)});
  return marks;
}

Outcome<> AdminSession::delete_before(const std::map<TopicPartition, NextOffset>& starts) {
  PartitionList list;
  for (const auto& [place, start] : starts) {
    if (auto exists = require(place); !exists) return exists;
    list.add(place, start.value);
  }
  const Owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> wanted{
      rd_kafka_DeleteRecords_new(list.get())};
  const auto result = request("delete records", [&](auto* options, auto* queue) {
    auto* one = wanted.get();
    rd_kafka_DeleteRecords(client_.get(), &one, 1, options, queue);
  });
  if (!result) return result.error();
  for (const auto& element : elements_of(*rd_kafka_DeleteRecords_result_offsets(result->get()))) {
    if (element.err == kNoError) continue;
    const TopicPartition place = place_of(element);
    if (element.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE) {
      return out_of_range(place, starts.at(place));
    }
    return client_.failure(Fault::kRetriable, "delete records of " + name_of(place), element.err);
  }
  return {};
}

/// Unlike rd_kafka_committed, this request reports an unstable offset instead of waiting for it.
Outcome<AdminSession::Committed> AdminSession::committed(std::span<const TopicPartition> of) {
  const std::string& group = client_.options().group;
  const std::string doing = "read the offsets of group " + group;
  PartitionList list;
  for (const TopicPartition& place : std::set(of.begin(), of.end())) list.add(place);
  const Owned<rd_kafka_ListConsumerGroupOffsets_t, rd_kafka_ListConsumerGroupOffsets_destroy>
      wanted{rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), list.get())};
  const auto result = request(doing, [&](auto* options, auto* queue) {
    const ErrorPtr refused{rd_kafka_AdminOptions_set_require_stable_offsets(options, 1)};
    detail::check(!refused, "stable offsets can be asked for");
    auto* one = wanted.get();
    rd_kafka_ListConsumerGroupOffsets(client_.get(), &one, 1, options, queue);
  });
  if (!result) return result.error();

  Committed found;
  for (const auto* one :
       span_from(rd_kafka_ListConsumerGroupOffsets_result_groups, result->get())) {
    if (const rd_kafka_error_t* error = rd_kafka_group_result_error(one)) {
      return client_.failure(Fault::kRetriable, doing, rd_kafka_error_code(error));
    }
    for (const auto& element : elements_of(*rd_kafka_group_result_partitions(one))) {
      if (element.err == RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT) {
        found.unstable = place_of(element);
      } else if (element.err != kNoError) {
        return client_.failure(Fault::kRetriable, doing + " on " + name_of(place_of(element)),
                               element.err);
      } else if (element.offset >= 0) {
        const Bytes metadata{static_cast<const char*>(element.metadata), element.metadata_size};
        found.offsets.emplace(place_of(element),
                              Checkpoint{{element.offset}, std::string{metadata}});
      }
    }
  }
  return found;
}

Outcome<ClusterFacts> AdminSession::facts() {
  const auto metadata = client_.metadata(nullptr, deadline_);
  if (!metadata) return metadata.error();
  ClusterFacts facts{rd_kafka_version_str(), rd_kafka_version() >= version(2, 6, 1),
                     (*metadata)->broker_cnt};
  for (const auto& topic :
       std::span{(*metadata)->topics, static_cast<std::size_t>((*metadata)->topic_cnt)}) {
    const std::span partitions{topic.partitions, static_cast<std::size_t>(topic.partition_cnt)};
    if (partitions.empty()) continue;
    facts.replicas[topic.topic] =
        std::ranges::min(partitions, {}, &rd_kafka_metadata_partition::replica_cnt).replica_cnt;
  }
  return facts;
}

Outcome<std::size_t> AdminSession::members() {
  const char* group = client_.options().group.c_str();
  const std::string doing = "describe group " + client_.options().group;
  const auto result = request(doing, [&](auto* options, auto* queue) {
    rd_kafka_DescribeConsumerGroups(client_.get(), &group, 1, options, queue);
  });
  if (!result) return result.error();
  std::size_t count = 0;
  for (const auto* one : span_from(rd_kafka_DescribeConsumerGroups_result_groups, result->get())) {
    const rd_kafka_error_t* error = rd_kafka_ConsumerGroupDescription_error(one);
    if (error == nullptr) {
      count += rd_kafka_ConsumerGroupDescription_member_count(one);
    } else if (rd_kafka_error_code(error) != RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) {
      return client_.failure(Fault::kRetriable, doing, rd_kafka_error_code(error));
    }
  }
  return count;
}

Outcome<> AdminSession::set_offsets(const Checkpoints& offsets) {
  const std::string& group = client_.options().group;
  const std::string doing = "set the offsets of group " + group;
  PartitionList list;
  for (const auto& [place, checkpoint] : offsets) list.add(place, checkpoint);
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t, rd_kafka_AlterConsumerGroupOffsets_destroy>
      wanted{rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), list.get())};
  const auto result = request(doing, [&](auto* options, auto* queue) {
    auto* one = wanted.get();
    rd_kafka_AlterConsumerGroupOffsets(client_.get(), &one, 1, options, queue);
  });
  if (!result) return result.error();

  for (const auto* one :
       span_from(rd_kafka_AlterConsumerGroupOffsets_result_groups, result->get())) {
    if (const rd_kafka_error_t* error = rd_kafka_group_result_error(one)) {
      return client_.failure(Fault::kRetriable, doing, rd_kafka_error_code(error));
    }
    for (const auto& element : elements_of(*rd_kafka_group_result_partitions(one))) {
      if (element.err == kNoError) continue;
      return client_.failure(Fault::kRetriable, doing + " on " + name_of(place_of(element)),
                             element.err);
    }
  }
  return {};
}

Outcome<> AdminSession::delete_topic(const std::string& topic) {
  const std::string doing = "delete topic " + topic;
  const Owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> unwanted{
      rd_kafka_DeleteTopic_new(topic.c_str())};
  const auto result = request(doing, [&](auto* options, auto* queue) {
    auto* one = unwanted.get();
    rd_kafka_DeleteTopics(client_.get(), &one, 1, options, queue);
  });
  if (!result) return result.error();
  for (const auto* deleted : span_from(rd_kafka_DeleteTopics_result_topics, result->get())) {
    const Code code = rd_kafka_topic_result_error(deleted);
    if (code == kNoError || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
    return client_.failure(Fault::kRetriable, doing, code,
                           text_or_empty(rd_kafka_topic_result_error_string(deleted)));
  }
  return {};
}

}  // namespace weir::log::kafka
