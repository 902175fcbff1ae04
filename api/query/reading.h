// From a request's words to reads of partitions, and from their rows to a response's entries.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/proto/query.pb.h"
#include "api/query/courier.h"
#include "api/query/vantage.h"

namespace weir::query {

/// A read of a store that has yet to be given its commit.
Outcome<wire::Read> read_of_key(const ServedStore& store, const v1::Datum& key,
                                const v1::TimeFilter& times);
Outcome<wire::Read> read_of_range(const ServedStore& store, const v1::KeyRange& keys,
                                  const v1::TimeFilter& times);

void select_only(wire::Read& read, const std::string& key);
void read_at(wire::Read& read, const ServedStore& store, const Vantage& vantage);

/// The partitions that may hold some of what `read` selects.
Outcome<std::vector<std::int32_t>> partitions_for(const wire::Read& read, const ServedStore& store,
                                                  const Courier& courier);

struct PartitionRead {
  const ServedStore* store;
  std::int32_t partition;
  wire::Read read;
};

/// One page for each read. Those of one task are made together, so they see the same commit.
Outcome<std::vector<wire::Page>> fetch(std::vector<PartitionRead> reads, const Vantage& vantage,
                                       const Courier& courier);

/// It moves the key and the value out of `row`.
void fill(v1::Entry& entry, wire::Row& row, std::int32_t partition, const ServedStore& store,
          v1::Encoding encoding);

}  // namespace weir::query
