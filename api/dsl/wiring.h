// The rules that a graph has to keep.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/graph.h>

namespace weir::dsl {

/// A mistake as a compiler would print it.
std::string located(Where at, std::string_view mistake);

/// How many windows have been put around the key of an edge's records since they were last sent to
/// a partition. Windows stay in the task of the key inside, so unless this is zero, the hash of the
/// whole key does not say where a record is.
int windows_in_key(std::span<const Node> nodes, Edge edge);

std::vector<std::string> find_mistakes(std::span<const Node> nodes,
                                       std::span<const Topology::Stage> stages);

}  // namespace weir::dsl
