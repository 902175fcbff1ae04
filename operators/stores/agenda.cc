#include "operators/stores/agenda.h"

#include <string>
#include <utility>

#include <boost/crc.hpp>

namespace weir::detail {

// Timers that are due together fire in the order of their ids, so this is the same in every run.
std::uint64_t timer_id_for(std::string_view store, char tag) {
  boost::crc_32_type crc;
  crc.process_bytes(store.data(), store.size());
  return std::uint64_t{1} << 63U | std::uint64_t{crc.checksum()} << 8U |
         static_cast<unsigned char>(tag);
}

Agenda::Agenda(Context& context, std::string_view store, char tag, TimeDomain clock, OnDue on_due)
    : context_(context),
      index_(context.store(store), tag),
      clock_(clock),
      on_due_(std::move(on_due)),
      timer_id_(timer_id_for(store, tag)) {}

void Agenda::start() { wake_by(index_.first()); }

void Agenda::add(Timestamp due, Bytes item) {
  index_.add(due, item);
  wake_by(due);
}

Timestamp Agenda::now() const {
  if (clock_ == TimeDomain::kWallClock) return context_.now();
  return context_.stream_time().value_or(Timestamp::min());
}

void Agenda::wake_by(std::optional<Timestamp> due) {
  if (!due || (wakes_at_ && *wakes_at_ <= *due)) return;
  wakes_at_ = due;
  context_.set_timer(
      {.id = timer_id_, .domain = clock_, .due = *due, .action = [self = shared_from_this()] {
         self->wake();
       }});
}

void Agenda::wake() {
  wakes_at_.reset();
  wake_by(index_.take_some(now(), on_due_));
}

}  // namespace weir::detail
