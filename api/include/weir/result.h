#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

#include <weir/detail/check.h>

namespace weir {

/// An expected failure, in words for a person: the place, the cause and the remedy.
struct Error {
  std::string message;
};

/// A value, or the reason that there is none. Asking for the one it does not hold aborts.
template <class T, class E = Error>
class [[nodiscard]] Result {
 public:
  Result(T value) : held_(std::in_place_index<0>, std::move(value)) {}
  Result(E error) : held_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return held_.index() == 0; }
  explicit operator bool() const { return ok(); }

  T& operator*() & { return *held<0>(held_); }
  const T& operator*() const& { return *held<0>(held_); }
  T operator*() && { return std::move(*held<0>(held_)); }
  T* operator->() { return held<0>(held_); }
  const T* operator->() const { return held<0>(held_); }
  const E& error() const { return *held<1>(held_); }

 private:
  template <std::size_t Index>
  static auto* held(auto& variant) {
    auto* alternative = std::get_if<Index>(&variant);
    detail::check(alternative != nullptr, "a Result is asked only for what it holds");
    return alternative;
  }

  std::variant<T, E> held_;
};

/// Success, which is `{}`, or the reason for a failure.
template <class E>
class [[nodiscard]] Result<void, E> {
 public:
  Result() = default;
  Result(E error) : error_(std::move(error)) {}

  bool ok() const { return !error_; }
  explicit operator bool() const { return ok(); }

  const E& error() const {
    detail::check(error_.has_value(), "a Result is asked only for what it holds");
    return *error_;
  }

 private:
  std::optional<E> error_;
};

using Status = Result<void>;

/// Thrown by a codec or a processor when the record at hand cannot be processed. It meets the
/// bad-record policy, as does any other exception but the two below.
class BadRecord : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown when something other than the record is at fault for now, such as a schema registry that
/// is down. The call is undone and made again after a pause; nothing is skipped or dead-lettered.
class TryAgain : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown to stop the application, whatever the bad-record policy. Uncommitted work is discarded,
/// so a restart goes on from the last commit.
class Fatal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weir
