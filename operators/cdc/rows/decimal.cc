#include <algorithm>
#include <charconv>
#include <iterator>
#include <limits>
#include <ostream>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <boost/multiprecision/cpp_int.hpp>

#include <weir/decimal.h>

#include "operators/cdc/rows/stored.h"

namespace weir {
namespace {

using Big = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                          boost::multiprecision::et_off>;

constexpr std::size_t kSmallBytes = sizeof(std::int64_t);
constexpr std::size_t kSmallDigits = std::numeric_limits<std::int64_t>::digits10;
// An exponent or a negative scale may add this many zeros, so that a few bytes cannot ask for much.
constexpr std::int32_t kMaxImpliedZeros = 1000;

[[noreturn]] void refuse_size() {
  throw BadRecord("a decimal may have at most " + std::to_string(Decimal::kMaxWholeDigits) +
                  " digits before the point and " + std::to_string(Decimal::kMaxScale) +
                  " after it, and an exponent of at most " + std::to_string(kMaxImpliedZeros));
}

bool is_allowed_scale(std::int64_t scale) {
  return scale >= -kMaxImpliedZeros && scale <= Decimal::kMaxScale;
}

Big power_of_ten(std::int32_t exponent) { return pow(Big(10), static_cast<unsigned>(exponent)); }

void complement(std::string& bytes) {
  for (char& byte : bytes) byte = static_cast<char>(~static_cast<std::uint8_t>(byte));
}

// Boost knows only magnitudes. The complement of a negative n's image is the magnitude -n - 1.
Big big_of(Bytes image) {
  if (image.size() <= kSmallBytes) return cdc::integer_of(image);
  std::string magnitude(image);
  if (cdc::is_negative(image)) complement(magnitude);
  const std::vector<std::uint8_t> bytes(magnitude.begin(), magnitude.end());
  Big value;
  import_bits(value, bytes.begin(), bytes.end(), 8);
  return cdc::is_negative(image) ? -value - 1 : value;
}

std::string image_of(const Big& value) {
  std::string image(1, '\0');
  export_bits(value < 0 ? -value - 1 : value, std::back_inserter(image), 8);
  if (value < 0) complement(image);
  return image;
}

Bytes shortest(Bytes image) {
  while (image.size() > 1 && image[0] == (cdc::is_negative(image.substr(1)) ? '\xFF' : '\0')) {
    image.remove_prefix(1);
  }
  return image;
}

bool has_too_many_digits(Bytes image, std::int32_t scale) {
  const auto digits = static_cast<std::size_t>(Decimal::kMaxWholeDigits + scale);
  // A byte holds between two and three digits.
  if (image.size() * 3 <= digits) return false;
  return image.size() * 2 > digits ||
         abs(big_of(image)) >= power_of_ten(Decimal::kMaxWholeDigits + scale);
}

Decimal make(const Big& unscaled, std::int32_t scale) {
  return Decimal::from_unscaled(image_of(unscaled), scale);
}

Big unscaled_at(const Decimal& value, std::int32_t scale) {
  const Big unscaled = big_of(value.unscaled());
  return scale == value.scale() ? unscaled : unscaled * power_of_ten(scale - value.scale());
}

bool are_small_and_alike(const Decimal& left, const Decimal& right) {
  return left.scale() == right.scale() && left.unscaled().size() < kSmallBytes &&
         right.unscaled().size() < kSmallBytes;
}

Big rounded_quotient(const Big& dividend, const Big& divisor, Rounding rounding) {
  Big quotient;
  Big remainder;
  divide_qr(dividend, divisor, quotient, remainder);
  if (rounding == Rounding::kTowardZero) return quotient;
  const int against_half = Big(abs(remainder) * 2).compare(abs(divisor));
  const bool half_goes_up = rounding == Rounding::kHalfAwayFromZero || quotient % 2 != 0;
  if (against_half > 0 || (against_half == 0 && half_goes_up)) {
    quotient += dividend.sign() * divisor.sign();
  }
  return quotient;
}

// Takes a leading sign off `text`, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool minus = text.starts_with('-');
  if (minus || text.starts_with('+')) text.remove_prefix(1);
  return minus;
}

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// Unlike Boost's own reader, this never takes a leading zero to mean octal.
Decimal from_digits(std::string_view digits, bool minus, std::int32_t scale) {
  const auto small = [](std::string_view part) {
    std::int64_t value = 0;
    std::from_chars(part.data(), part.data() + part.size(), value);
    return value;
  };
  if (digits.size() <= kSmallDigits) return {minus ? -small(digits) : small(digits), scale};
  const std::size_t lead = digits.size() % kSmallDigits;
  const Big step = power_of_ten(kSmallDigits);
  Big value = small(digits.substr(0, lead));
  for (std::size_t at = lead; at < digits.size(); at += kSmallDigits) {
    value = value * step + small(digits.substr(at, kSmallDigits));
  }
  return make(minus ? -value : value, scale);
}

}  // namespace

Decimal::Decimal(std::int64_t unscaled, std::int32_t scale)
    : Decimal(from_unscaled(cdc::IntegerImage(unscaled).bytes(), scale)) {}

Decimal::Decimal(std::string_view text) {
  std::optional<Decimal> parsed = parse(text);
  if (!parsed) throw BadRecord("the text is not a decimal number such as -12.50, or is too large");
  *this = *std::move(parsed);
}

Decimal Decimal::special(Kind kind) {
  Decimal value;
  value.kind_ = kind;
  return value;
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  // The names in capitals are Debezium's.
  if (text == "NaN" || text == "NAN") return special(Kind::kNan);
  if (text == "Infinity" || text == "POSITIVE_INFINITY") return special(Kind::kInfinity);
  if (text == "-Infinity" || text == "NEGATIVE_INFINITY") return special(Kind::kMinusInfinity);

  const bool minus = take_sign(text);
  std::int64_t scale = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    std::string_view digits = text.substr(mark + 1);
    const bool shrinks = take_sign(digits);
    std::int32_t exponent = 0;
    const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), exponent);
    if (!is_digits(digits) || read.ec != std::errc()) return std::nullopt;
    scale = shrinks ? exponent : -exponent;
    text = text.substr(0, mark);
  }
  std::string digits(text);
  if (const std::size_t point = text.find('.'); point != std::string_view::npos) {
    digits.erase(point, 1);
    scale += static_cast<std::int64_t>(digits.size() - point);
  }
  if (!is_digits(digits) || !is_allowed_scale(scale)) return std::nullopt;
  digits.erase(0, digits.find_first_not_of('0'));
  if (std::ssize(digits) - scale > kMaxWholeDigits) return std::nullopt;
  return from_digits(digits, minus, static_cast<std::int32_t>(scale));
}

Decimal Decimal::from_unscaled(Bytes unscaled, std::int32_t scale) {
  if (unscaled.empty()) throw BadRecord("a decimal has no bytes");
  unscaled = shortest(unscaled);
  if (!is_allowed_scale(scale) || has_too_many_digits(unscaled, scale)) refuse_size();
  if (scale < 0) return make(big_of(unscaled) * power_of_ten(-scale), 0);
  Decimal value;
  value.unscaled_ = unscaled;
  value.scale_ = scale;
  return value;
}

int Decimal::sign() const {
  if (!is_finite()) return kind_ == Kind::kMinusInfinity ? -1 : 1;
  if (cdc::is_negative(unscaled_)) return -1;
  return unscaled_.size() == 1 && unscaled_[0] == '\0' ? 0 : 1;
}

std::string Decimal::to_string() const {
  if (is_nan()) return "NaN";
  if (!is_finite()) return sign() < 0 ? "-Infinity" : "Infinity";
  std::string text = unscaled_.size() <= kSmallBytes ? std::to_string(cdc::integer_of(unscaled_))
                                                     : big_of(unscaled_).str();
  if (scale_ == 0) return text;
  const std::size_t first = sign() < 0 ? 1 : 0;
  const auto scale = static_cast<std::size_t>(scale_);
  if (text.size() - first <= scale) text.insert(first, scale + 1 - (text.size() - first), '0');
  text.insert(text.size() - scale, 1, '.');
  return text;
}

std::optional<std::int64_t> Decimal::to_integer() const {
  const Decimal whole = rescaled(0, Rounding::kTowardZero);
  if (!is_finite() || whole.unscaled_.size() > kSmallBytes || whole != *this) return std::nullopt;
  return cdc::integer_of(whole.unscaled_);
}

double Decimal::to_double() const {
  double value = 0;
  detail::check(absl::SimpleAtod(to_string(), &value), "a decimal's text is a number");
  return value;
}

Decimal Decimal::rescaled(std::int32_t scale, Rounding rounding) const {
  if (!is_finite() || scale == scale_) return *this;
  if (scale > scale_ && std::cmp_less_equal(scale - scale_, kSmallDigits)) {
    std::int64_t one = 1;
    for (std::int32_t digit = scale_; digit < scale; ++digit) one *= 10;
    return *this * Decimal(one, scale - scale_);
  }
  return divided_by(1, scale, rounding);
}

Decimal Decimal::divided_by(const Decimal& divisor, std::int32_t scale, Rounding rounding) const {
  if (!is_allowed_scale(scale)) refuse_size();
  if (is_nan() || divisor.is_nan()) return special(Kind::kNan);
  if (divisor.sign() == 0) throw BadRecord("a decimal was divided by zero");
  if (!divisor.is_finite()) return is_finite() ? Decimal(0, scale) : special(Kind::kNan);
  if (!is_finite()) return *this * divisor;
  const std::int32_t shift = scale + divisor.scale_ - scale_;
  return make(
      rounded_quotient(big_of(unscaled_) * power_of_ten(std::max(shift, 0)),
                       big_of(divisor.unscaled_) * power_of_ten(std::max(-shift, 0)), rounding),
      scale);
}

Decimal Decimal::operator-() const { return *this * -1; }

Decimal operator+(const Decimal& left, const Decimal& right) {
  if (!left.is_finite() || !right.is_finite()) {
    if (left.is_finite()) return right;
    return right.is_finite() || left.kind_ == right.kind_ ? left
                                                          : Decimal::special(Decimal::Kind::kNan);
  }
  if (are_small_and_alike(left, right)) {
    return {cdc::integer_of(left.unscaled_) + cdc::integer_of(right.unscaled_), left.scale_};
  }
  const std::int32_t scale = std::max(left.scale_, right.scale_);
  return make(unscaled_at(left, scale) + unscaled_at(right, scale), scale);
}

Decimal operator*(const Decimal& left, const Decimal& right) {
  using Kind = Decimal::Kind;
  if (!left.is_finite() || !right.is_finite()) {
    const int sign = left.sign() * right.sign();
    if (left.is_nan() || right.is_nan() || sign == 0) return Decimal::special(Kind::kNan);
    return Decimal::special(sign < 0 ? Kind::kMinusInfinity : Kind::kInfinity);
  }
  const std::int32_t scale = left.scale_ + right.scale_;
  if (left.unscaled_.size() + right.unscaled_.size() <= kSmallBytes) {
    return {cdc::integer_of(left.unscaled_) * cdc::integer_of(right.unscaled_), scale};
  }
  return make(big_of(left.unscaled_) * big_of(right.unscaled_), scale);
}

std::weak_ordering operator<=>(const Decimal& left, const Decimal& right) {
  if (!left.is_finite() || !right.is_finite()) return left.kind_ <=> right.kind_;
  if (are_small_and_alike(left, right)) {
    return cdc::integer_of(left.unscaled_) <=> cdc::integer_of(right.unscaled_);
  }
  const std::int32_t scale = std::max(left.scale_, right.scale_);
  return unscaled_at(left, scale).compare(unscaled_at(right, scale)) <=> 0;
}

std::ostream& operator<<(std::ostream& out, const Decimal& value) {
  return out << value.to_string();
}

}  // namespace weir
