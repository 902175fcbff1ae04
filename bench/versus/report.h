// The figures of the races, as tables and as JSON.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include <boost/json/object.hpp>

#include "bench/versus/track.h"

namespace weir::bench {

/// A contender's laps of one job.
struct Entry {
  std::string contender;
  std::vector<Lap> laps{};

  /// The median of each figure, and the highest peak of memory.
  Lap typical() const;
};

/// Prints as it goes.
class Report {
 public:
  explicit Report(std::FILE* tables) : tables_(tables) {}

  void heading(const std::string& title);
  /// Prints a row, and returns its figures.
  boost::json::object row(const Entry& entry);

  /// Each prints a verdict, and returns the value.
  double at_least(const std::string& what, double value, double target);
  double at_most(const std::string& what, double value, double target);

 private:
  double judge(const std::string& what, double value, const std::string& target, bool met);

  std::FILE* tables_;
};

}  // namespace weir::bench
