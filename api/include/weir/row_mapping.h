// Rows as the user's own types.
#pragma once

#include <concepts>
#include <string_view>
#include <tuple>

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
void fill_message(const Row& row, google::protobuf::Message& message);
}

/// A struct with a RowMapping, or a protobuf message, whose fields take the columns of the same
/// names. Other columns are ignored. Throws BadRecord, naming the column, if one does not fit.
template <class T>
T from_row(const Row& row) {
  T value{};
  if constexpr (requires { RowMapping<T>::kColumns; }) {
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

}  // namespace weir
