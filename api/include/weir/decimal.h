// Exact decimal numbers, as SQL's NUMERIC and DECIMAL hold them.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include <weir/result.h>
#include <weir/types.h>

namespace weir {

enum class Rounding : std::uint8_t { kHalfAwayFromZero, kHalfToEven, kTowardZero };

/// An integer of any size times ten to the power of minus `scale`, or one of PostgreSQL's NaN,
/// Infinity and -Infinity. Arithmetic is exact, and only the calls that take a Rounding round.
/// As in PostgreSQL, 1.5 equals 1.50, and NaN equals itself and is greater than all else.
///
/// A value type. Whatever would pass the limits below throws BadRecord.
class Decimal {
 public:
  /// PostgreSQL's limits: the digits before the point, and those after it.
  static constexpr std::int32_t kMaxWholeDigits = 131'072;
  static constexpr std::int32_t kMaxScale = 16'383;

  Decimal() = default;
  template <std::signed_integral T>
  Decimal(T whole) : Decimal(whole, 0) {}
  /// `Decimal(1999, 2)` is 19.99.
  Decimal(std::int64_t unscaled, std::int32_t scale);
  /// Reads "-12.50", "1.2E+5", "NaN" or "Infinity". Throws BadRecord on anything else.
  explicit Decimal(std::string_view text);

  static std::optional<Decimal> parse(std::string_view text);
  /// From a big-endian two's complement integer, as Kafka Connect and Avro write decimals.
  static Decimal from_unscaled(Bytes unscaled, std::int32_t scale);

  bool is_finite() const { return kind_ == Kind::kFinite; }
  bool is_nan() const { return kind_ == Kind::kNan; }
  /// -1, 0 or 1. That of NaN is 1.
  int sign() const;
  std::int32_t scale() const { return scale_; }
  /// The shortest big-endian two's complement form of the unscaled integer.
  Bytes unscaled() const { return unscaled_; }

  /// Plain notation with all the digits of the scale: "649.00".
  std::string to_string() const;
  /// Nothing, unless this is a whole number that fits.
  std::optional<std::int64_t> to_integer() const;
  /// The nearest double.
  double to_double() const;

  /// This number with exactly `scale` digits after the point. SQL rounds halves away from zero.
  Decimal rescaled(std::int32_t scale, Rounding rounding = Rounding::kHalfAwayFromZero) const;
  /// The quotient, with `scale` digits after the point. Throws BadRecord if `divisor` is zero.
  Decimal divided_by(const Decimal& divisor, std::int32_t scale,
                     Rounding rounding = Rounding::kHalfAwayFromZero) const;

  Decimal operator-() const;
  friend Decimal operator+(const Decimal& left, const Decimal& right);
  friend Decimal operator*(const Decimal& left, const Decimal& right);
  friend Decimal operator-(const Decimal& left, const Decimal& right) { return left + -right; }
  Decimal& operator+=(const Decimal& other) { return *this = *this + other; }
  Decimal& operator-=(const Decimal& other) { return *this = *this - other; }
  Decimal& operator*=(const Decimal& other) { return *this = *this * other; }

  friend std::weak_ordering operator<=>(const Decimal& left, const Decimal& right);
  friend bool operator==(const Decimal& left, const Decimal& right) {
    return std::is_eq(left <=> right);
  }
  friend std::ostream& operator<<(std::ostream& out, const Decimal& value);

 private:
  enum class Kind : std::uint8_t { kMinusInfinity, kFinite, kInfinity, kNan };  // In order.

  static Decimal special(Kind kind);

  std::string unscaled_ = std::string(1, '\0');
  std::int32_t scale_ = 0;
  Kind kind_ = Kind::kFinite;
};

template <class T>
struct Codec;

/// As text. 1.5 and 1.50 give different bytes, so bring decimals to one scale to use them as keys.
template <>
struct Codec<Decimal> {
  static Bytes encode(const Decimal& value, std::string& buffer) {
    return buffer = value.to_string();
  }
  static Decimal decode(Bytes bytes) { return Decimal(bytes); }
};

}  // namespace weir
