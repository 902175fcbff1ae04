#include "operators/cdc/decode/avro_schema.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"
#include "operators/cdc/rows/json_reader.h"

namespace weir::cdc {
namespace {

using Kind = AvroSchema::Kind;
using Node = AvroSchema::Node;

struct Basic {
  std::string_view name;
  Kind kind;
  CellType type;
};

constexpr auto kBasics = std::to_array<Basic>({
    {"null", Kind::kNull, CellType::kUnknown},
    {"boolean", Kind::kBoolean, CellType::kBool},
    {"int", Kind::kLong, CellType::kInteger},
    {"long", Kind::kLong, CellType::kInteger},
    {"float", Kind::kFloat, CellType::kFloat},
    {"double", Kind::kDouble, CellType::kDouble},
    {"bytes", Kind::kBytes, CellType::kBytes},
    {"string", Kind::kString, CellType::kText},
    {"fixed", Kind::kFixed, CellType::kBytes},
    {"enum", Kind::kEnum, CellType::kText},
    {"array", Kind::kArray, CellType::kArray},
    {"map", Kind::kMap, CellType::kStruct},
    {"record", Kind::kRecord, CellType::kStruct},
});

struct Logical {
  std::string_view name;
  CellType on;
  CellType type;
  TimeUnit unit = TimeUnit::kUnstated;
};

constexpr auto kLogicals = std::to_array<Logical>({
    {"decimal", CellType::kBytes, CellType::kDecimal},
    {"uuid", CellType::kText, CellType::kUuid},
    {"date", CellType::kInteger, CellType::kDate},
    {"time-millis", CellType::kInteger, CellType::kTime, TimeUnit::kMillis},
    {"time-micros", CellType::kInteger, CellType::kTime, TimeUnit::kMicros},
    {"time-interval-micros", CellType::kInteger, CellType::kTime, TimeUnit::kMicros},  // Datastream
    {"timestamp-millis", CellType::kInteger, CellType::kInstant, TimeUnit::kMillis},
    {"timestamp-micros", CellType::kInteger, CellType::kInstant, TimeUnit::kMicros},
    {"timestamp-nanos", CellType::kInteger, CellType::kInstant, TimeUnit::kNanos},
    {"local-timestamp-millis", CellType::kInteger, CellType::kDateTime, TimeUnit::kMillis},
    {"local-timestamp-micros", CellType::kInteger, CellType::kDateTime, TimeUnit::kMicros},
    {"local-timestamp-nanos", CellType::kInteger, CellType::kDateTime, TimeUnit::kNanos},
});

// Connect's own name for the type wins, so that a column is the same in Avro as in JSON.
void read_meaning(Shape& shape, Cells attributes) {
  const CellType underlying = shape.type;
  apply_logical_type(shape, text_or_empty(attributes["connect.name"]),
                     attributes["connect.parameters"]);
  const auto* logical =
      std::ranges::find(kLogicals, text_or_empty(attributes["logicalType"]), &Logical::name);
  if (logical == kLogicals.end() || logical->on != underlying) return;
  if (shape.type == underlying) {
    shape.type = logical->type;
    shape.unit = logical->unit;
  }
  if (logical->type == CellType::kDecimal && !shape.scale) {
    shape.scale = attributes["scale"].as<std::optional<std::int32_t>>().value_or(0);
  }
}

class SchemaParser {
 public:
  explicit SchemaParser(std::vector<Node>& nodes) : nodes_(nodes) {}

  std::size_t parse(const Cell& schema, const std::string& space) {
    if (holds(schema, CellType::kArray)) {
      Node node{.kind = Kind::kUnion};
      for (const Cell& branch : schema.cells()) node.parts.push_back(parse(branch, space));
      return add(std::move(node));
    }
    const bool is_object = holds(schema, CellType::kStruct);
    const Cells attributes = members_of(is_object ? schema : Cell());
    const Cell type = is_object ? attributes["type"] : schema;
    if (is_object && type.has_value() && type.type() != CellType::kText) return parse(type, space);
    const auto* basic = std::ranges::find(kBasics, text_of(type), &Basic::name);
    if (basic == kBasics.end()) return find(std::string(text_of(type)), space);

    const std::size_t index = add({.kind = basic->kind});
    Node node{.kind = basic->kind, .meaning = {.type = basic->type}};
    parse_parts(node, attributes, is_named(node.kind) ? define(attributes, space, index) : space);
    read_meaning(node.meaning, attributes);
    nodes_[index] = std::move(node);
    return index;
  }

 private:
  static bool is_named(Kind kind) {
    return kind == Kind::kFixed || kind == Kind::kEnum || kind == Kind::kRecord;
  }

  static std::string qualified(const std::string& name, const std::string& space) {
    return space.empty() || name.find('.') != std::string::npos ? name : space + '.' + name;
  }

  void parse_parts(Node& node, Cells attributes, const std::string& space) {
    if (node.kind == Kind::kFixed)
      node.size = static_cast<std::size_t>(count_of(attributes["size"]));
    if (node.kind == Kind::kArray) node.parts = {parse(attributes["items"], space)};
    if (node.kind == Kind::kMap) node.parts = {parse(attributes["values"], space)};
    if (node.kind == Kind::kEnum) {
      for (const Cell& symbol : elements_of(attributes["symbols"])) {
        node.names.emplace_back(text_of(symbol));
      }
    }
    if (node.kind == Kind::kRecord) {
      for (const Cell& field : elements_of(attributes["fields"])) {
        node.names.emplace_back(text_of(members_of(field)["name"]));
        node.parts.push_back(parse(members_of(field)["type"], space));
      }
    }
  }

  std::size_t add(Node node) {
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  // Returns the namespace of what the definition contains.
  std::string define(Cells attributes, const std::string& enclosing, std::size_t index) {
    const Cell space = attributes["namespace"];
    const std::string name = qualified(std::string(text_of(attributes["name"])),
                                       space.has_value() ? std::string(text_of(space)) : enclosing);
    named_[name] = index;
    const std::size_t dot = name.rfind('.');
    return dot == std::string::npos ? "" : name.substr(0, dot);
  }

  std::size_t find(const std::string& name, const std::string& space) const {
    auto found = named_.find(qualified(name, space));
    if (found == named_.end()) found = named_.find(name);
    if (found != named_.end()) return found->second;
    throw BadRecord(fmt::format("the type \"{:.200}\" is not defined", name));
  }

  std::vector<Node>& nodes_;
  std::map<std::string, std::size_t> named_;
};

// Spells out a schema whose nodes are shared, or contain themselves, as a tree.
class Unfolder {
 public:
  explicit Unfolder(const std::vector<Node>& nodes) : nodes_(nodes) {}

  Shape unfold(std::size_t index) {
    constexpr std::size_t kMaxBytes = std::size_t{16} << 20U;
    if (bytes_ > kMaxBytes || path_.size() > std::size_t{2} * Row::kMaxDepth) {
      throw BadRecord("it is too large or too deep once its names are spelled out");
    }
    // Inside a type that contains itself, and in a union of several types, values stay as they are.
    if (std::ranges::find(path_, index) != path_.end()) return {};
    const Node& node = nodes_[index];
    Shape shape = node.meaning;
    shape.is_map = node.kind == Kind::kMap;
    path_.push_back(index);
    for (std::size_t part = 0; part < node.parts.size(); ++part) {
      bytes_ += sizeof(Shape) + (node.kind == Kind::kRecord ? node.names[part].size() : 0);
      if (node.kind == Kind::kUnion && nodes_[node.parts[part]].kind == Kind::kNull) continue;
      shape.members.push_back(unfold(node.parts[part]));
      if (node.kind == Kind::kRecord) shape.members.back().name = node.names[part];
    }
    path_.pop_back();
    if (node.kind == Kind::kRecord) shape.sort_members();
    if (node.kind != Kind::kUnion) return shape;
    return shape.members.size() == 1 ? std::move(shape.members.front()) : Shape();
  }

 private:
  const std::vector<Node>& nodes_;
  std::vector<std::size_t> path_;
  std::size_t bytes_ = 0;
};

class DatumReader {
 public:
  DatumReader(const std::vector<Node>& nodes, Bytes body, CellWriter& out)
      : nodes_(nodes), in_(body, "Avro datum"), out_(out) {}

  /// Returns what follows the datum.
  Bytes read_one(std::size_t root) {
    read(nodes_[root], {}, 1);
    return in_.rest();
  }

 private:
  void read(const Node& node, std::string_view name, int depth) {
    switch (node.kind) {
      case Kind::kNull:
        return out_.put_null(name);
      case Kind::kBoolean:
        return out_.put_bool(name, in_.byte() != 0);
      case Kind::kLong:
        return out_.put_integer(name, integer());
      case Kind::kFloat:
        return put_reversed(name, CellType::kFloat, sizeof(float));
      case Kind::kDouble:
        return put_reversed(name, CellType::kDouble, sizeof(double));
      case Kind::kBytes:
        return out_.put(name, CellType::kBytes, sized());
      case Kind::kString:
        return out_.put(name, CellType::kText, text());
      case Kind::kFixed:
        return out_.put(name, CellType::kBytes, in_.take(node.size));
      case Kind::kEnum:
        return out_.put(name, CellType::kText, node.names[choice(node.names.size())]);
      case Kind::kUnion:
        return read(nodes_[node.parts[choice(node.parts.size())]], name, depth);
      default:
        return read_nested(node, name, depth);
    }
  }

  void read_nested(const Node& node, std::string_view name, int depth) {
    if (depth > Row::kMaxDepth) {
      throw BadRecord(fmt::format("nested more than {} levels deep", Row::kMaxDepth));
    }
    const std::size_t opened =
        out_.open(name, node.kind == Kind::kArray ? CellType::kArray : CellType::kStruct);
    if (node.kind == Kind::kRecord) {
      for (std::size_t field = 0; field < node.parts.size(); ++field) {
        read(nodes_[node.parts[field]], node.names[field], depth + 1);
      }
    } else {
      while (std::uint64_t count = block()) {
        for (; count > 0; --count) {
          read(nodes_[node.parts[0]], node.kind == Kind::kMap ? text() : Bytes(), depth + 1);
        }
      }
    }
    out_.close(opened);
  }

  std::int64_t integer() {
    const std::uint64_t zigzag = in_.varint();
    return static_cast<std::int64_t>(zigzag >> 1U ^ (0 - (zigzag & 1U)));
  }

  std::size_t choice(std::size_t among) {
    const auto index = static_cast<std::size_t>(integer());
    in_.require(index < among);
    return index;
  }

  // A negative count is followed by the size of the block.
  std::uint64_t block() {
    const std::int64_t count = integer();
    if (count >= 0) return static_cast<std::uint64_t>(count);
    integer();
    return 0 - static_cast<std::uint64_t>(count);
  }

  Bytes sized() { return in_.take(static_cast<std::uint64_t>(integer())); }

  std::string_view text() {
    const Bytes bytes = sized();
    if (!is_utf8(bytes)) throw BadRecord("an Avro string is not UTF-8");
    return bytes;
  }

  // Avro's floats are little-endian, and Weir's big-endian.
  void put_reversed(std::string_view name, CellType type, std::size_t size) {
    const Bytes bytes = in_.take(size);
    out_.put(name, type, std::string(bytes.rbegin(), bytes.rend()));
  }

  const std::vector<Node>& nodes_;
  StoredReader in_;

  CellWriter& out_;
};

}  // namespace

AvroSchema::AvroSchema(std::span<const std::string> texts) {
  try {
    JsonReader reader;
    SchemaParser parser(nodes_);
    for (const std::string& text : texts) root_ = parser.parse(reader.read(text), "");
    shape_ = Unfolder(nodes_).unfold(root_);
  } catch (const BadRecord& error) {
    throw BadRecord(fmt::format("the Avro schema cannot be used: {}", error.what()));
  }
}

Cell AvroSchema::read(Bytes body, std::size_t limit, std::string& cells) const {
  const Cell datum = take(body, limit, cells);
  StoredReader(body, "Avro datum").require(body.empty());
  return datum;
}

Cell AvroSchema::take(Bytes& body, std::size_t limit, std::string& cells) const {
  cells.clear();
  {
    CellWriter out(cells, limit);
    body = DatumReader(nodes_, body, out).read_one(root_);
  }
  return *RowAccess::cells(cells).begin();
}

}  // namespace weir::cdc
