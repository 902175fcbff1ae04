#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weir/graph.h>

#include "api/app/commands/survey.h"
#include "engine/deploy/own_topics.h"
#include "engine/deploy/upgrade.h"
#include "engine/settings.h"
#include "tests/support/assertions.h"

namespace weir::test {

/// Reads "in", moves it through "moved", and has a step that keeps these stores, looks up "rates"
/// and writes to "out".
inline Topology keeping(std::vector<StoreSpec> stores) {
  Graph graph;
  const Edge read = graph.add(SourceSpec{.topics = {"in"}}, {});
  graph.add(OperatorSpec{.label = "step",
                         .inputs = {graph.add(RepartitionSpec{"moved", read}, {})},
                         .make = [](Context&) { return std::unique_ptr<Operator>(); },
                         .stores = std::move(stores),
                         .global_topics = {"rates"},
                         .sinks = {"out"}},
            {});
  return *graph.build();
}

inline app::Survey before_any_start() { return {{{"in", 2}, {"out", 5}, {"rates", 1}}}; }

/// The cluster as a start of this topology leaves it.
inline app::Survey after_start_of(const Topology& topology, const engine::Settings& settings) {
  app::Survey survey = before_any_start();
  const engine::Layout layout = *engine::lay_out(topology, settings.names(), survey.topics);
  survey.deployed.manifest = engine::next_manifest({}, topology, layout, settings.names(), 1);
  for (const engine::OwnTopic& topic : engine::own_topics(topology, settings, layout)) {
    survey.topics.push_back({topic.spec.name, topic.spec.partitions});
    survey.settings[topic.spec.name] = topic.spec.settings;
  }
  return survey;
}

}  // namespace weir::test
