#include "api/query/merge.h"

#include <algorithm>
#include <cstddef>

#include "api/query/errands.h"

namespace weir::query {
namespace {

constexpr std::size_t kBytesInAllPages = std::size_t{256} << 10U;
constexpr std::size_t kSmallestPage = std::size_t{2} << 10U;
constexpr std::size_t kUsualRow = 128;
constexpr std::size_t kBytesPerMessage = std::size_t{64} << 10U;

}  // namespace

auto Merge::comes_later() const {
  return [descending = read_.keys().descending()](const auto& left, const auto& right) {
    const int order = left->head().cursor().compare(right->head().cursor());
    if (order == 0) return left->partition > right->partition;
    return (order > 0) != descending;
  };
}

Outcome<Merge> Merge::open(const ServedStore& store, wire::Read read, std::int64_t wanted,
                           const Vantage& vantage, const Courier& courier) {
  const Outcome<std::vector<std::int32_t>> partitions = partitions_for(read, store, courier);
  if (!partitions) return partitions.error();
  const std::size_t rows = std::min(static_cast<std::size_t>(wanted), kBytesInAllPages / kUsualRow);
  read.set_page_bytes(std::max(rows * kUsualRow / partitions->size(), kSmallestPage));
  read_at(read, store, vantage);
  Merge merge(store, std::move(read), vantage, courier);
  if (Outcome<> turned = merge.turn_pages(*partitions); !turned) return turned.error();
  return merge;
}

Outcome<> Merge::turn_pages(const std::vector<std::int32_t>& partitions) {
  std::vector<PartitionRead> reads;
  reads.reserve(partitions.size());
  for (const std::int32_t partition : partitions) reads.push_back({&store_, partition, read_});
  Outcome<std::vector<wire::Page>> pages = fetch(std::move(reads), vantage_, courier_);
  if (!pages) return pages.error();
  for (std::size_t index = 0; index < partitions.size(); ++index) {
    if ((*pages)[index].rows().empty()) continue;
    heap_.push_back(std::make_unique<Lane>(Lane{partitions[index], std::move((*pages)[index])}));
    std::ranges::push_heap(heap_, comes_later());
  }
  return {};
}

Outcome<> Merge::take(Entries& entries, std::int64_t most, v1::Encoding encoding) {
  const QueryLimits& limits = courier_.station().limits;
  const std::size_t enough = std::min(kBytesPerMessage, limits.response_bytes / 4);
  for (std::size_t bytes = 0; !done();) {
    const bool tied = !entries.empty() && heap_.front()->head().cursor() == cursor();
    if (!tied && !entries.empty() && (entries.size() >= most || bytes >= enough)) break;

    std::ranges::pop_heap(heap_, comes_later());
    Lane& lane = *heap_.back();
    wire::Row& row = *lane.page.mutable_rows(lane.next++);
    read_.mutable_after()->swap(*row.mutable_cursor());
    v1::Entry& entry = *entries.Add();
    fill(entry, row, lane.partition, store_, encoding);
    bytes += entry.ByteSizeLong();
    if (bytes > limits.response_bytes) return too_large(limits);

    if (lane.next < lane.page.rows_size()) {
      std::ranges::push_heap(heap_, comes_later());
      continue;
    }
    const std::unique_ptr<Lane> spent = std::move(heap_.back());
    heap_.pop_back();
    if (!spent->page.more()) continue;
    if (Outcome<> turned = turn_pages({spent->partition}); !turned) return turned;
  }
  return {};
}

}  // namespace weir::query
