#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <weir/graph.h>

#include "engine/deploy/layout.h"
#include "engine/log/log.h"
#include "engine/settings.h"

namespace weir::engine {

/// The layout as last seen on the broker. Any thread may read or refresh it.
class Catalog {
 public:
  Catalog(const Topology& topology, const Settings& settings, Layout first);

  /// The pointer changes only when the layout does.
  std::shared_ptr<const Layout> layout() const;

  /// kPermanent if the topics no longer fit the topology.
  log::Outcome<> refresh(log::Admin& admin);

  /// The partitions of an output topic, which is looked for on the broker if it is not yet known.
  log::Outcome<std::optional<std::int32_t>> find_output(const std::string& topic,
                                                        log::Admin& admin);

 private:
  const Topology& topology_;
  const Settings& settings_;

  std::mutex refreshing_;  // Keeps an older answer from replacing a newer one.
  mutable std::mutex mutex_;
  std::shared_ptr<const Layout> layout_;
};

}  // namespace weir::engine
