// What a store says about itself, so that tests and queries can read it from outside its task.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <weir/codec.h>
#include <weir/detail/function_ref.h>
#include <weir/store.h>
#include <weir/types.h>

namespace google::protobuf {
class Message;
}

namespace weir {

/// How long an entry lasts after it was last written.
struct TimeToLive {
  Duration duration{};  ///< Zero: for ever.
  TimeDomain clock = TimeDomain::kStreamTime;
};

/// What the bytes of a key or value mean, as far as showing them as JSON goes.
struct DataType {
  enum class Kind : std::uint8_t { kOpaque, kText, kSigned, kUnsigned, kFloat, kProtobuf, kCustom };

  Kind kind = Kind::kOpaque;
  std::size_t width = 0;                                      ///< Of a number, in bytes.
  const google::protobuf::Message& (*prototype)() = nullptr;  ///< For kProtobuf.
  /// For kCustom. Both throw BadRecord.
  std::string (*to_json)(Bytes encoded) = nullptr;
  std::string (*from_json)(std::string_view json) = nullptr;
  /// Where nothing above tells two types apart, this does, so that an upgrade can be checked.
  const std::type_info* cpp_type = nullptr;

  template <class T>
  static DataType of() {
    DataType type = classify<T>();
    type.cpp_type = &typeid(T);
    return type;
  }

 private:
  template <class T>
  static DataType classify() {
    if constexpr (requires(const T& value) { Codec<T>::to_json(value); }) {
      return {.kind = Kind::kCustom,
              .to_json = [](Bytes encoded) { return Codec<T>::to_json(Codec<T>::decode(encoded)); },
              .from_json =
                  [](std::string_view json) {
                    std::string buffer;
                    return std::string(Codec<T>::encode(Codec<T>::from_json(json), buffer));
                  }};
    } else if constexpr (ProtobufMessage<T> && requires { T::descriptor(); }) {
      return {.kind = Kind::kProtobuf, .prototype = []() -> const google::protobuf::Message& {
                return T::default_instance();
              }};
    } else if constexpr (std::is_floating_point_v<T>) {
      return {Kind::kFloat, sizeof(T)};
    } else if constexpr (std::is_integral_v<T>) {
      return {std::is_signed_v<T> ? Kind::kSigned : Kind::kUnsigned, sizeof(T)};
    } else {
      return {std::same_as<T, std::string> ? Kind::kText : Kind::kOpaque};
    }
  }
};

enum class StoreKind : std::uint8_t {
  kKeyValue,
  kWindow,
  kSession,
  kVersioned,
  kConsistent,
  kTimers
};

/// Which entries to read. A store ignores what does not apply to its kind.
struct StoreSelection {
  KeyRange keys{};  ///< Of encoded keys.
  /// Windows that start in this span, or sessions that overlap it. Both ends are included.
  Window during{Timestamp::min(), Timestamp::max()};
  std::optional<Timestamp> as_of{};  ///< For a versioned store. None: the latest.
  std::optional<CommitNumber> at{};  ///< For a consistent store. None: all that it has applied.
  Timestamp now{};                   ///< The wall clock, which a time to live may go by.
  std::string after{};               ///< An entry's `cursor`, to go on after that entry.
  /// For a consistent store: leaves out the last commits, whose Position::bytes this is true of.
  std::function<bool(Bytes position)> is_past{};
};

/// A view of one entry, valid until the visitor returns.
struct StoreEntry {
  Bytes key;
  Bytes value;
  Timestamp time{};
  std::optional<Window> window{};
  /// Sorts as the entries do, by key and then by window, in whichever partition they are.
  Bytes cursor{};
};

/// What owns a T: a view of bytes becomes a string.
template <class T>
using Owned = std::conditional_t<std::is_same_v<T, Bytes>, std::string, T>;

/// An entry, copied out of a store.
template <class K, class V>
struct Stored {
  Owned<K> key{};
  Owned<V> value{};
  Timestamp time{};
  std::optional<Window> window{};
};

/// How one kind of store arranges its entries in a Store. It has no state, and lasts for ever.
class StoreLayout {
 public:
  using Visitor = detail::FunctionRef<bool(const StoreEntry&)>;

  virtual ~StoreLayout() = default;

  virtual StoreKind kind() const = 0;
  /// Visits the selected entries of one partition in order, until `visit` returns false. Throws
  /// BadRecord if the selection asks for what is no longer kept.
  virtual void read(StoreReader& store, const StoreSelection& selection, Visitor visit) const = 0;
  /// The encoded key whose entries change when `stored_key` is written. None for bookkeeping.
  virtual std::optional<std::string> key_of(Bytes stored_key) const = 0;
};

/// A store that an operator creates. A declared store, such as a KeyValueStore, converts to one.
/// A bare name makes a store whose bytes only its operator understands.
struct StoreSpec {
  StoreSpec(std::string bare_name) : name(std::move(bare_name)) {}
  StoreSpec(const char* bare_name) : name(bare_name) {}

  template <class K, class V>
  static StoreSpec of(std::string_view name, const StoreLayout& layout, bool queryable) {
    static_assert(Encodable<K> && Encodable<V>, "a store's key and value types need a weir::Codec");
    StoreSpec spec{std::string(name)};
    spec.layout = &layout;
    spec.queryable = queryable;
    spec.key = DataType::of<K>();
    spec.value = DataType::of<V>();
    return spec;
  }

  std::string name;
  const StoreLayout* layout = nullptr;
  bool queryable = false;
  /// Promises that each key is in the partition where a record with that key would be sent, if the
  /// stage's inputs are partitioned that way. A query then asks no other partition for it.
  bool keyed_by_record = false;
  TimeToLive ttl{};
  DataType key{};
  DataType value{};
  /// Whatever else its entries' meaning depends on, in words, such as "windows of 60000 ms". The
  /// manifest records it, and a start with another shape is refused.
  std::string shape{};
};

}  // namespace weir
