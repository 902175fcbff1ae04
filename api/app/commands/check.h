// What the two halves of `doctor` share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "api/app/commands/doctor.h"

namespace weir::app {

/// Adds the findings of one check to a list.
class Check {
 public:
  Check(std::string name, std::vector<Finding>& findings)
      : name_(std::move(name)), findings_(findings), first_(findings.size()) {}

  void problem(const std::string& what, const std::string& fix) {
    findings_.push_back({Finding::Verdict::kProblem, name_, what, fix});
  }
  void warning(const std::string& what, const std::string& fix) {
    findings_.push_back({Finding::Verdict::kWarning, name_, what, fix});
  }
  void unchecked(const std::string& what, const std::string& fix) {
    findings_.push_back({Finding::Verdict::kUnchecked, name_, what, fix});
  }

  /// An error's remedy follows its first clause.
  void problem(const Error& error) {
    const std::string& text = error.message;
    const std::size_t end = std::min(text.find("; "), text.find(". "));
    problem(text.substr(0, end), end == std::string::npos ? "correct that" : text.substr(end + 2));
  }

  /// Says this if the check has found nothing else.
  void otherwise(const std::string& what) {
    if (findings_.size() == first_) findings_.push_back({Finding::Verdict::kOk, name_, what});
  }

 private:
  std::string name_;
  std::vector<Finding>& findings_;
  std::size_t first_;
};

/// Whether a connector's source reads its markers, and so assembles whole transactions.
inline bool assembles(const SourceSpec& source) {
  return source.connector != nullptr && !source.topics.empty();
}

/// The checks of one source's Debezium connector.
void diagnose_connector(const SourceSpec& source, const Evidence& evidence,
                        std::vector<Finding>& findings);

}  // namespace weir::app
