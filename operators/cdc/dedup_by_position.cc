// Drops the changes that a connector sent again. A partition is in commit order but for replayed
// stretches, so each has a mark, and what does not pass its mark is a repeat.

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <boost/crc.hpp>
#include <fmt/core.h>

#include <weir/detail/dead_letter.h>
#include <weir/headers.h>

#include "operators/cdc/rows/place.h"
#include "operators/cdc/rows/stored.h"
#include "operators/cdc/steps.h"
#include "operators/recent_ids.h"

namespace weir::cdc {
namespace {

constexpr std::uint8_t kMarkVersion = 1;
// Far more than the rows of one PostgreSQL page, which is all that one log record can fill. Past
// it the oldest are forgotten, so a repeat would pass, and no row is lost.
constexpr std::size_t kMostBytesOfIdentities = std::size_t{128} << 10U;

/// Tells apart the changes that share a position: the rows of a COPY, or a key update's halves.
std::string identity_of(const Change& change) {
  boost::crc_optimal<64, 0x42F0'E1EB'A9EA'3693> checksum;  // CRC-64/ECMA-182
  for (const Row* row : {&change.before, &change.after}) {
    const Bytes cells = row->cells().stored();
    checksum.process_bytes(cells.data(), cells.size());
  }
  std::string identity(1, static_cast<char>(change.kind));
  append_varint(identity, checksum.checksum());
  change.key.append_key(identity);
  return identity;
}

std::partial_ordering compare(const Position& left, const Position& right) {
  // A restart can give a replayed row another `sequence[0]`, most of all in place of a null. But
  // inside one transaction the row's own LSN rises, and is enough.
  const Place a = place_of(left);
  const Place b = place_of(right);
  if (a.xid && a.xid == b.xid && a.epoch == b.epoch) return a.lsn <=> b.lsn;
  return left <=> right;
}

/// The mark went past such a change without taking it in.
bool was_dead_letter(const Record<Row, Change>& record) {
  return find_header(record.headers, detail::kReplayOfHeader) != nullptr;
}

/// How far one partition has come.
struct Mark {
  Position position{};
  Instant latest_time{};     ///< Of all the changes that have passed.
  std::string identities{};  ///< Of those that passed at `position`, each with its size.

  static Mark read(Bytes stored) {
    StoredReader reader(stored, "position mark");
    reader.expect_version(kMarkVersion);
    return {Position::from_bytes(reader.sized()),
            Instant(Instant::duration(static_cast<std::int64_t>(reader.varint()))),
            std::string(reader.rest())};
  }

  std::string stored() const {
    std::string out(1, kMarkVersion);
    append_sized(out, position.bytes());
    append_varint(out, static_cast<std::uint64_t>(latest_time.time_since_epoch().count()));
    return out.append(identities);
  }

  bool has(Bytes identity) const {
    for (StoredReader reader(identities, "position mark"); !reader.at_end();) {
      if (reader.sized() == identity) return true;
    }
    return false;
  }
};

class DedupByPosition final : public Processor<Row, Change> {
 public:
  DedupByPosition(Context& context, Store& store, DedupOptions options, Reads reads)
      : Processor(context), store_(store), recent_(context, store, options), reads_(reads) {}

  void process(const Record<Row, Change>& record) override {
    const Change& change = *record.value;
    const std::string partition =
        fmt::format("m{}/{}", record.origin->topic, record.origin->partition.value);
    if (change.kind == ChangeKind::kRead) return process_read(record, partition);
    if (change.position.empty()) {
      throw BadRecord(fmt::format(
          "this change to {} has no PostgreSQL or MySQL position. If it is flattened, add the "
          "fields of its source with add.fields; otherwise dedup() by an id",
          change.table));
    }
    const bool out_of_turn = change.key.empty() || was_dead_letter(record);
    const bool is_new = out_of_turn ? is_first_sighting(change) : advance(partition, change);
    is_new ? forward(record) : context().count_drop("duplicate");
  }

  void resume() override { recent_.expire_some(); }
  void on_timer(const Timer& /*timer*/) override { recent_.expire_some(); }

 private:
  // A snapshot's position says when it began, and nothing about the order of its rows.
  void process_read(const Record<Row, Change>& record, const std::string& partition) {
    const Change& change = *record.value;
    if (reads_ == Reads::kInitialOnce) {
      if (change.snapshot == SnapshotMark::kIncremental ||
          (store_.get(partition) && !was_dead_letter(record))) {
        return context().count_drop(kSnapshotRow);
      }
      // A first snapshot that is interrupted starts again.
      if (recent_.sight(change.table + '\0' + identity_of(change))) {
        return context().count_drop("duplicate");
      }
    }
    forward(record);
  }

  /// Returns whether the change is new to its partition, and if so moves the mark.
  bool advance(const std::string& partition, const Change& change) {
    const NullableBytes stored = store_.get(partition);
    Mark mark = stored ? Mark::read(*stored) : Mark{};
    const std::partial_ordering order =
        stored ? compare(change.position, mark.position) : std::partial_ordering::greater;
    const std::string identity = identity_of(change);

    if (std::is_eq(order)) {
      if (mark.has(identity)) return false;
    } else if (std::is_lt(order) && !is_too_late_to_repeat(change, mark)) {
      return false;
    } else if (!std::is_gt(order)) {
      context().log(
          LogLevel::kWarning,
          fmt::format("the positions in {} have started afresh, from {} to {}, as after a "
                      "failover or a restore. Repeats from before that will pass",
                      partition.substr(1), mark.position.to_string(), change.position.to_string()));
    }
    if (!std::is_eq(order) || mark.identities.size() > kMostBytesOfIdentities)
      mark.identities.clear();
    append_sized(mark.identities, identity);
    mark.position = change.position;
    mark.latest_time = std::max(mark.latest_time, change.source_time);
    store_.put(partition, mark.stored());
    return true;
  }

  // A repeat has the time of its original, except for a message sent outside any transaction.
  static bool is_too_late_to_repeat(const Change& change, const Mark& mark) {
    if (change.kind == ChangeKind::kMessage && !place_of(change.position).xid) return false;
    return change.source_time > mark.latest_time;
  }

  /// With no key, a change may be replayed to another partition, whose mark says nothing of it.
  bool is_first_sighting(const Change& change) {
    Place place = place_of(change.position);
    place.last_commit_lsn.reset();
    Position stable;
    assign_position(stable, place);
    std::string id = change.table + '\0';
    append_sized(id, stable.bytes());

    const std::optional<std::string> first_run =
        recent_.sight(id + identity_of(change), change.run_id);
    // The rows of one COPY can be alike in everything, but one run of the connector sends each
    // once.
    const bool may_have_twins =
        place.database == Database::kPostgres && change.kind == ChangeKind::kInsert;
    return !first_run || (may_have_twins && *first_run == change.run_id);
  }

  Store& store_;
  detail::RecentIds recent_;
  Reads reads_;
};

}  // namespace

OperatorSpec dedup_by_position_operator(const std::string& name, DedupOptions options,
                                        Reads reads) {
  return {.label = "dedup " + name,
          .make =
              [name, options, reads](Context& context) {
                return std::make_unique<DedupByPosition>(context, context.store(name), options,
                                                         reads);
              },
          .stores = {name},
          .forgetful = true};
}

}  // namespace weir::cdc
