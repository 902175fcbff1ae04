// The kinds of window, and the keys of their results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <weir/codec.h>
#include <weir/detail/callbacks.h>
#include <weir/types.h>

namespace weir {

// Each kind has two more fields.
//
// `grace` is how long a window waits for records that are out of order, by the latest time that its
// aggregate has seen in that task.
//
// `idle_timeout`, unless zero, lets the wall clock close windows once the aggregate has had no
// record for that long and none is waiting in the task's topics. See docs/windows.md.

/// Windows that lie end to end. Each includes its start but not its end.
struct Tumbling {
  Duration size{};
  Duration grace{};
  Duration offset{};  ///< One window starts this long after the Unix epoch.
  Duration idle_timeout{};
};

/// The same, but one starts every `advance`, so they overlap.
struct Hopping {
  Duration size{};
  Duration advance{};
  Duration grace{};
  Duration offset{};
  Duration idle_timeout{};
};

/// A window for each distinct set of a key's records that are at most `size` apart. It includes
/// both its ends.
struct Sliding {
  Duration size{};
  Duration grace{};
  Duration idle_timeout{};
};

/// A key's records that follow each other by at most `gap`. It runs from the first to the last.
struct Session {
  Duration gap{};
  Duration grace{};
  Duration idle_timeout{};
};

/// A key in a window. Its bytes are those of Kafka Streams' SessionWindowedSerde: the key, the end
/// and the start.
template <class K>
struct Windowed {
  K key{};
  Window window{};

  friend auto operator<=>(const Windowed&, const Windowed&) = default;
};

/// The same without the end, for a topic that Kafka Streams' TimeWindowedSerde reads or wrote.
template <class K>
struct TimeWindowed {
  K key{};
  Timestamp start{};

  friend auto operator<=>(const TimeWindowed&, const TimeWindowed&) = default;
};

namespace detail {

inline void append_milliseconds(std::string& out, Timestamp time) {
  std::string number;
  out += Codec<std::int64_t>::encode(time.time_since_epoch().count(), number);
}

/// Removes it from the end of `bytes`.
inline Timestamp take_last_milliseconds(Bytes& bytes) {
  constexpr std::size_t kWidth = sizeof(std::int64_t);
  if (bytes.size() < kWidth) throw BadRecord("the bytes are too few for a key with a window");
  const Bytes number = bytes.substr(bytes.size() - kWidth);
  bytes.remove_suffix(kWidth);
  return Timestamp(Duration(Codec<std::int64_t>::decode(number)));
}

}  // namespace detail

template <Encodable K>
struct Codec<Windowed<K>> {
  static Bytes encode(const Windowed<K>& windowed, std::string& buffer) {
    buffer.resize(detail::encode_copy(windowed.key, buffer).size());
    detail::append_milliseconds(buffer, windowed.window.end);
    detail::append_milliseconds(buffer, windowed.window.start);
    return buffer;
  }

  static Windowed<K> decode(Bytes bytes) {
    const Timestamp start = detail::take_last_milliseconds(bytes);
    const Timestamp end = detail::take_last_milliseconds(bytes);
    return {Codec<K>::decode(bytes), {start, end}};
  }
};

template <Encodable K>
struct Codec<TimeWindowed<K>> {
  static Bytes encode(const TimeWindowed<K>& windowed, std::string& buffer) {
    buffer.resize(detail::encode_copy(windowed.key, buffer).size());
    detail::append_milliseconds(buffer, windowed.start);
    return buffer;
  }

  static TimeWindowed<K> decode(Bytes bytes) {
    const Timestamp start = detail::take_last_milliseconds(bytes);
    return {Codec<K>::decode(bytes), start};
  }
};

}  // namespace weir
