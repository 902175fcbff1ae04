#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <weir/change.h>
#include <weir/gather.h>
#include <weir/store.h>

namespace weir::cdc {

/// The net effect of one transaction on a parent table and a child table, kept under a prefix of a
/// store so that it can be of any size. It borrows all that it is given.
class FamilyBook {
 public:
  /// Rows are numbered as they are first written, and those below a table's first number are gone.
  /// So a truncate, and the place reached in reading, are one assignment each.
  struct Numbers {
    std::uint64_t next = 0;
    std::uint64_t first_parent = 0;
    std::uint64_t first_child = 0;
  };

  struct Gathered {
    Row key{};
    Family family{};
    bool too_large = false;  ///< If so, the family has been left without its children.
    std::size_t rows_read = 1;
    std::size_t bytes_read = 0;
  };

  FamilyBook(Store& store, std::string prefix, Numbers& numbers, const GatherOptions& options);

  /// Takes the transaction's changes in order. Throws BadRecord if one does not fit the options.
  void note(const Change& change);

  /// After the last change: the next new parent, if any is left.
  std::optional<Gathered> take_family();

 private:
  enum class Role : char { kParent = 'p', kChild = 'c' };

  struct Kept {
    std::uint64_t number = 0;
    Row row{};
  };

  void note_as(Role role, const Change& change);
  std::optional<Kept> take_old_row(Role role, const Change& change);
  void keep(Role role, const Row& key, const Kept& kept);

  std::uint64_t& first_number(Role role);
  std::string index_of(Role role, const Row& identity) const;
  std::string parents() const;
  std::string children_of(const Row& reference) const;
  Row reference_to(const Row& key, const Row& parent) const;

  Store* store_;
  std::string prefix_;
  Numbers* numbers_;
  const GatherOptions* options_;
};

/// Big-endian, so that keys sort by it.
void append_ordinal(std::string& key, std::uint64_t number);
std::uint64_t ordinal_ending(Bytes key);

}  // namespace weir::cdc
