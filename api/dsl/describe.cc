#include <string>
#include <vector>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <weir/describe.h>

namespace weir {
namespace {

std::string joined(const std::vector<std::string>& names) { return absl::StrJoin(names, ", "); }

std::string label_of(const Node& node) {
  if (const auto* step = std::get_if<OperatorSpec>(&node.spec)) return step->label;
  if (const auto* repartition = std::get_if<RepartitionSpec>(&node.spec)) {
    return "repartition " + repartition->name;
  }
  const auto& source = std::get<SourceSpec>(node.spec);
  std::vector<std::string> topics = source.topics;
  if (source.also_reads) topics.emplace_back("matching topics");
  return "read " + joined(topics);
}

std::vector<std::string> stores_of(const OperatorSpec& step) {
  std::vector<std::string> names;
  names.reserve(step.stores.size());
  for (const StoreSpec& store : step.stores) names.push_back(store.name);
  return names;
}

std::string name_of_edge(const Edge& edge) {
  if (edge.port == Port{}) return std::to_string(edge.node);
  return fmt::format("{}.{}", edge.node, edge.port.index);
}

std::string line_for(std::size_t index, const Node& node) {
  std::string line = fmt::format("  {}: {}", index, label_of(node));
  const auto list = [&](const char* what, const std::vector<std::string>& names) {
    if (!names.empty()) line += fmt::format("; {} {}", what, joined(names));
  };
  std::vector<std::string> inputs;
  for (const Edge& input : node.inputs()) inputs.push_back(name_of_edge(input));
  list("from", inputs);
  if (const auto* step = std::get_if<OperatorSpec>(&node.spec)) {
    list("keeps", stores_of(*step));
    list("uses", step->shared_stores);
    list("looks up", step->global_topics);
  }
  const std::string_view path = node.where.file;
  return line + fmt::format(" ({}:{})\n", path.substr(path.rfind('/') + 1), node.where.line);
}

std::string dot_string(const std::string& text) {
  return '"' + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}) + '"';
}

std::string dot_node(const std::string& id, const std::string& label, std::string_view shape) {
  return fmt::format("  {} [label={}, shape={}];\n", dot_string(id), dot_string(label), shape);
}

std::string dot_edge(const std::string& from, const std::string& to, std::string_view style = "") {
  return fmt::format("  {} -> {} [{}];\n", dot_string(from), dot_string(to), style);
}

/// The edges into a node, and to the stores and topics that it uses.
std::string dot_edges(std::size_t index, const Node& node) {
  const std::string id = std::to_string(index);
  std::string dot;
  for (const Edge& input : node.inputs()) dot += dot_edge(std::to_string(input.node), id);
  const auto* step = std::get_if<OperatorSpec>(&node.spec);
  if (step == nullptr) return dot;

  for (const auto& stores : {stores_of(*step), step->shared_stores}) {
    for (const std::string& store : stores) {
      dot += dot_edge(id, "store " + store, "style=dashed, arrowhead=none");
    }
  }
  for (const std::string& topic : step->global_topics) {
    dot += dot_node("global " + topic, topic, "cylinder") +
           dot_edge("global " + topic, id, "style=dashed");
  }
  for (const std::string& topic : step->sinks) {
    dot += dot_node("topic " + topic, topic, "box") + dot_edge(id, "topic " + topic);
  }
  return dot;
}

}  // namespace

std::string describe(const Topology& topology) {
  std::string text;
  for (const Topology::Stage& stage : topology.stages()) {
    text += fmt::format("stage {}: one task{}\n", stage.name,
                        stage.gathers ? "" : " for each partition");
    for (const std::size_t node : stage.nodes) text += line_for(node, topology.nodes()[node]);
  }
  return text;
}

std::string to_graphviz(const Topology& topology) {
  std::string dot = "digraph topology {\n";
  for (const Topology::Stage& stage : topology.stages()) {
    dot += fmt::format("subgraph {} {{\n  label={};\n", dot_string("cluster " + stage.name),
                       dot_string(stage.name));
    for (const std::size_t index : stage.nodes) {
      const Node& node = topology.nodes()[index];
      const bool is_step = std::holds_alternative<OperatorSpec>(node.spec);
      dot += dot_node(std::to_string(index), label_of(node), is_step ? "ellipse" : "box");
    }
    for (const std::string& store : stage.stores)
      dot += dot_node("store " + store, store, "cylinder");
    dot += "}\n";
  }
  for (std::size_t index = 0; index < topology.nodes().size(); ++index) {
    dot += dot_edges(index, topology.nodes()[index]);
  }
  return dot + "}\n";
}

}  // namespace weir
