// Counts and exact sums by group, and how two sets of them differ. It does no I/O.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/decimal.h>
#include <weir/row.h>

namespace weir::tools {

struct Question {
  std::string table{};
  std::vector<std::string> by{};
  std::vector<std::string> sums{};
  /// If each entry of the store is a total already: its column that counts the rows.
  std::string count{};
};

/// Values as text, with none for null.
using Texts = std::vector<std::optional<std::string>>;

struct Difference {
  Texts group;
  std::string measure;  ///< "count", or "sum(COLUMN)".
  Decimal source;
  Decimal store;
};

class Tally {
 public:
  explicit Tally(const Question& question) : question_(&question) {}

  /// A row of SQL's answer: the group's values, its count and its sums. These two throw BadRecord.
  void add_answer(const Texts& row);
  void add_entry(const Row& value);

  std::size_t groups() const { return groups_.size(); }
  Decimal rows() const;

  friend std::vector<Difference> differences(const Tally& source, const Tally& store);

 private:
  void add(Texts group, std::span<const Decimal> measures);

  const Question* question_;
  std::map<Texts, std::vector<Decimal>> groups_;  // The count, and then the sums.
};

}  // namespace weir::tools
