// A topology, for people to read.
#pragma once

#include <string>

#include <weir/graph.h>

namespace weir {

/// Each stage and its steps, with what feeds them, their stores and their place in your program.
std::string describe(const Topology& topology);

/// The same as a drawing, for Graphviz's `dot`.
std::string to_graphviz(const Topology& topology);

}  // namespace weir
