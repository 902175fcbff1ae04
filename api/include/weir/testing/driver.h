#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/codec.h>
#include <weir/config.h>
#include <weir/graph.h>
#include <weir/progress.h>
#include <weir/result.h>
#include <weir/store_spec.h>
#include <weir/stream.h>
#include <weir/testing/simulation.h>

namespace weir {

class Queries;

struct DriverOptions {
  /// For the topics that the driver has to create.
  std::int32_t partitions = 3;
  /// Picks the order of delivery across partitions, in place of time order.
  std::optional<std::uint64_t> seed{};
  /// If not zero, the application crashes and restarts by itself, once in about this many steps,
  /// at points that the seed picks: between steps, and between the parts of a commit.
  std::int32_t steps_between_crashes = 0;
  /// Its brokers and state directory are not used, it logs only to a `log` of yours, and its id is
  /// "test", so dead letters go to `weir.test.dead-letters`.
  Config config{};
  /// In place of one instance, and of `steps_between_crashes`.
  std::optional<Simulation> simulation{};
};

/// A committed record, copied out of a topic. Bytes become strings.
template <class K, class V>
struct Written {
  std::optional<Owned<K>> key{};
  std::optional<Owned<V>> value{};
  Timestamp time{};
  std::vector<std::pair<std::string, std::optional<std::string>>> headers{};
  Partition partition{};
  Offset offset{};
};

/// Runs a topology on the real engine with no broker, threads, files or sleeps. Time is virtual,
/// and the same calls always give the same results. Used by one thread.
///
/// A mistake in the test itself, such as a topology that does not build, throws std::runtime_error.
class TestDriver {
 public:
  explicit TestDriver(const Result<Topology>& topology, const DriverOptions& options = {});
  ~TestDriver();

  /// Creates a topic with a partition count of its own, or grows it.
  void create_topic(std::string_view name, std::int32_t partitions);

  /// Appends a record, stamped with the virtual time unless given one. Nothing runs yet.
  template <class K, class V>
  void write(Topic<K, V> topic, const std::optional<std::type_identity_t<K>>& key,
             const std::optional<std::type_identity_t<V>>& value,
             std::optional<Timestamp> time = {}) {
    std::string key_buffer;
    std::string value_buffer;
    write_raw(topic.name, {.key = encode_nullable(key ? &*key : nullptr, key_buffer),
                           .value = encode_nullable(value ? &*value : nullptr, value_buffer),
                           .time = time.value_or(now())});
  }
  void write_raw(std::string_view topic, const RawRecord& record, std::optional<Partition> to = {});

  /// Appends a file of `kcat -C -J` lines, which may be compressed with zstd.
  void load_capture(const std::string& path);

  /// Runs until all that was written has been processed and committed. Once the application has
  /// stopped with an error, this returns it until the next restart.
  Status run();
  /// Runs a few records' worth, committing only if that is due. Returns whether work remains.
  Result<bool> step();
  /// Runs, lets time pass, and runs again.
  Status advance(Duration by);
  /// Ends the input, as a capture ends: time passes every deadline, and unfinished work is an
  /// error.
  Status finish();

  /// Kills the application where it stands. Its open transaction is left open, and its disk loses
  /// some of what was not flushed.
  void crash_and_restart();
  /// The same, and the state directory is gone too.
  void lose_disk_and_restart();
  /// Stops the application cleanly, and starts it with another topology. A simulation replaces its
  /// instances one at a time, as it runs. Earlier `queries()` stop answering.
  void upgrade(const Result<Topology>& topology);

  /// Runs, and returns the records committed to `topic` since the last read, partition by
  /// partition. Throws if the application stops with an error that no call has yet returned.
  template <class K, class V>
  std::vector<Written<K, V>> read(Topic<K, V> topic) {
    std::vector<Written<K, V>> records;
    for (auto& raw : read_raw(topic.name)) {
      records.push_back({decode<Owned<K>>(raw.key), decode<Owned<V>>(raw.value), raw.time,
                         std::move(raw.headers), raw.partition, raw.offset});
    }
    return records;
  }

  /// Runs as `read` does, and returns the committed value from whichever partition has the key.
  template <class Declared>
  std::optional<Owned<typename Declared::Value>> get(const Declared& store,
                                                     const typename Declared::Key& key) {
    std::string buffer;
    const auto found =
        scan(store, {.keys = KeyRange::only(Codec<typename Declared::Key>::encode(key, buffer))});
    if (found.empty()) return std::nullopt;
    return found.back().value;
  }

  /// Runs as `read` does, and returns a store's committed entries, from all partitions, by key.
  template <class Declared>
  auto scan(const Declared& store, const StoreSelection& selection = {}) {
    using Key = typename Declared::Key;
    using Value = typename Declared::Value;
    std::vector<Stored<Key, Value>> entries;
    for (const auto& raw : scan_raw(store.name, selection)) {
      entries.push_back({Codec<Owned<Key>>::decode(raw.key), Codec<Owned<Value>>::decode(raw.value),
                         raw.time, raw.window});
    }
    return entries;
  }

  /// The reads that a service would make, of queryable stores; include <weir/query.h>. They run the
  /// application only while they have to wait, and fail once it has nothing left to do.
  Queries queries();

  /// Counts start again from zero at each restart. In a simulation, they are one instance's.
  Progress progress() const;
  std::int64_t restarts() const;
  /// How many faults of each kind a simulation has met.
  Totals faults() const;
  Timestamp now() const;

 private:
  class Rig;

  template <class T>
  static std::optional<T> decode(const std::optional<std::string>& bytes) {
    if (!bytes) return std::nullopt;
    return Codec<T>::decode(*bytes);
  }

  std::vector<Written<Bytes, Bytes>> read_raw(std::string_view topic);
  std::vector<Stored<Bytes, Bytes>> scan_raw(std::string_view store, StoreSelection selection);

  std::unique_ptr<Rig> rig_;
};

}  // namespace weir
