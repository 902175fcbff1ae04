#include "operators/cdc/assembly/spill.h"

#include <algorithm>
#include <utility>

#include <weir/detail/check.h>

#include "operators/cdc/assembly/wire.h"

namespace weir::cdc {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
constexpr int kErasuresPerCall = 256;

// PostgreSQL gives one LSN to at most a page of rows, so only made-up input meets these.
constexpr std::size_t kMaxGroupRows = 16'384;
constexpr std::size_t kMaxGroupBytes = std::size_t{16} << 20U;

std::string block_key(std::uint64_t serial, std::size_t pile, std::int64_t block) {
  return wire::key('b', serial, pile, block);
}

/// The pile that ends closest below the row, which keeps the piles as few as can be.
std::size_t pile_for(std::vector<Pile>& piles, const RowOrder& order) {
  // A new pile is made only for a row below all others, so they stay in descending order.
  const auto found =
      std::ranges::partition_point(piles, [&](const Pile& pile) { return pile.last > order; });
  const auto index = static_cast<std::size_t>(found - piles.begin());
  if (found == piles.end()) piles.emplace_back();
  piles[index].last = order;
  return index;
}

}  // namespace

std::size_t RowBuffer::add(const RowCopy& row, const Change& change) {
  const std::size_t before = bytes();
  change.append_stored(changes_);
  held_.push_back({row, changes_.size()});
  return bytes() - before;
}

std::vector<RowCopy> RowBuffer::sorted() const {
  std::vector<RowCopy> rows;
  rows.reserve(held_.size());
  std::size_t start = 0;
  for (const Held& held : held_) {
    rows.push_back(held.row);
    rows.back().change = Bytes(changes_).substr(start, held.end - start);
    start = held.end;
  }
  std::ranges::sort(rows, {}, &RowCopy::order);
  return rows;
}

void Spill::append(Store& store, std::span<const RowCopy> sorted) {
  std::vector<RowCopy> block;
  std::size_t block_bytes = 0;
  std::size_t block_pile = 0;
  const auto write_block = [&] {
    if (block.empty()) return;
    const std::string encoded = wire::encode(block);
    store.put(block_key(serial, block_pile, piles[block_pile].end_block++), encoded);
    bytes += encoded.size();
    block.clear();
    block_bytes = 0;
  };
  for (const RowCopy& row : sorted) {
    const std::size_t pile = pile_for(piles, row.order);
    if (pile != block_pile || block_bytes + row.change.size() > kBlockBytes) write_block();
    block_pile = pile;
    block_bytes += row.change.size();
    block.push_back(row);
  }
  write_block();
}

bool Spill::erase_some(Store& store) {
  int erased = 0;
  for (std::size_t i = 0; i < piles.size(); ++i) {
    for (Pile& pile = piles[i]; pile.first_block < pile.end_block; ++pile.first_block) {
      if (++erased > kErasuresPerCall) return false;
      store.erase(block_key(serial, i, pile.first_block));
    }
  }
  return true;
}

RowReader::RowReader(Store& store, const Spill& spill, const RowBuffer& buffer,
                     std::vector<Timestamp> begins, const std::optional<RowOrder>& from)
    : store_(&store),
      serial_(spill.serial),
      begins_(std::move(begins)),
      reads_buffer_(!buffer.empty()) {
  sources_.reserve(spill.piles.size() + 1);
  for (const Pile& pile : spill.piles) {
    sources_.push_back(
        {.pile = sources_.size(), .next_block = pile.first_block, .end_block = pile.end_block});
    if (load_block(sources_.back())) heap_.push_back(&sources_.back());
  }
  if (reads_buffer_) heap_.push_back(&sources_.emplace_back(Source{.rows = buffer.sorted()}));
  std::ranges::make_heap(heap_, later);
  while (from && !heap_.empty() && heap_.front()->head().order < *from) pop();
}

bool RowReader::later(const Source* left, const Source* right) {
  return left->head().order > right->head().order;
}

bool RowReader::load_block(Source& source) {
  if (source.next_block == source.end_block) return false;
  const NullableBytes stored = store_->get(block_key(serial_, source.pile, source.next_block++));
  source.block = stored.value_or(Bytes());
  source.rows = wire::decode_stored<std::vector<RowCopy>>(source.block);
  detail::check(!source.rows.empty(), "a block has rows");
  source.at = 0;
  source.unerased.push_back({source.rows.back().order, source.block.size()});
  return true;
}

void RowReader::pop() {
  std::ranges::pop_heap(heap_, later);
  Source& source = *heap_.back();
  if (++source.at < source.rows.size() || load_block(source)) {
    std::ranges::push_heap(heap_, later);
  } else {
    heap_.pop_back();
  }
}

bool RowReader::next() {
  group_.clear();
  group_bytes_.clear();
  if (heap_.empty()) return false;
  group_start_ = heap_.front()->head().order;
  while (!heap_.empty()) {
    const RowCopy& row = heap_.front()->head();
    if (row.order.spot != group_start_.spot) break;
    const bool full = group_.size() >= kMaxGroupRows || group_bytes_.size() >= kMaxGroupBytes;
    if (full && row.order.total_order != group_.back().order.total_order) break;
    group_bytes_ += row.change;  // The next pop may replace the block that it lies in.
    group_.push_back(row);
    pop();
  }
  std::size_t start = 0;
  for (RowCopy& row : group_) {
    row.change = Bytes(group_bytes_).substr(start, row.change.size());
    start += row.change.size();
  }
  certain_ = drop_repeats(group_, begins_);
  return true;
}

void RowReader::erase_passed(Spill& spill) {
  for (Source& source : sources_) {
    auto block = source.unerased.begin();
    for (; block != source.unerased.end() && block->last < group_start_; ++block) {
      store_->erase(block_key(serial_, source.pile, spill.piles[source.pile].first_block++));
      spill.bytes -= block->bytes;
    }
    source.unerased.erase(source.unerased.begin(), block);
  }
}

}  // namespace weir::cdc
