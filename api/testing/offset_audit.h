#pragma once

#include <map>
#include <optional>
#include <string>

#include <weir/result.h>

#include "engine/log/log.h"

namespace weir::harness {

/// Checks that the committed transactions form one history: each takes an input up exactly where
/// the one before left it, whichever processes ran them. It does no I/O.
class OffsetAudit {
 public:
  void on_read(const std::string& reader, const TopicPartition& input, NextOffset from);
  /// Returns whether the commit got further in any input.
  bool on_commit(const std::string& reader, const log::Checkpoints& offsets);
  /// That process has ended.
  void forget(const std::string& reader) { bases_.erase(reader); }

  /// The first violation.
  const Status& verdict() const { return verdict_; }

 private:
  std::map<TopicPartition, NextOffset> committed_;
  /// For each reader and input, where the work that it has not yet committed began.
  std::map<std::string, std::map<TopicPartition, NextOffset>> bases_;
  Status verdict_;
};

}  // namespace weir::harness
