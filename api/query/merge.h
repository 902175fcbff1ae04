#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/query/reading.h"

namespace weir::query {

/// Reads a range from many partitions, a page at a time, and gives its entries in order. It holds
/// one page of each partition, and nothing at their owners, so a reader may be as slow as it likes.
class Merge {
 public:
  using Entries = google::protobuf::RepeatedPtrField<v1::Entry>;

  /// Reads the first pages, made for a reader that wants about `wanted` entries.
  static Outcome<Merge> open(const ServedStore& store, wire::Read read, std::int64_t wanted,
                             const Vantage& vantage, const Courier& courier);

  bool done() const { return heap_.empty(); }
  /// Of the last entry given, for Read::after.
  const std::string& cursor() const { return read_.after(); }

  /// Appends a message's worth of entries, or `most` of them. Entries that have the same cursor in
  /// several partitions stay together, even if that makes more.
  Outcome<> take(Entries& entries, std::int64_t most, v1::Encoding encoding);

 private:
  struct Lane {
    std::int32_t partition;
    wire::Page page;
    int next = 0;

    const wire::Row& head() const { return page.rows(next); }
  };

  Merge(const ServedStore& store, wire::Read read, const Vantage& vantage, const Courier& courier)
      : store_(store), read_(std::move(read)), vantage_(vantage), courier_(courier) {}

  Outcome<> turn_pages(const std::vector<std::int32_t>& partitions);
  auto comes_later() const;

  const ServedStore& store_;
  wire::Read read_;
  const Vantage& vantage_;
  const Courier& courier_;
  std::vector<std::unique_ptr<Lane>> heap_;
};

}  // namespace weir::query
