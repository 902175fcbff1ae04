#include "api/testing/offset_audit.h"

#include <fmt/core.h>

#include "engine/logger.h"

namespace weir::harness {

void OffsetAudit::on_read(const std::string& reader, const TopicPartition& input, NextOffset from) {
  const auto committed = committed_.find(input);
  NextOffset& base = bases_[reader].try_emplace(input, from).first->second;
  // An operator that holds its input may go back to a place past the committed one.
  const bool rereads = committed != committed_.end() && base == committed->second && from > base;
  if (!rereads) base = from;
}

bool OffsetAudit::on_commit(const std::string& reader, const log::Checkpoints& offsets) {
  bool further = false;
  for (const auto& [input, checkpoint] : offsets) {
    NextOffset& base = bases_[reader][input];
    NextOffset& committed = committed_.try_emplace(input, base).first->second;
    if (base != committed && verdict_) {
      verdict_ = Error{fmt::format(
          "{}: {} committed work on {} that began at offset {}, but the last commit ended at {}",
          base < committed ? "records were processed twice" : "records vanished", reader,
          engine::describe(input), base.value, committed.value)};
    }
    further |= checkpoint.next > committed;
    base = committed = checkpoint.next;
  }
  return further;
}

}  // namespace weir::harness
