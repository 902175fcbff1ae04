// What queries take and give. These are all plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <weir/codec.h>
#include <weir/commit.h>
#include <weir/result.h>
#include <weir/store.h>
#include <weir/store_spec.h>
#include <weir/types.h>

namespace weir {

/// The numbers are gRPC's status codes.
enum class QueryFault : std::uint8_t {
  kCancelled = 1,
  kInvalid = 3,      ///< A mistake in the request.
  kTimedOut = 4,     ///< What it was to wait for has not been applied yet.
  kNoSuchStore = 5,  ///< A missing key is never an error.
  kOverLimit = 8,    ///< See QueryLimits.
  kPruned = 11,      ///< The time or the commit is older than what the store keeps.
  kInternal = 13,
  kUnavailable = 14,  ///< A task has no owner that can answer just now. Try again.
};

struct QueryError {
  QueryFault fault = QueryFault::kInternal;
  std::string message{};
};

template <class T>
using QueryResult = Result<T, QueryError>;

/// One record of an input topic, as its producer was told.
struct RecordPlace {
  std::string topic{};
  Partition partition{};
  Offset offset{};
};

/// What has to have been applied before a read. Set at most one of the last four.
struct Applied {
  std::vector<RecordPlace> records{};
  std::string lsn{};                     ///< PostgreSQL's, as in "0/16B3748".
  std::string gtid{};                    ///< MySQL's or MariaDB's, of one server.
  std::string binlog{};                  ///< As in "binlog.000002:1234".
  std::optional<CommitNumber> commit{};  ///< Of a cut, from any instance.
};

struct ReadOptions {
  /// For windows that start in this span, or sessions that overlap it. Both ends are included.
  Window during{Timestamp::min(), Timestamp::max()};
  std::optional<Timestamp> as_of{};  ///< For a versioned store. None: the latest.
  std::optional<CommitNumber> at{};  ///< For consistent stores. None: the cut.

  Applied after{};
  /// Reads consistent stores as the database was at the LSN, GTID or binlog place of `after`, and
  /// not at the cut that has passed it.
  bool exactly = false;
  /// Which timeline `at` and `after` are about, if the stores follow several.
  std::string timeline{};
  /// Takes the answer of an owner that the broker has not confirmed, and so may have been replaced.
  bool allow_stale = false;
  /// Takes the answer of a standby that had everything at most this long ago. It is for gets and
  /// scans, with no `after`, of stores that are not consistent.
  std::optional<Duration> standby_within{};

  /// For the whole call. With none, each wait in it ends after QueryLimits::wait.
  std::optional<Duration> timeout{};
  std::stop_token stop{};
};

struct ScanOptions {
  KeyRange keys{};         ///< Of encoded keys. See encode_key.
  std::int64_t limit = 0;  ///< 0 means QueryLimits::scan_entries, which also caps it.
  std::string resume{};    ///< What the same scan last returned.
};

template <class K>
std::string encode_key(const K& key) {
  std::string buffer;
  return std::string(Codec<K>::encode(key, buffer));
}

template <class T>
struct Answer {
  T values{};
  /// Where the consistent stores were read. One that is older than the cut has only its commit.
  std::vector<Cut> cuts{};
  /// Set if a standby answered: how long ago the stalest of them last had everything.
  std::optional<Duration> standby_staleness{};
};

template <class Declared>
using MaybeValueOf = std::optional<Owned<typename Declared::Value>>;
template <class Declared>
using EntryOf = Stored<typename Declared::Key, typename Declared::Value>;

/// To be applied in the order of its fields.
template <class K, class V>
struct WatchEvent {
  /// Replaces all that one partition had for a key. With no entries, the key is gone.
  struct Change {
    Owned<K> key{};
    Partition partition{};
    std::vector<Stored<K, V>> entries{};
  };

  /// Forget everything: the whole range follows. A watch starts this way, and does so again when a
  /// task moves or the watcher has fallen behind.
  bool reset = false;
  std::vector<Stored<K, V>> entries{};  ///< Part of the range as it stands, to be added.
  std::vector<Change> changes{};
  /// The watcher now has the whole range. For a consistent store, it is exactly as at `cuts`.
  bool synced = false;
  std::vector<Cut> cuts{};
};

struct ScanEnd {
  std::string resume{};  ///< Empty if the scan reached the end of its range.
  std::vector<Cut> cuts{};
  std::optional<Duration> standby_staleness{};  ///< As in Answer.
};

struct StoreInfo {
  std::string name{};
  StoreKind kind = StoreKind::kKeyValue;
  std::string key_type{};  ///< "bytes", "text", "json", "int64", a protobuf message's name...
  std::string value_type{};
  std::string stage{};
  std::int32_t partitions = 0;
  std::vector<std::string> timelines{};
};

}  // namespace weir
