// Rows as the user's own types.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <tuple>

#include <weir/codec.h>
#include <weir/row.h>

namespace google::protobuf {
class Message;
}

namespace weir {

/// Ties a column to a member, of any type that Cell::as gives.
template <class T, class Member>
struct Column {
  constexpr Column(std::string_view column, Member T::* pointer) : name(column), member(pointer) {}

  std::string_view name;
  Member T::* member;
};

/// Specialise this to map rows to a struct of your own:
///
///     template <> struct weir::RowMapping<Order> {
///       static constexpr std::tuple kColumns{Column("id", &Order::id),
///                                            Column("total", &Order::total)};
///     };
template <class T>
struct RowMapping;

namespace detail {

template <class T>
concept HasRowMapping = requires { RowMapping<T>::kColumns; };

void fill_message(const Row& row, google::protobuf::Message& message);

}  // namespace detail

/// A struct with a RowMapping, or a protobuf message, whose fields take the columns of the same
/// names. Other columns are ignored. Throws BadRecord, naming the column, if one does not fit.
template <class T>
T from_row(const Row& row) {
  T value{};
  if constexpr (detail::HasRowMapping<T>) {
    const auto read = [&]<class Owner, class Member>(const Column<Owner, Member>& column) {
      value.*column.member = row.get<Member>(column.name);
    };
    std::apply([&](const auto&... columns) { (read(columns), ...); }, RowMapping<T>::kColumns);
  } else {
    constexpr bool kIsMessage = std::convertible_to<T&, google::protobuf::Message&>;
    static_assert(kIsMessage, "from_row() wants a protobuf message or a type with a RowMapping");
    if constexpr (kIsMessage) detail::fill_message(row, value);
  }
  return value;
}

/// The mapped members of a struct with a RowMapping.
template <class T>
Row to_row(const T& value) {
  Row row;
  std::apply([&](const auto&... columns) { (row.set(columns.name, value.*columns.member), ...); },
             RowMapping<T>::kColumns);
  return row;
}

/// A struct with a RowMapping is a JSON object of its mapped members, unless it has a Codec too.
template <detail::HasRowMapping T>
struct Codec<T> {
  static Bytes encode(const T& value, std::string& buffer) {
    return Codec<Row>::encode(to_row(value), buffer);
  }
  static T decode(Bytes bytes) { return from_json(bytes); }

  static std::string to_json(const T& value) { return to_row(value).to_json(); }
  static T from_json(std::string_view json) { return from_row<T>(Row::from_json(json)); }
};

}  // namespace weir
