#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include <weir/change.h>
#include <weir/commit.h>

#include "api/proto/query.pb.h"
#include "api/query/call.h"

namespace weir::query {

/// A place in a database's log that a query waits for.
class SourceTarget {
 public:
  /// `wait` has a source.
  static Outcome<SourceTarget> parse(const v1::Wait& wait);

  /// Whether `mark` is at or past it. Fails if that is another kind of database, so never will be.
  Outcome<bool> reached_by(const CommitMark& mark) const;
  /// Whether a commit at this position of the same database came after it.
  bool passed_by(const Position& position) const;

  const std::string& describe() const { return description_; }

 private:
  std::partial_ordering compare(const Position& position) const;

  v1::Wait::SourceCase kind_ = v1::Wait::SOURCE_NOT_SET;
  std::string log_;  ///< Which server's GTIDs, or which binlog. Others' say nothing about it.
  std::uint64_t file_ = 0;
  std::uint64_t number_ = 0;
  std::string description_;
};

}  // namespace weir::query
