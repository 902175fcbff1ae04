// How values become bytes and back.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>

#include <weir/result.h>
#include <weir/types.h>

namespace weir {

/// Specialise this to use a type of your own in topics and stores:
///
///     template <> struct weir::Codec<Point> {
///       static Bytes encode(const Point& value, std::string& buffer);
///       static Point decode(Bytes bytes);  // throws BadRecord
///     };
///
/// `encode` returns a view of `value` or of `buffer`, which arrives empty. Equal keys must give
/// equal bytes. Both are called from several threads at once, and neither ever sees a null.
///
/// For queries to show the type as JSON, add `static std::string to_json(const Point&)` and
/// `static Point from_json(std::string_view)`.
template <class T>
struct Codec;

template <class T>
concept Encodable = requires(const T& value, std::string& buffer, Bytes bytes) {
  { Codec<T>::encode(value, buffer) } -> std::same_as<Bytes>;
  { Codec<T>::decode(bytes) } -> std::same_as<T>;
};

/// Bytes as they are, with no copy.
template <>
struct Codec<Bytes> {
  static Bytes encode(Bytes value, std::string& /*buffer*/) { return value; }
  static Bytes decode(Bytes bytes) { return bytes; }
};

template <>
struct Codec<std::string> {
  static Bytes encode(const std::string& value, std::string& /*buffer*/) { return value; }
  static std::string decode(Bytes bytes) { return std::string(bytes); }
};

/// Numbers, big-endian, as Java's Short, Integer, Long, Float and Double serializers write them.
template <class T>
  requires(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(std::int64_t) && !std::same_as<T, bool>)
struct Codec<T> {
  static Bytes encode(T value, std::string& buffer) {
    const Image image = big_endian(std::bit_cast<Image>(value));
    return buffer.assign(image.data(), image.size());
  }

  static T decode(Bytes bytes) {
    if (bytes.size() != sizeof(T)) {
      throw BadRecord("expected a binary number of " + std::to_string(sizeof(T)) +
                      " bytes but found " + std::to_string(bytes.size()) +
                      "; if the topic holds numbers as text, read them as std::string");
    }
    Image image{};
    bytes.copy(image.data(), image.size());
    return std::bit_cast<T>(big_endian(image));
  }

 private:
  using Image = std::array<char, sizeof(T)>;

  static Image big_endian(Image image) {
    if constexpr (std::endian::native == std::endian::little) {
      std::reverse(image.begin(), image.end());
    }
    return image;
  }
};

/// Generated protobuf messages, known by their shape so that this header needs none of protobuf's.
template <class T>
concept ProtobufMessage = requires(T message, std::string* out) {
  { message.AppendToString(out) } -> std::same_as<bool>;
  { message.ParseFromArray(nullptr, 0) } -> std::same_as<bool>;
  message.GetTypeName();
};

template <ProtobufMessage T>
struct Codec<T> {
  static Bytes encode(const T& message, std::string& buffer) {
    if (!message.AppendToString(&buffer)) {
      throw BadRecord("this " + std::string(message.GetTypeName()) + " cannot be serialised");
    }
    return buffer;
  }

  static T decode(Bytes bytes) {
    T message;
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      throw BadRecord("the bytes are not a protobuf " + std::string(message.GetTypeName()));
    }
    return message;
  }
};

/// Encodes a key or value that may be null, reusing `buffer`.
template <class T>
NullableBytes encode_nullable(const T* value, std::string& buffer) {
  if (value == nullptr) return std::nullopt;
  buffer.clear();
  return Codec<T>::encode(*value, buffer);
}

}  // namespace weir
