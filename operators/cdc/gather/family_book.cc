// The keys and values written here are described in docs/formats/gather.md.
#include "operators/cdc/gather/family_book.h"

#include <utility>

#include <fmt/core.h>

#include "operators/cdc/rows/stored.h"

namespace weir::cdc {
namespace {

KeyRange numbered_from(const std::string& prefix, std::uint64_t first) {
  KeyRange range = KeyRange::with_prefix(prefix);
  append_ordinal(range.from, first);
  return range;
}

void append_row(std::string& out, const Row& row) {
  std::string stored;
  row.append_stored(stored);
  append_sized(out, stored);
}

Row read_row(StoredReader& reader) { return Row::from_stored(reader.sized()); }

Row row_of_entry(Bytes entry) {
  StoredReader reader(entry, "gathered row");
  return read_row(reader);
}

/// What the row was known by before this change. With no key, that is all of its columns.
const Row& old_identity(const Change& change) {
  if (change.kind == ChangeKind::kInsert) return change.other_key;
  if (!change.key.empty()) return change.key;
  if (!change.before_is_partial && !change.before.empty()) return change.before;
  throw BadRecord(fmt::format(
      "{} has no key, and this {} lacks the old row. Give the table a primary key, or make it "
      "REPLICA IDENTITY FULL and say so in TableOptions",
      change.table, to_string(change.kind)));
}

Row refilled(const Row& row, const Row& old) {
  Row whole = row;
  for (const Cell& cell : row) {
    if (!cell.is_unchanged()) continue;
    if (const Cell value = old[cell.name()]; !value.is_absent()) whole.set(cell.name(), value);
  }
  return whole;
}

}  // namespace

void append_ordinal(std::string& key, std::uint64_t number) {
  std::string buffer;
  key += Codec<std::uint64_t>::encode(number, buffer);
}

std::uint64_t ordinal_ending(Bytes key) {
  return Codec<std::uint64_t>::decode(key.substr(key.size() - sizeof(std::uint64_t)));
}

FamilyBook::FamilyBook(Store& store, std::string prefix, Numbers& numbers,
                       const GatherOptions& options)
    : store_(&store), prefix_(std::move(prefix)), numbers_(&numbers), options_(&options) {}

void FamilyBook::note(const Change& change) {
  // A table may be its own parent.
  if (change.table == options_->parent) note_as(Role::kParent, change);
  if (change.table == options_->child) note_as(Role::kChild, change);
}

void FamilyBook::note_as(Role role, const Change& change) {
  switch (change.kind) {
    case ChangeKind::kTruncate:
      first_number(role) = numbers_->next;
      return;
    case ChangeKind::kDelete:
      // A key update moves its row in one go, when its insert comes.
      if (!change.is_key_update()) take_old_row(role, change);
      return;
    case ChangeKind::kInsert:
    case ChangeKind::kUpdate:
      break;
    case ChangeKind::kRead:
    case ChangeKind::kMessage:
      return;
  }
  const bool is_new = change.kind == ChangeKind::kInsert && !change.is_key_update();
  if (const std::optional<Kept> old = is_new ? std::nullopt : take_old_row(role, change)) {
    keep(role, change.key, {old->number, refilled(change.after, old->row)});
  } else if (is_new || role == Role::kChild) {
    keep(role, change.key, {numbers_->next++, change.after});
  }
}

std::optional<FamilyBook::Kept> FamilyBook::take_old_row(Role role, const Change& change) {
  std::string index;
  std::string place;
  store_->scan(numbered_from(index_of(role, old_identity(change)), first_number(role)),
               [&](Bytes key, Bytes value) {
                 index = key;
                 place = value;
                 return false;
               });
  if (index.empty()) return std::nullopt;
  Kept kept{ordinal_ending(place), row_of_entry(store_->get(place).value_or(""))};
  store_->erase(index);
  store_->erase(place);
  return kept;
}

void FamilyBook::keep(Role role, const Row& key, const Kept& kept) {
  std::string place;
  std::string entry;
  append_row(entry, kept.row);
  if (role == Role::kParent) {
    place = parents();
    append_row(entry, key);
    // Found now, so that a parent that does not fit the options is this chunk's fault.
    append_sized(entry, children_of(reference_to(key, kept.row)).substr(prefix_.size()));
  } else {
    const Row reference = kept.row.select(options_->foreign_key);
    for (const Cell& cell : reference) {
      if (cell.is_null()) return;
    }
    place = children_of(reference);
  }
  append_ordinal(place, kept.number);
  store_->put(place, entry);

  // The number sets apart rows that have no key, or one that is not unique.
  std::string index = index_of(role, key.empty() ? kept.row : key);
  append_ordinal(index, kept.number);
  store_->put(index, place);
}

std::optional<FamilyBook::Gathered> FamilyBook::take_family() {
  std::optional<Gathered> found;
  std::string children = prefix_;
  store_->scan(numbered_from(parents(), numbers_->first_parent), [&](Bytes place, Bytes entry) {
    StoredReader reader(entry, "gathered row");
    found.emplace().family.parent = read_row(reader);
    found->key = read_row(reader);
    found->bytes_read = entry.size();
    children += reader.sized();
    numbers_->first_parent = ordinal_ending(place) + 1;
    return false;
  });
  if (!found) return found;

  std::size_t bytes = 0;
  std::vector<Row>& rows = found->family.children;
  store_->scan(numbered_from(children, numbers_->first_child), [&](Bytes /*place*/, Bytes entry) {
    bytes += entry.size();
    found->too_large =
        rows.size() == options_->max_children || bytes > options_->max_children_bytes;
    if (!found->too_large) rows.push_back(row_of_entry(entry));
    return !found->too_large;
  });
  found->rows_read += rows.size();
  found->bytes_read += bytes;
  if (found->too_large) rows.clear();
  return found;
}

std::uint64_t& FamilyBook::first_number(Role role) {
  return role == Role::kParent ? numbers_->first_parent : numbers_->first_child;
}

std::string FamilyBook::index_of(Role role, const Row& identity) const {
  std::string key = prefix_ + static_cast<char>(role);
  append_sized(key, identity.to_key());
  return key;
}

std::string FamilyBook::parents() const { return prefix_ + 'P'; }

std::string FamilyBook::children_of(const Row& reference) const {
  std::string key = prefix_ + 'C';
  append_sized(key, reference.to_key());
  return key;
}

Row FamilyBook::reference_to(const Row& key, const Row& parent) const {
  if (!options_->references.empty()) return parent.select(options_->references);
  if (key.size() == options_->foreign_key.size()) return key;
  throw BadRecord(fmt::format(
      "the key of {} has {} columns, but the foreign key has {}; name the columns that it refers "
      "to in GatherOptions::references",
      options_->parent, key.size(), options_->foreign_key.size()));
}

}  // namespace weir::cdc
