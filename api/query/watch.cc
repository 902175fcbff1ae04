// A watch asks the owners, at intervals, which keys their commits have changed, and then reads
// those keys as a Get would. So the owners keep nothing for it, and a slow watcher only slows
// itself.
#include <algorithm>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "api/query/calls.h"
#include "api/query/datum.h"
#include "api/query/errands.h"
#include "api/query/merge.h"

namespace weir::query {
namespace {

constexpr Duration kBetweenLooks{50};
constexpr std::size_t kKeysAtOnce = 512;

class Watch {
 public:
  Watch(const ServedStore& store, wire::Read read, v1::Encoding encoding, Vantage vantage,
        const Courier& courier, Sink<v1::WatchResponse> sink)
      : store_(store),
        read_(std::move(read)),
        encoding_(encoding),
        vantage_(std::move(vantage)),
        courier_(courier),
        sink_(sink) {}

  Outcome<> run() {
    for (bool lasting = true; wanted_; lasting = courier_.station().pass_time(kBetweenLooks)) {
      if (courier_.call().over()) return courier_.call().ending();
      sent_ = false;
      if (Outcome<> told = bookmarks_.empty() ? start() : catch_up(); !told) return told;
      // Under the test driver, only the watcher itself can give a settled application more to do.
      if (!wanted_ || (!lasting && !sent_ && !bookmarks_.empty())) break;
    }
    return {};
  }

 private:
  struct ChangedKey {
    std::int32_t partition;
    std::string key;
  };

  void send(const v1::WatchResponse& response) {
    sent_ = true;
    wanted_ = wanted_ && sink_(response);
  }

  Outcome<> move_to_cut(CommitNumber at_least) {
    if (!store_.consistent()) return {};
    const Outcome<Cut> cut = await_cut(*store_.timelines.begin(), at_least, courier_);
    if (!cut) return cut.error();
    vantage_.cuts.begin()->second = to_message(*cut);
    return {};
  }

  Outcome<std::vector<wire::Report>> ask_for_changes() const {
    std::vector<wire::Errand> errands;
    for (std::size_t index = 0; index < partitions_.size(); ++index) {
      wire::Errand& errand =
          errands.emplace_back(vantage_.errand(store_.stage, partitions_[index]));
      wire::Follow& follow = *errand.mutable_follow();
      follow.set_store(store_.name());
      *follow.mutable_keys() = read_.keys();
      if (!bookmarks_.empty()) *follow.mutable_bookmark() = bookmarks_[index];
      for (const auto& [node, cut] : vantage_.cuts) {
        follow.set_at_commit(cut.commit());
        wire::Errand::Cut& seen = *errand.add_cuts();
        seen.set_timeline(cut.timeline());
        seen.set_commit(cut.commit());
      }
    }
    return courier_.deliver(errands);
  }

  // The bookmarks come first, so that no change falls between them and the reading. A version that
  // was written before them has to be in the reading, so the cut must have passed it.
  Outcome<> start() {
    Outcome<std::vector<std::int32_t>> partitions = partitions_for(read_, store_, courier_);
    if (!partitions) return partitions.error();
    partitions_ = *std::move(partitions);
    const Outcome<std::vector<wire::Report>> reports = ask_for_changes();
    if (!reports) return reports.error();
    CommitNumber ceiling;
    for (const wire::Report& report : *reports) {
      bookmarks_.push_back(report.changes().bookmark());
      ceiling = std::max(ceiling, CommitNumber{report.changes().ceiling()});
    }
    if (Outcome<> moved = move_to_cut(ceiling); !moved) return moved;

    constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();
    Outcome<Merge> merge = Merge::open(store_, read_, kAll, vantage_, courier_);
    if (!merge) return merge.error();
    v1::WatchResponse response;
    for (response.set_reset(true); wanted_; response.Clear()) {
      if (Outcome<> taken = merge->take(*response.mutable_entries(), kAll, encoding_); !taken) {
        return taken;
      }
      if (merge->done()) mark_synced(response);
      send(response);
      if (merge->done()) break;
    }
    return {};
  }

  void mark_synced(v1::WatchResponse& response) const {
    response.set_synced(true);
    vantage_.tell(response);
  }

  Outcome<> catch_up() {
    const std::optional<std::int64_t> before = vantage_.commit_for(store_);
    if (Outcome<> moved = move_to_cut({before.value_or(0)}); !moved) return moved;
    Outcome<std::vector<wire::Report>> reports = ask_for_changes();
    if (!reports) return reports.error();

    std::vector<ChangedKey> changed;
    for (std::size_t index = 0; index < partitions_.size(); ++index) {
      wire::Changes& changes = *(*reports)[index].mutable_changes();
      if (!changes.has_bookmark()) {
        bookmarks_.clear();
        return {};
      }
      bookmarks_[index] = changes.bookmark();
      for (std::string& key : *changes.mutable_keys()) {
        changed.push_back({partitions_[index], std::move(key)});
      }
    }
    if (before && before == vantage_.commit_for(store_)) return {};
    return tell_changes(changed, before);
  }

  Outcome<> tell_changes(std::span<const ChangedKey> changed, std::optional<std::int64_t> before) {
    bool any = false;
    for (std::size_t at_once = kKeysAtOnce; wanted_ && !changed.empty();) {
      const auto some = changed.first(std::min(at_once, changed.size()));
      Outcome<v1::WatchResponse> response = read_changes(some, before);
      if (!response && response.error().fault == QueryFault::kOverLimit && some.size() > 1) {
        at_once = some.size() / 2;
        continue;
      }
      if (!response) return response.error();
      changed = changed.subspan(some.size());
      any |= !response->changes().empty();
      if (any && changed.empty()) mark_synced(*response);
      if (response->synced() || !response->changes().empty()) send(*response);
    }
    return {};
  }

  Outcome<std::vector<wire::Page>> read_keys(std::span<const ChangedKey> keys,
                                             std::optional<std::int64_t> commit) const {
    std::vector<PartitionRead> reads;
    reads.reserve(keys.size());
    for (const auto& [partition, key] : keys) {
      reads.push_back({&store_, partition, read_});
      select_only(reads.back().read, key);
      if (commit) reads.back().read.set_at_commit(*commit);
    }
    return fetch(std::move(reads), vantage_, courier_);
  }

  // A key of a consistent store is listed until the cut has passed its change, so it is compared
  // with what it was at the last cut, if that is still kept.
  Outcome<v1::WatchResponse> read_changes(std::span<const ChangedKey> keys,
                                          std::optional<std::int64_t> before) const {
    Outcome<std::vector<wire::Page>> now = read_keys(keys, vantage_.commit_for(store_));
    if (!now) return now.error();
    std::vector<wire::Page> then;
    if (before) {
      if (Outcome<std::vector<wire::Page>> kept = read_keys(keys, before)) then = *std::move(kept);
    }

    v1::WatchResponse response;
    for (std::size_t index = 0; index < keys.size(); ++index) {
      wire::Page& page = (*now)[index];
      if (!then.empty() && then[index].SerializeAsString() == page.SerializeAsString()) continue;
      v1::Change& change = *response.add_changes();
      fill(*change.mutable_key(), keys[index].key, store_.spec->key, encoding_);
      change.set_partition(keys[index].partition);
      for (wire::Row& row : *page.mutable_rows()) {
        fill(*change.add_entries(), row, change.partition(), store_, encoding_);
      }
    }
    const QueryLimits& limits = courier_.station().limits;
    if (response.ByteSizeLong() > limits.response_bytes) return too_large(limits);
    return response;
  }

  const ServedStore& store_;
  wire::Read read_;
  v1::Encoding encoding_;
  Vantage vantage_;
  const Courier& courier_;
  Sink<v1::WatchResponse> sink_;

  bool wanted_ = true;
  bool sent_ = false;  ///< In this look.
  std::vector<std::int32_t> partitions_;
  std::vector<wire::Bookmark> bookmarks_;  ///< One for each partition, or none if it must start.
};

}  // namespace

Outcome<> watch(const Station& station, const v1::WatchRequest& request, const Call& call,
                Sink<v1::WatchResponse> sink) {
  const Outcome<const ServedStore*> store = station.directory.find(request.store());
  if (!store) return store.error();
  Outcome<wire::Read> read = read_of_range(**store, request.keys(), request.times());
  if (!read) return read.error();
  if (request.options().has_at_commit() || request.options().exactly()) {
    return mistake("a watch follows the cut; give no commit, and do not ask for `exactly`");
  }
  const Courier courier(station, call, request.options().allow_stale());
  Outcome<Vantage> vantage = take_vantage({&*store, 1}, request.options(), courier);
  if (!vantage) return vantage.error();
  return Watch(**store, *std::move(read), request.options().encoding(), *std::move(vantage),
               courier, sink)
      .run();
}

}  // namespace weir::query
