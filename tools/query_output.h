// How `weir query` shows answers: as tables for people, or as one JSON object a line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/proto/query.pb.h"

namespace weir::tools {

/// Answers go to standard output. In tables, remarks on them go to standard error.
class QueryOutput {
 public:
  explicit QueryOutput(bool json) : json_(json) {}

  void show(const query::v1::ListStoresResponse& response) const;
  void show(const query::v1::GetCutResponse& response) const;
  void show(const query::v1::GetPlanResponse& response) const;
  void show(const query::v1::WatchResponse& response);

  /// Entries are held back until `flush`, so that their columns line up.
  void add(const query::v1::Entry& entry);
  /// Returns false if standard output is closed.
  bool flush();

  /// Says where consistent stores were read.
  void remark(const google::protobuf::RepeatedPtrField<query::v1::Cut>& cuts) const;

 private:
  void add_removal(const query::v1::Change& change);

  bool json_;
  bool has_headings_ = false;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace weir::tools
