#include "engine/log/kafka/errors.h"

namespace weir::log::kafka {

std::optional<std::string_view> remedy_for(Code code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return "grant this principal access to the topic";
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      return "grant this principal READ on the application's group";
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return "grant this principal WRITE on the application's transactional ids";
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return "grant this principal that operation on the cluster";
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
      return "create the topic with enough partitions, or correct its name";
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
      return "use a name of 1 to 249 letters, digits, dots, underscores and hyphens";
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
      return "correct the topic's settings";
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
      return "ask for no more replicas than there are brokers";
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return "raise the topic's max.message.bytes and the property message.max.bytes, or lower "
             "the property batch.size";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      return "give each record a key if the topic is compacted, or else see the broker's log";
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
      return "correct the record's time, or raise the topic's message.timestamp.before.max.ms or "
             "message.timestamp.after.max.ms";
    case RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_COMMIT_OFFSET_SIZE:
      return "raise the broker's offset.metadata.max.bytes and message.max.bytes";
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
      return "choose a session timeout between the broker's group.min.session.timeout.ms and "
             "group.max.session.timeout.ms";
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return "choose a transaction timeout within the broker's transaction.max.timeout.ms";
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
      return "another program uses this group, so give the application another name";
    case RD_KAFKA_RESP_ERR_GROUP_MAX_SIZE_REACHED:
      return "run fewer instances, or raise the broker's group.max.size";
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
      return "the batch is corrupt, so check the broker's disk and log";
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
      return "use Kafka 2.5 or later, and a librdkafka built with the topic's compression";
    default:
      return std::nullopt;
  }
}

std::string_view remedy_for_silence(std::string_view reason) {
  const auto says = [&](std::string_view words) {
    return reason.find(words) != std::string_view::npos;
  };
  if (says("OAuth token")) return "check the function in Config::oauth";
  if (says("resolve")) return "correct the host name, here or in the broker's advertised.listeners";
  if (says("Connection refused")) {
    return "start Kafka there, or correct the address, here or in the broker's "
           "advertised.listeners";
  }
  if (says("SCRAM") && rd_kafka_version() < version(2, 6, 1)) {
    return "check sasl.username and sasl.password; SCRAM on Kafka 4 needs librdkafka 2.6.1";
  }
  if (says("authentication error") || says("mechanism handshake")) {
    return "check the properties security.protocol, sasl.mechanism, sasl.username and "
           "sasl.password";
  }
  if (says("certificate")) return "point the property ssl.ca.location at the broker's CA";
  if (says("SSL") || says("SASL") || says("Disconnected")) {
    return "set the property security.protocol to what that listener speaks: plaintext, ssl, "
           "sasl_plaintext or sasl_ssl";
  }
  return "check that Kafka is running there, and that nothing blocks the way to it";
}

}  // namespace weir::log::kafka
