// The manifest topic: what has been deployed, and which inputs have ever been committed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <weir/types.h>

#include "engine/deploy/stored_type.h"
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
    std::string kind{};
    StoredType key{};
    StoredType value{};
    std::string shape{};

    friend bool operator==(const Store&, const Store&) = default;
  };

  std::vector<Stage> stages{};
  std::map<std::string, Store> stores{};
  std::map<std::string, std::int32_t> repartitions{};
  /// Stores that have been removed, and whose changelogs are still there.
  std::map<std::string, Store> retired{};

  /// The same on every instance that runs this topology, whenever it started.
  std::uint64_t fingerprint() const;

  friend bool operator==(const Manifest&, const Manifest&) = default;
};

struct Deployed {
  Manifest manifest;  ///< Empty before the first deployment.
  std::set<TopicPartition> started;
  bool resetting = false;  ///< A reset has begun and not finished.
  /// For the next new stores: the first that was proposed after the manifest was written.
  std::optional<std::uint64_t> next_incarnation{};
};

/// These block until the broker has answered.
log::Outcome<Deployed> read_deployed(log::Log& log, log::Admin& admin, const Names& names);
log::Outcome<> write_manifest(log::Log& log, const Names& names, const Manifest& manifest);
log::Outcome<> propose_incarnation(log::Log& log, const Names& names, std::uint64_t incarnation);
log::Outcome<> write_started(log::Log& log, const Names& names,
                             const std::set<TopicPartition>& inputs);
log::Outcome<> write_reset_begun(log::Log& log, const Names& names);
/// If the state was `cleared`, what was `deployed` is forgotten.
log::Outcome<> write_reset_ended(log::Log& log, const Names& names, const Deployed& deployed,
                                 bool cleared);

}  // namespace weir::engine
