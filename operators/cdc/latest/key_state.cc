#include "operators/cdc/latest/key_state.h"

#include <algorithm>
#include <tuple>

namespace weir::latest {

void KeyState::load(Bytes stored) {
  rank_ = {};
  row_ = {};
  changed_ = {};
  backfill_ = {};
  census_.clear({});
  if (stored.empty()) return;

  cdc::StoredReader reader(stored, "latest row");
  reader.expect_version(kFormatVersion);
  rank_ = Rank::read(reader);
  changed_ = take_instant(reader);
  row_ = take_cells(reader);
  if (const Bytes backfill = reader.sized(); !backfill.empty()) backfill_ = Edit::parse(backfill);
  reader.at_end() ? census_.clear(rank_) : census_.read(reader, newest());
}

void KeyState::append(std::string& out) const {
  out.push_back(kFormatVersion);
  rank_.append(out);
  append_instant(out, changed_);
  cdc::append_sized(out, row_);
  std::string backfill;
  if (!backfill_.after.empty()) backfill_.append(backfill);
  cdc::append_sized(out, backfill);
  if (!census_.empty()) census_.append(out, newest());
}

bool KeyState::take(const Edit& edit) {
  if (edit.kind == Edit::Kind::kTruncate) return truncate(edit);
  const bool is_newest = edit.goes_by_time() ? take_timed(edit) : take_ranked(edit);
  bool is_news = is_newest;
  if (!edit.goes_by_time() && edit.time > changed_) {
    changed_ = edit.time;
    if (!is_well_after_changes(backfill_.time)) backfill_ = {};
    is_news = true;
  }
  if (edit.counted) {
    is_news |= edit.is_read() ? census_.take_read(edit, is_newest) : census_.take_change(edit);
  } else if (is_newest) {
    census_.clear(rank_);
  } else {
    is_news |= census_.forget_up_to(edit.rank);
  }
  return is_news;
}

// Ties go to the greater bytes: any rule will do that does not look at the order of arrival.
bool KeyState::take_ranked(const Edit& edit) {
  if (std::tie(edit.rank, edit.after) <= std::tie(rank_, row_)) return false;
  rank_ = edit.rank;
  row_ = edit.after;
  return true;
}

bool KeyState::take_timed(const Edit& read) {
  if (!is_well_after_changes(read.time)) return false;
  if (!backfill_.after.empty() &&
      std::tie(read.time, read.after) <= std::tie(backfill_.time, backfill_.after)) {
    return false;
  }
  backfill_ = read;
  return true;
}

bool KeyState::truncate(const Edit& edit) {
  if (edit.rank <= rank_) return census_.forget_up_to(edit.rank);
  rank_ = edit.rank;
  row_ = {};
  changed_ = {};
  if (backfill_.is_removed_by(edit)) backfill_ = {};
  census_.forget_up_to(edit.rank);
  return true;
}

bool KeyState::is_well_after_changes(Instant read) const {
  return changed_ == Instant() || (read > changed_ && read - changed_ > margin_);
}

void KeyState::list_rows(std::vector<Bytes>& rows) const {
  rows.clear();
  if (!newest().empty()) rows.push_back(newest());
  census_.append_others(newest(), rows);
}

Sequence KeyState::sequence() const {
  if (backfill_.after.empty()) return {rank_, changed_};
  return {rank_, std::max(backfill_.time, Instant()) - margin_};
}

}  // namespace weir::latest
