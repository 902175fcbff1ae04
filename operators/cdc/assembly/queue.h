#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include <weir/store.h>

#include "operators/cdc/assembly/wire.h"

namespace weir::cdc {

/// A first-in, first-out queue of any length. What comes and goes between two commits never reaches
/// the store, and the rest is kept there in numbered pages. A store holds one such queue.
class StoredQueue {
 public:
  explicit StoredQueue(Store& store);

  std::int64_t size() const { return state_->size; }
  bool empty() const { return size() == 0; }
  std::size_t buffered_bytes() const { return buffered_bytes_; }

  void push(std::string entry);
  /// Valid until the queue is changed or flushed.
  const std::string& front();
  void pop();

  void flush();

 private:
  struct State {
    std::int64_t first_page = 0;
    std::int64_t end_page = 0;
    std::size_t popped = 0;  ///< Of the first page.
    std::int64_t size = 0;

    static void fields(auto& self, auto& io) {
      io(self.first_page, self.end_page, self.popped, self.size);
    }
  };

  bool has_pages() const { return state_->first_page < state_->end_page; }

  Store* store_;
  wire::Saved<State> state_;
  std::vector<std::string> first_page_;
  std::deque<std::string> unstored_;
  std::size_t buffered_bytes_ = 0;
};

}  // namespace weir::cdc
