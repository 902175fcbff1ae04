#include "engine/log/embedded/partition_log.h"

#include <algorithm>

#include "engine/log/failures.h"

namespace weir::log::embedded {

Stored::Stored(Offset offset, const RawRecord& record) {
  bytes_.reserve(size_of(record));  // So that keep() never moves what it has already handed out.
  headers_.reserve(record.headers.size());
  for (const Header& header : record.headers) {
    headers_.push_back({keep(header.name).value_or(Bytes{}), keep(header.value)});
  }
  message_ = {offset, {keep(record.key), keep(record.value), record.time, headers_}};
}

NullableBytes Stored::keep(NullableBytes bytes) {
  if (!bytes) return std::nullopt;
  const std::size_t at = bytes_.size();
  bytes_.append(*bytes);
  return Bytes{bytes_}.substr(at);
}

NextOffset PartitionLog::stable_end() const {
  NextOffset stable = end_;
  for (const auto& [transaction, since] : open_since_) stable = std::min(stable, since);
  return std::max(stable, start_);
}

Offset PartitionLog::append(const RawRecord& record, TransactionSerial within) {
  const Offset offset{end_.value};
  entries_.push_back({offset, within, std::make_shared<const Stored>(offset, record)});
  if (within != TransactionSerial::kNone) open_since_.try_emplace(within, offset.before());
  end_ = offset.after();
  return offset;
}

void PartitionLog::skip_to(Offset next) {
  if (next.before() <= end_) return;
  if (end_ == NextOffset{0}) start_ = next.before();
  end_ = next.before();
}

void PartitionLog::finish(TransactionSerial transaction, bool commit) {
  const auto open = open_since_.find(transaction);
  if (open == open_since_.end()) return;  // The topic was deleted and made again meanwhile.
  if (!commit) {
    const auto aborted = [&](const Entry& entry) { return entry.transaction == transaction; };
    const auto first = entries_.begin() + index_of(open->second);
    entries_.erase(std::remove_if(first, entries_.end(), aborted), entries_.end());
  }
  open_since_.erase(open);
  ++end_.value;
}

NextOffset PartitionLog::read(NextOffset from, std::size_t limit,
                              std::vector<std::shared_ptr<const Stored>>& batch) const {
  const NextOffset stable = stable_end();
  if (from >= stable) return from;
  for (auto entry = entries_.begin() + index_of(from);
       entry != entries_.end() && entry->offset.before() < stable; ++entry) {
    if (limit-- == 0) return entry->offset.before();
    batch.push_back(entry->stored);
  }
  return stable;
}

void PartitionLog::delete_before(NextOffset start) {
  start_ = std::max(start_, start);
  entries_.erase(entries_.begin(), entries_.begin() + index_of(start_));
}

void PartitionLog::compact() {
  const NextOffset stable = stable_end();
  const auto key_of = [&](const Entry& entry) {
    return entry.offset.before() < stable ? entry.stored->message().record.key : std::nullopt;
  };
  std::map<Bytes, Offset> last;
  for (const Entry& entry : entries_) {
    if (const auto key = key_of(entry)) last[*key] = entry.offset;
  }
  std::deque<Entry> kept;  // A copy, because the keys of `last` point into the old entries.
  for (const Entry& entry : entries_) {
    const auto key = key_of(entry);
    if (!key || last[*key] == entry.offset) kept.push_back(entry);
  }
  entries_ = std::move(kept);
}

std::ptrdiff_t PartitionLog::index_of(NextOffset boundary) const {
  const auto is_before = [&](const Entry& entry) { return entry.offset.before() < boundary; };
  return std::partition_point(entries_.begin(), entries_.end(), is_before) - entries_.begin();
}

}  // namespace weir::log::embedded
