// The manifest topic: what has been deployed, and which inputs have ever been committed.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <weir/types.h>

#include "engine/log/log.h"
#include "engine/names.h"

namespace weir::engine {

struct Manifest {
  struct Stage {
    std::string name;
    std::int32_t tasks = 0;
    std::vector<std::string> topics;
    std::vector<std::string> stores;

    friend bool operator==(const Stage&, const Stage&) = default;
  };

  struct Store {
    std::int32_t partitions = 0;
    std::uint64_t incarnation = 0;

    friend bool operator==(const Store&, const Store&) = default;
  };

  std::vector<Stage> stages;
  std::map<std::string, Store> stores;
  std::map<std::string, std::int32_t> repartitions;

  /// The same on every instance that runs this topology on these topics.
  std::uint64_t fingerprint() const;

  friend bool operator==(const Manifest&, const Manifest&) = default;
};

struct Deployed {
  Manifest manifest;  ///< Empty before the first deployment.
  std::set<TopicPartition> started;
};

/// These three block until the broker has answered.
log::Outcome<Deployed> read_deployed(log::Log& log, log::Admin& admin, const Names& names);
log::Outcome<> write_manifest(log::Log& log, const Names& names, const Manifest& manifest);
log::Outcome<> write_started(log::Log& log, const Names& names,
                             const std::set<TopicPartition>& inputs);

}  // namespace weir::engine
