#include "operators/cdc/assembly/head.h"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "operators/cdc/assembly/release.h"
#include "operators/cdc/rows/place.h"

namespace weir::cdc {

void Head::advance(const OpenTransaction& transaction, CommitNumber commit, bool from_log,
                   TableState state, const DebeziumOptions& source) {
  commit_ = commit.value;
  state_ = state;
  if (!from_log) return;
  source_time_ = std::max(source_time_, std::chrono::floor<Duration>(transaction.source_time));
  if (transaction.last_position.empty()) return move_to_marker(transaction, source);
  assign_commit_position(position_, transaction);
}

// With no row, there is only the END. A GTID has no place in the binlog, so that stays as it was.
void Head::move_to_marker(const OpenTransaction& transaction, const DebeziumOptions& source) {
  constexpr std::string_view kFile = "file=";
  constexpr std::string_view kPos = ",pos=";
  const Position last = position_;
  const std::string_view id = transaction.id;
  Place place = place_of(last);
  if (place.epoch != source.decode.epoch || last.empty()) {
    place = {.source = source.prefix, .epoch = source.decode.epoch};
  }

  if (transaction.commit_lsn) {
    place = {place.source, place.epoch, Database::kPostgres, transaction.commit_lsn};
  } else if (const std::size_t comma = id.rfind(kPos);
             id.starts_with(kFile) && comma != std::string_view::npos) {
    place.database = Database::kMysql;
    place.file = id.substr(kFile.size(), comma - kFile.size());
    std::from_chars(id.data() + comma + kPos.size(), id.data() + id.size(), place.pos);
    place.row = 0;
  } else if (id.find_first_of(":-") != std::string_view::npos) {
    place.database = Database::kMysql;
    place.gtid = id;
  }
  assign_position(position_, place);
}

std::optional<CommitMark> Head::mark() const {
  if (!commit_) return std::nullopt;
  return CommitMark{
      {*commit_}, position_.to_string(), std::string(position_.bytes()), source_time_, state_};
}

}  // namespace weir::cdc
