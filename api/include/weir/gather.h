// A new row, together with the rows that its transaction attached to it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <weir/codec.h>
#include <weir/row.h>
#include <weir/stream.h>
#include <weir/transaction.h>

namespace weir {

/// Rows as the database had them at one commit. A value type.
struct Family {
  Row parent{};
  /// In the order in which the transaction first wrote them.
  std::vector<Row> children{};

  friend bool operator==(const Family&, const Family&) = default;
};

/// As JSON: {"parent":{…},"children":[…]}.
template <>
struct Codec<Family> {
  static Bytes encode(const Family& family, std::string& buffer) {
    Row().set("parent", family.parent).set("children", family.children).append_json(buffer);
    return buffer;
  }
  static Family decode(Bytes bytes) {
    const Row row = Row::from_json(bytes);
    return {row.get<Row>("parent"), row.get<std::vector<Row>>("children")};
  }
};

struct GatherOptions {
  /// Two tables, named as in Change::table.
  std::string parent{};
  std::string child{};
  /// The child's columns that name its parent.
  std::vector<std::string> foreign_key{};
  /// The parent's columns that they refer to, in the same order. If empty, its key.
  std::vector<std::string> references{};

  /// A family is held in memory, so a parent with more children than this is a bad record.
  std::size_t max_children = 10'000;
  std::size_t max_children_bytes = std::size_t{16} << 20U;
};

/// For each row that a transaction inserts into the parent table and leaves there, that row and the
/// children that the transaction leaves attached to it, all as they were at the commit. Families
/// are keyed by the parent's key, and come in the order in which their parents were inserted.
/// Snapshots, and updates of an older row's key, insert nothing.
///
/// `name` names the store in which a transaction of several chunks is gathered. A failure
/// downstream makes a bad record of the one family, not of its transaction.
Stream<Row, Family> gather_children(const Stream<std::string, TransactionChunk>& transactions,
                                    std::string_view name, GatherOptions options,
                                    Where at = Where::current());

}  // namespace weir
