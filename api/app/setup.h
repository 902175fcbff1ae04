// From a user's Config to what the engine needs.
#pragma once

#include <memory>
#include <vector>

#include <weir/config.h>
#include <weir/graph.h>
#include <weir/result.h>

#include "engine/instance.h"
#include "engine/log/kafka.h"
#include "engine/log/log.h"

namespace weir::app {

/// Checks every setting but the brokers, and fills in the log.
Result<Config> complete(Config config);

log::KafkaOptions kafka_options(const Config& config);
Result<std::unique_ptr<log::Log>> open_kafka(const Config& config);

/// The cluster's topics, once a broker has answered. It gives up after `connect_timeout`.
Result<std::vector<TopicInfo>> list_topics(const Config& config);

/// Opens an instance, and tries again for a while if the cluster is busy.
Result<std::unique_ptr<engine::Instance>> open_instance(const Topology& topology,
                                                        const engine::Settings& settings,
                                                        engine::Ports ports);

}  // namespace weir::app
