#include "operators/cdc/assembly/queue.h"

#include <utility>

namespace weir::cdc {
namespace {

constexpr std::size_t kPageBytes = std::size_t{64} << 10U;

std::size_t cost_of(const std::string& entry) { return sizeof(std::string) + entry.size(); }

}  // namespace

StoredQueue::StoredQueue(Store& store) : store_(&store), state_(store, "Q") {}

void StoredQueue::push(std::string entry) {
  buffered_bytes_ += cost_of(entry);
  unstored_.push_back(std::move(entry));
  ++state_->size;
}

const std::string& StoredQueue::front() {
  if (!has_pages()) return unstored_.front();
  if (first_page_.empty()) {
    first_page_ = wire::decode_stored<std::vector<std::string>>(
        store_->get(wire::key('q', state_->first_page)));
  }
  return first_page_[state_->popped];
}

void StoredQueue::pop() {
  const std::size_t cost = cost_of(front());
  --state_->size;
  if (!has_pages()) {
    buffered_bytes_ -= cost;
    unstored_.pop_front();
  } else if (++state_->popped == first_page_.size()) {
    store_->erase(wire::key('q', state_->first_page++));
    state_->popped = 0;
    first_page_.clear();
  }
}

void StoredQueue::flush() {
  while (!unstored_.empty()) {
    std::vector<std::string> page;
    for (std::size_t bytes = 0; bytes < kPageBytes && !unstored_.empty(); unstored_.pop_front()) {
      bytes += cost_of(unstored_.front());
      page.push_back(std::move(unstored_.front()));
    }
    store_->put(wire::key('q', state_->end_page++), wire::encode(page));
  }
  buffered_bytes_ = 0;
  state_.save();
}

}  // namespace weir::cdc
