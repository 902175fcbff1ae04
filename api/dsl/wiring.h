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

std::vector<std::string> find_mistakes(std::span<const Node> nodes,
                                       std::span<const Topology::Stage> stages);

}  // namespace weir::dsl
