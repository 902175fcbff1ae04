#include "tests/unit/cdc/assembled.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <gtest/gtest.h>

namespace weir::test {
namespace {

constexpr Topic<std::string, TransactionChunk> kChunks{"chunks"};

Topology topology_of(const Assembly& assembly) {
  Builder builder;
  Debezium(builder, assembly.source).transactions("txns", assembly.options).to(kChunks);
  Result<Topology> topology = builder.build();
  if (!topology) throw std::runtime_error(topology.error().message);
  return *std::move(topology);
}

/// A topology of the same shape, whose operators are those that `current` has when they are built.
Result<Topology> following(const Topology& current) {
  Graph graph;
  for (std::size_t index = 0; index < current.nodes().size(); ++index) {
    Node node = current.nodes()[index];
    if (auto* step = std::get_if<OperatorSpec>(&node.spec)) {
      step->make = [&current, index](Context& context) {
        return std::get<OperatorSpec>(current.nodes()[index].spec).make(context);
      };
    }
    std::visit([&](const auto& spec) { graph.add(spec, node.where); }, node.spec);
  }
  return graph.build();
}

void join(TransactionChunk& whole, const TransactionChunk& chunk) {
  EXPECT_EQ(chunk.preceding, std::ssize(whole.changes)) << chunk.id;
  EXPECT_EQ(chunk.first, whole.changes.empty()) << chunk.id;
  whole.changes.insert(whole.changes.end(), chunk.changes.begin(), chunk.changes.end());
  whole.last = chunk.last;
}

}  // namespace

Assembled::Assembled(const Assembly& assembly)
    : options_(assembly.options),
      topology_(topology_of(assembly)),
      driver_(following(topology_), assembly.driver) {
  driver_.create_topic(kChunks.name, 1);
}

void Assembled::restart_as(const Assembly& assembly) {
  driver_.crash_and_restart();
  options_ = assembly.options;
  topology_ = topology_of(assembly);
}

std::vector<TransactionChunk> Assembled::transactions() {
  const bool ordered = options_.order == CommitOrder::kStrict;
  std::vector<TransactionChunk> wholes;
  for (const auto& record : driver_.read(kChunks)) {
    const TransactionChunk chunk = record.value.value_or(TransactionChunk());
    ++chunks_;
    EXPECT_EQ(record.key, chunk.id);
    EXPECT_TRUE(!chunk.changes.empty() && chunk.changes.size() <= options_.chunk_rows) << chunk.id;

    auto whole = std::ranges::find_if(unfinished_, [&](const TransactionChunk& begun) {
      return begun.id == chunk.id && begun.commit == chunk.commit &&
             begun.snapshot == chunk.snapshot;
    });
    if (whole == unfinished_.end()) {
      EXPECT_TRUE(!ordered || unfinished_.empty()) << chunk.id << " interrupts another";
      EXPECT_TRUE(!ordered || chunk.commit > last_commit_) << chunk.id;
      last_commit_ = chunk.commit;
      whole = unfinished_.insert(whole, chunk);
      whole->changes.clear();
    }
    join(*whole, chunk);
    if (!chunk.last) continue;
    wholes.push_back(std::move(*whole));
    unfinished_.erase(whole);
  }
  EXPECT_TRUE(unfinished_.empty() || driver_.progress().error) << "a transaction has no last chunk";
  return wholes;
}

std::vector<std::string> Assembled::ids() {
  std::vector<std::string> ids;
  for (const TransactionChunk& whole : transactions()) {
    ids.push_back(whole.is_snapshot() ? "snapshot" : whole.id);
  }
  return ids;
}

std::string Assembled::status() const {
  std::string text;
  for (const TaskProgress& task : driver_.progress().tasks) {
    for (const std::string& note : task.notes) text += note + "\n";
  }
  return text;
}

std::string error_of(const Status& status) { return status ? "" : status.error().message; }

}  // namespace weir::test
