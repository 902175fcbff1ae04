#include <cmath>
#include <limits>
#include <random>

#include <weir/decimal.h>

#include "tests/unit/rows/records.h"

namespace weir::rows_test {
namespace {

using namespace std::string_view_literals;

TEST(Decimal, PrintsInPlainNotationAndKeepsItsScale) {
  for (const auto& [text, printed] : std::vector<std::pair<const char*, const char*>>{
           {"649.00", "649.00"},
           {"-0.05", "-0.05"},
           {"-0.00", "0.00"},
           {"+.5", "0.5"},
           {"010", "10"},
           {"1.2E+5", "120000"},
           {"12e-5", "0.00012"},
           {"0000000000000000000000000017", "17"},
           {"-9223372036854775809", "-9223372036854775809"},
           {"100000000000000000000000000000000000.1", "100000000000000000000000000000000000.1"},
           {"NAN", "NaN"},
           {"NEGATIVE_INFINITY", "-Infinity"}}) {
    EXPECT_EQ(Decimal(text).to_string(), printed);
  }
}

TEST(Decimal, RefusesWhatIsNoNumber) {
  for (const char* text : {"", "-", ".", "1..2", "1e", "1e+-2", "--1", " 1", "0x10", "1,5", "EtaH",
                           "1e99999999999", "1e1001", "1e-16384"}) {
    EXPECT_EQ(Decimal::parse(text), std::nullopt) << text;
  }
  EXPECT_TRUE(throws([] { return Decimal("twelve"); }, "not a decimal"));
}

// The bytes are those of Java's BigInteger.toByteArray.
TEST(Decimal, ReadsAndWritesTwosComplement) {
  for (const auto& [bytes, text] : std::vector<std::pair<Bytes, const char*>>{
           {"\x00"sv, "0"},
           {"\x7F", "127"},
           {"\x00\x80"sv, "128"},
           {"\x80", "-128"},
           {"\xFF\x7F", "-129"},
           {"\x00\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"sv, "18446744073709551615"},
           {"\xFF\x00\x00\x00\x00\x00\x00\x00\x00"sv, "-18446744073709551616"}}) {
    EXPECT_EQ(Decimal::from_unscaled(bytes, 0).to_string(), text);
    EXPECT_EQ(Decimal(text).unscaled(), bytes);
  }
  EXPECT_EQ(Decimal::from_unscaled("\xFF\xFF\xFE", 2).to_string(), "-0.02");
  EXPECT_EQ(Decimal::from_unscaled("\x05", -3).to_string(), "5000");
}

TEST(Decimal, IsExactPastAnyMachineWord) {
  EXPECT_EQ(Decimal("0.1") + Decimal("0.2"), Decimal("0.3"));
  const Decimal big("99999999999999999999.99");
  EXPECT_EQ((big * big).to_string(), "9999999999999999999998000000000000000000.0001");
  EXPECT_EQ((big + Decimal("0.010")).to_string(), "100000000000000000000.000");
  EXPECT_EQ((-Decimal(std::numeric_limits<std::int64_t>::min())).to_string(),
            "9223372036854775808");
  EXPECT_LT(-big, Decimal("-99999999999999999999.989"));
}

TEST(Decimal, AgreesWithIntegerArithmeticAtEveryWidth) {
  __extension__ using Wide = __int128;
  const auto decimal = [](Wide value, int scale) {
    std::string digits;
    for (Wide rest = value < 0 ? -value : value; rest != 0; rest /= 10) {
      digits.insert(0, 1, static_cast<char>('0' + rest % 10));
    }
    return Decimal((value < 0 ? "-0" : "0") + digits + "e-" + std::to_string(scale));
  };
  std::mt19937_64 random(1);
  const auto draw = [&random] { return static_cast<std::int64_t>(random()) >> (random() % 64); };
  for (int round = 0; round < 2000; ++round) {
    const std::int64_t a = draw();
    const std::int64_t b = draw();
    ASSERT_EQ(Decimal(a, 2) + Decimal(b, 2), decimal(Wide{a} + b, 2));
    ASSERT_EQ(Decimal(a, 2) - Decimal(b, 3), decimal(Wide{a} * 10 - b, 3));
    ASSERT_EQ(Decimal(a, 2) * Decimal(b, 3), decimal(Wide{a} * b, 5));
    ASSERT_EQ(Decimal(a, 2) < Decimal(b, 3), Wide{a} * 10 < b);
    if (b == 0) continue;
    ASSERT_EQ(Decimal(a).divided_by(b, 3, Rounding::kTowardZero), decimal(Wide{a} * 1000 / b, 3));
  }
}

TEST(Decimal, RoundsOnlyAsAsked) {
  EXPECT_EQ(Decimal("2.5").rescaled(0), 3);
  EXPECT_EQ(Decimal("-2.5").rescaled(0), -3);
  EXPECT_EQ(Decimal("-0.4").rescaled(0), 0);
  EXPECT_EQ(Decimal("2.5").rescaled(0, Rounding::kHalfToEven), 2);
  EXPECT_EQ(Decimal("-3.5").rescaled(0, Rounding::kHalfToEven), -4);
  EXPECT_EQ(Decimal("-2.9").rescaled(0, Rounding::kTowardZero), -2);
  EXPECT_EQ(Decimal("1250").rescaled(-2), 1300);
  EXPECT_EQ(Decimal("1.5").rescaled(3).to_string(), "1.500");
  EXPECT_EQ(Decimal(2).divided_by(Decimal("-0.3"), 4).to_string(), "-6.6667");
  EXPECT_TRUE(throws([] { return Decimal(1).divided_by(0, 2); }, "by zero"));
}

TEST(Decimal, Converts) {
  EXPECT_EQ(Decimal("-12.00").to_integer(), -12);
  EXPECT_EQ(Decimal("12.01").to_integer(), std::nullopt);
  EXPECT_EQ(Decimal("9223372036854775808").to_integer(), std::nullopt);
  EXPECT_EQ(Decimal("Infinity").to_integer(), std::nullopt);
  EXPECT_EQ(Decimal("0.1").to_double(), 0.1);
  EXPECT_TRUE(std::isinf(Decimal("1e400").to_double()));
  EXPECT_TRUE(std::isnan(Decimal("NaN").to_double()));
}

TEST(Decimal, TreatsNanAndInfinityAsPostgresDoes) {
  const Decimal nan("NaN");
  const Decimal infinity("Infinity");
  EXPECT_EQ(nan, Decimal("NaN"));
  EXPECT_GT(nan, infinity);
  EXPECT_GT(infinity, Decimal("1e1000"));
  EXPECT_LT(-infinity, Decimal("-1e1000"));
  EXPECT_EQ(infinity + 1, infinity);
  EXPECT_EQ(infinity - infinity, nan);
  EXPECT_EQ(infinity * 0, nan);
  EXPECT_EQ(infinity * -2, -infinity);
  EXPECT_EQ(Decimal(1).divided_by(infinity, 0), 0);
}

TEST(Decimal, HasLimits) {
  EXPECT_EQ(Decimal::parse(std::string(Decimal::kMaxWholeDigits + 1, '9')), std::nullopt);
  EXPECT_TRUE(
      throws([] { return Decimal::from_unscaled(std::string(1U << 20U, 'x'), 0); }, "at most"));
  EXPECT_TRUE(throws([] { return Decimal(1, 10'000) * Decimal(1, 10'000); }, "at most"));
  EXPECT_TRUE(throws([] { return Decimal(1, std::numeric_limits<int>::min()); }, "at most"));
}

}  // namespace
}  // namespace weir::rows_test
