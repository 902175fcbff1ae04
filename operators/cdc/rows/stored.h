// The pieces that stored rows, changes and positions are made of. See docs/formats/rows.md.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <weir/row.h>

namespace weir::detail {

struct RowAccess {
  static std::string& buffer(Row& row) { return row.cells_; }
  /// `stored` must be well formed: written by a CellWriter, or passed by `check_cells`.
  static Cells cells(Bytes stored) { return Cells(stored); }
};

}  // namespace weir::detail

namespace weir::cdc {

using detail::RowAccess;

inline constexpr std::size_t kMaxVarintBytes = 10;

inline char* put_varint(char* at, std::uint64_t value) {
  for (; value >= 0x80U; value >>= 7U) *at++ = static_cast<char>(value | 0x80U);
  *at++ = static_cast<char>(value);
  return at;
}

inline void append_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80U; value >>= 7U) out.push_back(static_cast<char>(value | 0x80U));
  out.push_back(static_cast<char>(value));
}

inline void append_sized(std::string& out, Bytes bytes) {
  append_varint(out, bytes.size());
  out.append(bytes);
}

/// The shortest big-endian two's complement form of an integer.
class IntegerImage {
 public:
  explicit IntegerImage(std::int64_t value) {
    auto bits = static_cast<std::uint64_t>(value);
    size_ = static_cast<std::size_t>(std::bit_width(value < 0 ? ~bits : bits)) / 8 + 1;
    if constexpr (std::endian::native == std::endian::little) bits = __builtin_bswap64(bits);
    image_ = std::bit_cast<std::array<char, 8>>(bits);
  }

  Bytes bytes() const { return {image_.data() + image_.size() - size_, size_}; }

 private:
  std::array<char, 8> image_{};
  std::size_t size_ = 0;
};

inline bool is_negative(Bytes image) { return static_cast<std::uint8_t>(image.front()) >= 0x80U; }

/// `image` has from one to eight bytes.
inline std::int64_t integer_of(Bytes image) {
  std::uint64_t bits = is_negative(image) ? ~std::uint64_t{0} : 0;
  for (const char byte : image) bits = bits << 8U | static_cast<std::uint8_t>(byte);
  return static_cast<std::int64_t>(bits);
}

/// Reads bytes that may be damaged, and throws BadRecord if they are.
class StoredReader {
 public:
  /// `what` names the thing stored, for messages.
  StoredReader(Bytes bytes, const char* what) : rest_(bytes), what_(what) {}

  bool at_end() const { return rest_.empty(); }
  Bytes rest() const { return rest_; }

  /// Throws Fatal on a version above `known`: the data is good, and must not be set aside.
  void expect_version(std::uint8_t known);

  void require(bool holds) const {
    if (!holds) [[unlikely]]
      refuse();
  }

  Bytes take(std::uint64_t size) {
    require(size <= rest_.size());
    const Bytes taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint8_t byte() { return static_cast<std::uint8_t>(take(1).front()); }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint8_t next = byte();
      require(shift < 63 || next <= 1);
      value |= std::uint64_t{next & 0x7FU} << shift;
      if (next < 0x80U) return value;
    }
  }

  Bytes sized() { return take(varint()); }

 private:
  [[noreturn]] void refuse() const;

  Bytes rest_;
  const char* what_;
};

/// Throws BadRecord unless `stored` is well-formed cells, at `depth` in their row.
void check_cells(Bytes stored, int depth = 1);

/// The value of a cell of type kDecimal.
Decimal decimal_of(Bytes stored);

/// The byte between a cell's name and its value.
inline char tag_of(CellType type, CellState state) {
  return static_cast<char>(static_cast<unsigned>(state) << 6U | static_cast<unsigned>(type));
}

/// Appends cells to a buffer, which is complete once the writer has been destroyed.
class CellWriter {
 public:
  /// Throws BadRecord when the buffer would grow past about `limit`.
  explicit CellWriter(std::string& out, std::size_t limit = SIZE_MAX)
      : out_(out), used_(out.size()), limit_(limit) {}
  CellWriter(const CellWriter&) = delete;
  CellWriter& operator=(const CellWriter&) = delete;
  ~CellWriter() { out_.resize(used_); }

  void put(std::string_view name, CellType type, Bytes stored,
           CellState state = CellState::kValue) {
    const std::size_t most = used_ + name.size() + stored.size() + 2 * kMaxVarintBytes + 1;
    if (most > out_.size()) [[unlikely]]
      grow(most);
    char* at = put_varint(out_.data() + used_, name.size());
    at = std::copy_n(name.data(), name.size(), at);
    *at++ = tag_of(type, state);
    at = std::copy_n(stored.data(), stored.size(), put_varint(at, stored.size()));
    used_ = static_cast<std::size_t>(at - out_.data());
  }

  void put(std::string_view name, const Cell& cell) {
    put(name, cell.type(), cell.stored(), cell.state());
  }
  void put_null(std::string_view name, CellType type = CellType::kUnknown) {
    put(name, type, {}, CellState::kNull);
  }
  void put_bool(std::string_view name, bool value) {
    put(name, CellType::kBool, IntegerImage(value ? 1 : 0).bytes());
  }
  /// Also for dates, in days, and for times, in microseconds.
  void put_integer(std::string_view name, std::int64_t value, CellType type = CellType::kInteger) {
    put(name, type, IntegerImage(value).bytes());
  }
  void put_float(std::string_view name, float value);
  void put_double(std::string_view name, double value);
  void put_decimal(std::string_view name, const Decimal& value);

  /// Begins an array or a struct. Put its cells, then pass the result to `close`.
  std::size_t open(std::string_view name, CellType type) {
    put(name, type, {});
    return used_;
  }
  void close(std::size_t opened);

 private:
  void grow(std::size_t least);

  std::string& out_;
  std::size_t used_;
  std::size_t limit_;
};

}  // namespace weir::cdc
