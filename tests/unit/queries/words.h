// A topology with one store of each kind, all fed by one topic of words.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include <weir/key_value_store.h>
#include <weir/versioned_store.h>
#include <weir/window_store.h>

#include "tests/unit/queries/cluster.h"

namespace weir::test {

using Words = std::map<std::string, std::string>;

/// Each key's last word. Its stage reads the topic itself, so a key may be in any partition.
constexpr KeyValueStore<std::string, std::string> kLatest{.name = "latest", .queryable = true};
/// How often each word was written, beyond a repartition.
constexpr KeyValueStore<std::string, std::int64_t> kUses{.name = "uses", .queryable = true};
/// Each key's records, counted by windows of 10 ms, and by sessions with a gap of 5 ms.
constexpr WindowStore<std::string, std::int64_t> kWindows{.name = "windows", .queryable = true};
constexpr SessionStore<std::string, std::int64_t> kSessions{.name = "sessions", .queryable = true};
constexpr VersionedStore<std::string, std::string> kVersions{
    .name = "versions", .history = std::chrono::seconds(1), .queryable = true};
constexpr KeyValueStore<std::string, std::int64_t> kPrivate{"private"};

/// It reads the topic "words". Without `every_kind`, it has only kLatest and kUses.
Result<Topology> words_topology(bool every_kind);

struct WordsOptions {
  std::size_t instances = 2;
  bool every_kind = false;
  QueryConfig config{};
  std::int32_t standbys = 0;
};

/// That topology on four partitions.
class WordsCluster : public QueryCluster {
 public:
  explicit WordsCluster(const WordsOptions& options = {});

  /// With no word, a tombstone.
  void put(const std::string& key, const std::optional<std::string>& word, std::int64_t time_ms = 0,
           std::optional<Partition> to = {});
  /// Puts the keys "k000" and on, each with a word of its own that is `padding` longer.
  void fill(int keys, std::size_t padding = 0);

  /// What kLatest should come to hold.
  const Words& expected() const { return expected_; }
  /// Options that wait for all that was put.
  ReadOptions fresh() const;

 private:
  Words expected_;
  std::map<Partition, RecordPlace> last_;
};

/// Keeps a copy of some of kLatest by watching it, on a thread of its own.
class Mirror {
 public:
  /// `on_event` is called after each event has been applied, and may block.
  explicit Mirror(Queries queries, KeyRange keys = {}, std::function<void()> on_event = [] {});

  /// Throws if the watch fails, or is never in sync with exactly this.
  void await(const Words& expected) const;
  int resets() const;
  std::optional<QueryError> failure() const;

 private:
  void apply(const WatchEvent<std::string, std::string>& event);

  mutable std::mutex mutex_;
  Words words_;
  bool synced_ = false;
  int resets_ = 0;
  std::optional<QueryError> failure_;
  std::jthread thread_;
};

}  // namespace weir::test
