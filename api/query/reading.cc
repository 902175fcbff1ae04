#include "api/query/reading.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "api/query/datum.h"
#include "engine/log/partitioner.h"

namespace weir::query {
namespace {

Outcome<wire::Read> read_of_times(const ServedStore& store, const v1::TimeFilter& times) {
  if (times.has_as_of_ms() && store.kind() != StoreKind::kVersioned) {
    return mistake("'{}' is not a versioned store, so it cannot be read as of a time",
                   store.name());
  }
  const bool windowed = store.kind() == StoreKind::kWindow || store.kind() == StoreKind::kSession;
  if ((times.has_from_ms() || times.has_to_ms()) && !windowed) {
    return mistake("'{}' has no windows or sessions, so it takes no span of time", store.name());
  }
  wire::Read read;
  read.set_store(store.name());
  if (times.has_from_ms()) read.set_from_ms(times.from_ms());
  if (times.has_to_ms()) read.set_to_ms(times.to_ms());
  if (times.has_as_of_ms()) read.set_as_of_ms(times.as_of_ms());
  return read;
}

void select(wire::Read& read, KeyRange keys) {
  read.mutable_keys()->set_from(std::move(keys.from));
  if (keys.until) read.mutable_keys()->set_until(*std::move(keys.until));
}

}  // namespace

Outcome<wire::Read> read_of_key(const ServedStore& store, const v1::Datum& key,
                                const v1::TimeFilter& times) {
  const DataType& type = store.spec->key;
  const Outcome<std::string> bytes = key_bytes(key, type, "the key");
  if (!bytes) return bytes.error();
  if (type.width != 0 && bytes->size() != type.width) {
    return mistake("a key of '{}' is a big-endian {}, of {} bytes and not {}", store.name(),
                   type_name(type), type.width, bytes->size());
  }
  Outcome<wire::Read> read = read_of_times(store, times);
  if (read) select_only(*read, *bytes);
  return read;
}

Outcome<wire::Read> read_of_range(const ServedStore& store, const v1::KeyRange& keys,
                                  const v1::TimeFilter& times) {
  if (keys.has_key()) {
    if (!keys.has_prefix() && !keys.has_from_key() && !keys.has_until_key()) {
      return read_of_key(store, keys.key(), times);
    }
    return mistake("give either one key, or a prefix and bounds");
  }
  KeyRange range;
  if (keys.has_prefix()) {
    const Outcome<std::string> prefix = key_bytes(keys.prefix(), store.spec->key, "the prefix");
    if (!prefix) return prefix.error();
    range = KeyRange::with_prefix(*prefix);
  }
  if (keys.has_from_key()) {
    const Outcome<std::string> from = key_bytes(keys.from_key(), store.spec->key, "the first key");
    if (!from) return from.error();
    range.from = std::max(range.from, *from);
  }
  if (keys.has_until_key()) {
    const Outcome<std::string> until = key_bytes(keys.until_key(), store.spec->key, "the end key");
    if (!until) return until.error();
    range.until = std::min(range.until.value_or(*until), *until);
  }
  Outcome<wire::Read> read = read_of_times(store, times);
  if (read) select(*read, std::move(range));
  return read;
}

void select_only(wire::Read& read, const std::string& key) { select(read, KeyRange::only(key)); }

void read_at(wire::Read& read, const ServedStore& store, const Vantage& vantage) {
  if (const auto commit = vantage.commit_for(store)) read.set_at_commit(*commit);
  read.set_exactly_at(vantage.exactly_at);
}

Outcome<std::vector<std::int32_t>> partitions_for(const wire::Read& read, const ServedStore& store,
                                                  const Courier& courier) {
  const Outcome<std::int32_t> count = partitions_of(store, courier.station(), courier.call());
  if (!count) return count.error();
  const std::string& first = read.keys().from();
  const std::int32_t home = log::partition_of(first, *count).value;
  if (store.hashed && read.keys().until() == first + '\0') return std::vector{home};

  // The first key's likeliest place comes first.
  std::vector<std::int32_t> all(static_cast<std::size_t>(*count));
  std::iota(all.begin(), all.end(), 0);
  std::rotate(all.begin(), all.begin() + home, all.begin() + home + 1);
  return all;
}

Outcome<std::vector<wire::Page>> fetch(std::vector<PartitionRead> reads, const Vantage& vantage,
                                       const Courier& courier) {
  std::vector<wire::Errand> errands;
  std::map<std::pair<std::string_view, std::int32_t>, std::size_t> by_task;
  std::vector<std::pair<std::size_t, int>> places;
  places.reserve(reads.size());
  for (auto& [store, partition, read] : reads) {
    const auto [task, fresh] = by_task.try_emplace({store->stage, partition}, errands.size());
    if (fresh) errands.push_back(vantage.errand(store->stage, partition));
    places.emplace_back(task->second, errands[task->second].reads_size());
    *errands[task->second].add_reads() = std::move(read);
  }
  Outcome<std::vector<wire::Report>> reports = courier.deliver(errands);
  if (!reports) return reports.error();

  std::vector<wire::Page> pages;
  pages.reserve(places.size());
  for (const auto& [errand, read] : places) {
    wire::Report& report = (*reports)[errand];
    if (read >= report.pages_size()) return QueryError{QueryFault::kInternal, "a page is missing"};
    pages.push_back(std::move(*report.mutable_pages(read)));
  }
  return pages;
}

void fill(v1::Entry& entry, wire::Row& row, std::int32_t partition, const ServedStore& store,
          v1::Encoding encoding) {
  fill(*entry.mutable_key(), std::move(*row.mutable_key()), store.spec->key, encoding);
  fill(*entry.mutable_value(), std::move(*row.mutable_value()), store.spec->value, encoding);
  entry.set_time_ms(row.time_ms());
  entry.set_partition(partition);
  if (row.has_window_start_ms()) {
    entry.mutable_window()->set_start_ms(row.window_start_ms());
    entry.mutable_window()->set_end_ms(row.window_end_ms());
  }
}

}  // namespace weir::query
