// The binary form of what assembly stores and sends. See docs/formats/assembly.md.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/change.h>
#include <weir/result.h>
#include <weir/store.h>
#include <weir/types.h>

namespace weir::cdc::wire {

inline constexpr std::uint8_t kVersion = 1;

// A struct takes part by listing its members once, for both directions:
//
//     static void fields(auto& self, auto& io) { io(self.first, self.second); }

template <class T>
concept Scalar = std::integral<T> || std::is_enum_v<T>;

/// Appends the version, and then whatever it is called with.
class Writer {
 public:
  explicit Writer(std::string& out) : out_(&out) { put(kVersion); }

  void operator()(const auto&... values) { (put(values), ...); }

 private:
  void put(Scalar auto value) {
    auto rest = static_cast<std::uint64_t>(value);
    for (; rest >= 0x80U; rest >>= 7U) out_->push_back(static_cast<char>(rest | 0x80U));
    out_->push_back(static_cast<char>(rest));
  }
  void put(Bytes bytes) {
    put(bytes.size());
    out_->append(bytes);
  }
  void put(const Position& position) { put(position.bytes()); }
  template <class Unit>
  void put(std::chrono::sys_time<Unit> time) {
    put(time.time_since_epoch().count());
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }
  template <class K, class V, class Less>
  void put(const std::map<K, V, Less>& entries) {
    put(entries.size());
    for (const auto& [key, value] : entries) (*this)(key, value);
  }
  template <class T>
    requires requires(const T& value, Writer& io) { T::fields(value, io); }
  void put(const T& value) {
    T::fields(value, *this);
  }

  std::string* out_;
};

/// Throws BadRecord if the bytes are damaged, and Fatal if a newer Weir wrote them.
class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {
    const std::uint64_t version = number();
    if (version > kVersion) {
      throw Fatal("found assembly data of format " + std::to_string(version) +
                  ", which a newer Weir wrote; run that version or a later one");
    }
  }

  void operator()(auto&... values) { (get(values), ...); }
  bool done() const { return rest_.empty(); }

 private:
  [[noreturn]] static void refuse() { throw BadRecord("assembly data is damaged or cut short"); }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80U) return value;
    }
    refuse();
  }
  /// Every element takes a byte at least, so a count is bounded by what remains.
  std::size_t count() {
    const std::uint64_t value = number();
    if (value > rest_.size()) refuse();
    return value;
  }

  template <Scalar T>
  void get(T& value) {
    value = static_cast<T>(number());
  }
  void get(Bytes& bytes) {
    const std::size_t size = count();
    bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
  }
  void get(std::string& text) {
    Bytes bytes;
    get(bytes);
    text = bytes;
  }
  void get(Position& position) {
    Bytes bytes;
    get(bytes);
    position = bytes.empty() ? Position() : Position::from_bytes(bytes);
  }
  template <class Unit>
  void get(std::chrono::sys_time<Unit>& time) {
    time = std::chrono::sys_time<Unit>(Unit(static_cast<std::int64_t>(number())));
  }
  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (number() != 0) get(value.emplace());
  }
  template <class T>
  void get(std::vector<T>& values) {
    values.clear();
    for (std::size_t left = count(); left > 0; --left) get(values.emplace_back());
  }
  template <class K, class V, class Less>
  void get(std::map<K, V, Less>& entries) {
    entries.clear();
    for (std::size_t left = count(); left > 0; --left) {
      K key{};
      get(key);
      get(entries[key]);
    }
  }
  template <class T>
    requires requires(T& value, Reader& io) { T::fields(value, io); }
  void get(T& value) {
    T::fields(value, *this);
  }

  Bytes rest_;
};

std::string encode(const auto& value) {
  std::string bytes;
  Writer write(bytes);
  write(value);
  return bytes;
}

/// Damage to a store is no fault of the record at hand, so it stops the program.
template <class T>
T decode_stored(NullableBytes bytes) {
  try {
    T value{};
    Reader read(bytes.value_or(Bytes()));
    read(value);
    return value;
  } catch (const BadRecord& bad) {
    throw Fatal(std::string(bad.what()) + "; delete the state directory to have it restored");
  }
}

/// A store key: a tag, and numbers that sort as they should.
std::string key(char tag, std::integral auto... numbers) {
  std::string bytes(1, tag);
  [[maybe_unused]] const auto append = [&](std::uint64_t number) {
    for (unsigned shift = 64; shift > 0; shift -= 8) {
      bytes.push_back(static_cast<char>(number >> (shift - 8)));
    }
  };
  (append(static_cast<std::uint64_t>(numbers)), ...);
  return bytes;
}

/// FNV-1a. Its values are stored, which rules out std::hash.
inline std::uint64_t fingerprint(Bytes bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3U;
  return hash;
}

/// A value that lives in memory, and is written under one key at each commit that finds it changed.
template <class T>
class Saved {
 public:
  Saved(Store& store, std::string key) : store_(&store), key_(std::move(key)) {
    if (const NullableBytes bytes = store.get(key_)) value_ = decode_stored<T>(bytes);
    saved_ = encode(value_);
  }

  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

  void save() {
    std::string bytes = encode(value_);
    if (bytes == saved_) return;
    store_->put(key_, bytes);
    saved_ = std::move(bytes);
  }

 private:
  Store* store_;
  std::string key_;
  T value_{};
  std::string saved_;
};

}  // namespace weir::cdc::wire
