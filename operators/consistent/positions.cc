#include "operators/consistent/positions.h"

#include <vector>

#include "operators/stores/keys.h"

namespace weir::consistent {
namespace {

constexpr Bytes kPositionsTag = "p";

std::string block_key(CommitNumber last) {
  std::string key(kPositionsTag);
  detail::append_sorted(key, last.value);
  return key;
}

}  // namespace

void CommitPositions::note(CommitView commit) {
  constexpr std::size_t kBlockBytes = std::size_t{32} << 10U;
  if (commit.number() == last_) return;
  if (block_.size() >= kBlockBytes) flush();
  last_ = commit.number();
  const Position position = commit.position();
  if (position.empty()) return;
  if (block_.empty()) block_.push_back(kFormatVersion);
  cdc::append_varint(block_, static_cast<std::uint64_t>(last_.value));
  cdc::append_sized(block_, position.bytes());
}

void CommitPositions::flush() {
  // After a rebuild inside a commit, that commit is noted again, and must not replace its block.
  if (!block_.empty() && !store_.get(block_key(last_))) store_.put(block_key(last_), block_);
  block_.clear();
}

// The last block below the floor stays: it tells a reader that a place is too old.
bool CommitPositions::prune(CommitNumber floor) {
  constexpr std::size_t kBlocksPerCall = 256;
  std::vector<std::string> old;
  store_.scan({std::max(pruned_to_, std::string(kPositionsTag)), block_key(floor)},
              [&](Bytes key, Bytes /*block*/) {
                old.emplace_back(key);
                return old.size() < kBlocksPerCall;
              });
  if (old.empty()) return false;
  pruned_to_ = old.back();
  for (std::size_t i = 0; i + 1 < old.size(); ++i) store_.erase(old[i]);
  return old.size() == kBlocksPerCall;
}

std::optional<CommitNumber> CommitPositions::first_past(StoreReader& store,
                                                        const std::function<bool(Bytes)>& is_past) {
  KeyRange blocks = KeyRange::with_prefix(kPositionsTag);
  blocks.descending = true;
  std::optional<CommitNumber> first;
  store.scan(blocks, [&](Bytes /*key*/, Bytes block) {
    std::optional<CommitNumber> run;
    bool all_past = true;
    for (cdc::StoredReader reader = read_versioned(block); !reader.at_end();) {
      const CommitNumber commit{static_cast<std::int64_t>(reader.varint())};
      if (is_past(reader.sized())) {
        run = run.value_or(commit);
      } else {
        run.reset();
        all_past = false;
      }
    }
    if (run) first = run;
    return all_past;
  });
  return first;
}

}  // namespace weir::consistent
