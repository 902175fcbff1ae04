#include "api/query/source_target.h"

#include <charconv>
#include <optional>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>

#include "operators/cdc/rows/place.h"

namespace weir::query {
namespace {

template <class Number>
std::optional<Number> whole_number(std::string_view text, int base = 10) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<std::uint64_t> parse_lsn(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const auto high = whole_number<std::uint32_t>(text.substr(0, slash), 16);
  const auto low = whole_number<std::uint32_t>(text.substr(slash + 1), 16);
  if (!high || !low) return std::nullopt;
  return std::uint64_t{*high} << 32U | *low;
}

struct Gtid {
  std::string origin;
  std::uint64_t number;
};

/// MySQL's are "uuid:23", or "uuid:1-23" in a set. MariaDB's are "domain-server-23", and their
/// numbers rise through the whole domain.
std::optional<Gtid> parse_gtid(std::string_view text) {
  const std::size_t last = text.find_last_of(":-");
  if (last == std::string_view::npos || text.find(',') != std::string_view::npos) {
    return std::nullopt;
  }
  const std::size_t colon = text.find(':');
  const std::string origin(
      text.substr(0, colon == std::string_view::npos ? text.find('-') : colon));
  const auto number = whole_number<std::uint64_t>(text.substr(last + 1));
  const bool named = colon == std::string_view::npos
                         ? whole_number<std::uint32_t>(origin) && origin.size() < last
                         : !origin.empty();
  if (!number || !named) return std::nullopt;
  return Gtid{absl::AsciiStrToLower(origin), *number};
}

std::string_view stem_of(std::string_view file) { return file.substr(0, file.rfind('.')); }

}  // namespace

Outcome<SourceTarget> SourceTarget::parse(const v1::Wait& wait) {
  SourceTarget target;
  target.kind_ = wait.source_case();
  if (wait.has_lsn()) {
    const std::optional<std::uint64_t> lsn = parse_lsn(wait.lsn());
    if (!lsn) return mistake("'{:.100}' is not an LSN; write it as in 0/16B3748", wait.lsn());
    target.number_ = *lsn;
    target.description_ = fmt::format("LSN {:.100}", wait.lsn());
  } else if (wait.has_gtid()) {
    std::optional<Gtid> gtid = parse_gtid(wait.gtid());
    if (!gtid) {
      return mistake("'{:.100}' is not one server's GTID; write it as in UUID:23 or 0-1-23",
                     wait.gtid());
    }
    target.log_ = std::move(gtid->origin);
    target.number_ = gtid->number;
    target.description_ = fmt::format("GTID {:.100}", wait.gtid());
  } else if (wait.has_binlog()) {
    const std::string_view text = wait.binlog();
    const std::string_view file = text.substr(0, text.find(':'));
    const auto place = whole_number<std::uint64_t>(text.substr(text.find(':') + 1));
    if (!place || cdc::binlog_number(file) == 0 || file == text) {
      return mistake("'{:.100}' is not a place in a binlog; write it as in binlog.000002:1234",
                     text);
    }
    target.log_ = stem_of(file);
    target.file_ = cdc::binlog_number(file);
    target.number_ = *place;
    target.description_ = fmt::format("{:.100}", text);
  } else {
    if (wait.commit() < 0) return mistake("there is no commit {}", wait.commit());
    target.number_ = static_cast<std::uint64_t>(wait.commit());
    target.description_ = fmt::format("commit {}", wait.commit());
  }
  return target;
}

Outcome<bool> SourceTarget::reached_by(const CommitMark& mark) const {
  if (kind_ == v1::Wait::kCommit) return std::cmp_greater_equal(mark.commit.value, number_);
  if (mark.position_bytes.empty()) return false;
  const Position position = Position::from_bytes(mark.position_bytes);
  const bool postgres = cdc::place_of(position).database == cdc::Database::kPostgres;
  if (postgres != (kind_ == v1::Wait::kLsn)) {
    return mistake("the database is {}, so it will never reach {}; wait for {}",
                   postgres ? "PostgreSQL" : "MySQL or MariaDB", description_,
                   postgres ? "an LSN" : "a GTID or a place in the binlog");
  }
  return std::is_gteq(compare(position));
}

bool SourceTarget::passed_by(const Position& position) const {
  return std::is_gt(compare(position));
}

std::partial_ordering SourceTarget::compare(const Position& position) const {
  const cdc::Place place = cdc::place_of(position);
  if (kind_ == v1::Wait::kLsn) {
    return place.last_commit_lsn.value_or(place.lsn.value_or(0)) <=> number_;
  }
  if (kind_ == v1::Wait::kGtid) {
    const std::optional<Gtid> gtid = parse_gtid(place.gtid);
    if (!gtid || gtid->origin != log_) return std::partial_ordering::unordered;
    return gtid->number <=> number_;
  }
  if (stem_of(place.file) != log_) return std::partial_ordering::unordered;
  return std::pair(cdc::binlog_number(place.file), place.pos) <=> std::pair(file_, number_);
}

}  // namespace weir::query
