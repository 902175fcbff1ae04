// The layout of keys and of the catalogue is in docs/formats/state-directory.md.
#include "state/local_state.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include <weir/codec.h>

#include "state/recent_entries.h"

namespace weir::state {
namespace {

using namespace std::string_view_literals;

constexpr Bytes kFormat = "1";
// Copies are numbered from 1, which leaves the prefix of number 0 for these.
constexpr Bytes kFormatKey = "\0\0\0\0format"sv;
constexpr Bytes kCataloguePrefix = "\0\0\0\0copy/"sv;

constexpr std::size_t kNumberBytes = 4;
constexpr std::size_t kPositionBytes = 24;

// Loading a piece takes about as long as this many misses do.
constexpr std::size_t kMissesPerPiece = 256;
constexpr std::size_t kPieceBytes = std::size_t{32} << 10U;

template <class Int>
void append(std::string& to, Int value) {
  std::string buffer;
  to += Codec<Int>::encode(value, buffer);
}

template <class Int>
Int take(Bytes& from) {
  const Int value = Codec<Int>::decode(from.substr(0, sizeof(Int)));
  from.remove_prefix(sizeof(Int));
  return value;
}

std::string catalogue_key(const CopyId& id) {
  std::string key(kCataloguePrefix);
  append(key, id.partition.value);
  return key + id.store;
}

void list_copy(Disk::Batch& batch, const CopyId& id, std::uint32_t number,
               const std::optional<CopyPosition>& position) {
  std::string value = prefix_of(number);
  if (position) {
    append(value, static_cast<std::int64_t>(position->incarnation));
    append(value, position->next.value);
    append<std::int64_t>(value, position->caught_up_at.time_since_epoch().count());
  }
  batch.add("", {catalogue_key(id), value});
}

/// Shows a copy's keys without their prefix.
class CopyCursor final : public Disk::Cursor {
 public:
  explicit CopyCursor(std::unique_ptr<Cursor> cursor) : cursor_(std::move(cursor)) {}

  bool valid() const override { return cursor_->valid(); }
  Bytes key() const override { return cursor_->key().substr(kNumberBytes); }
  Bytes value() const override { return cursor_->value(); }
  void next() override { cursor_->next(); }
  std::size_t deleted_keys_passed() const override { return cursor_->deleted_keys_passed(); }

 private:
  std::unique_ptr<Cursor> cursor_;
};

Error unusable(Bytes reason) {
  return {fmt::format(
      "the state directory {}; delete it, and Weir will rebuild it from the changelogs", reason)};
}

Status check_format(Disk& disk) {
  std::string format;
  if (disk.get(kFormatKey, format)) {
    if (format == kFormat) return {};
    return Error{fmt::format(
        "the state directory is in format {}, and this version of Weir reads only format {}; run "
        "the newer version, or delete the directory to have it rebuilt from the changelogs",
        format, kFormat)};
  }
  if (disk.scan({})->valid()) {
    return Error{"the state directory holds a database that is not Weir's; choose another one"};
  }
  const auto batch = disk.batch();
  batch->add("", {kFormatKey, kFormat});
  batch->apply();
  return {};
}

}  // namespace

std::string prefix_of(std::uint32_t number) {
  std::string prefix;
  append(prefix, static_cast<std::int32_t>(number));
  return prefix;
}

std::uint32_t number_on(DiskReader& disk, const CopyId& id) {
  std::string value;
  if (!disk.get(catalogue_key(id), value)) return 0;
  Bytes listing = value;
  return static_cast<std::uint32_t>(take<std::int32_t>(listing));
}

std::unique_ptr<Disk::Cursor> scan_copy(DiskReader& disk, std::uint32_t number,
                                        const KeyRange& range) {
  const std::string prefix = prefix_of(number);
  return std::make_unique<CopyCursor>(
      disk.scan({.from = prefix + range.from,
                 .until = range.until ? prefix + *range.until : prefix_of(number + 1),
                 .descending = range.descending}));
}

Copy::Copy(LocalState& state, CopyId id, Listing& listing)
    : state_(state),
      id_(std::move(id)),
      listing_(listing),
      prefix_(prefix_of(listing.number)),
      recent_(std::make_unique<RecentEntries>()) {}

Copy::~Copy() {
  try {
    if (unwritten_since_) {
      const auto batch = state_.disk_.batch();
      write_through(*batch);
      batch->apply();
    }
  } catch (const Fatal&) {
    // The changelog has it all, and whoever writes next is told what is wrong with the disk.
  }
  const std::scoped_lock lock(state_.mutex_);
  if (unwritten_since_) listing_.position = position_on_disk_;
  listing_.leased = false;
}

const CopyId& Copy::id() const { return id_; }

const std::optional<CopyPosition>& Copy::position() const { return listing_.position; }

bool Copy::get(Bytes key, std::string& value) {
  if (const RecentEntries::Entry* entry = recent_->find(key)) {
    value.assign(entry->value().value_or(""));
    return entry->value().has_value();
  }
  if (is_all_in_memory()) return false;
  if (state_.disk_.get(key_buffer_.assign(prefix_).append(key), value)) {
    recent_->keep_read(key, value);
    return true;
  }
  if (loading_.stage == Loading::Stage::kUnderWay && loading_.misses++ % kMissesPerPiece == 0) {
    load_piece();
  }
  return false;
}

void Copy::load_piece() {
  const auto at = scan_copy(state_.disk_, listing_.number, {.from = loading_.next_key});
  for (std::size_t bytes = 0; at->valid() && bytes < kPieceBytes; at->next()) {
    bytes += at->key().size() + at->value().size();
    if (recent_->find(at->key()) == nullptr) recent_->keep_read(at->key(), at->value());
  }
  if (at->valid()) {
    loading_.next_key = at->key();
  } else {
    loading_.stage = Loading::Stage::kComplete;
  }
}

std::unique_ptr<Disk::Cursor> Copy::scan(const KeyRange& range) {
  return recent_->over(scan_copy(state_.disk_, listing_.number, range), range);
}

void Copy::stage(Disk::Batch& batch, const Write& write) {
  if (recent_->bytes() > 0) forget_recent();
  loading_ = {};
  ++revision_;
  batch.add(prefix_, write);
}

void Copy::advance(Disk::Batch& batch, const CopyPosition& position) {
  list_copy(batch, id_, listing_.number, position);
  batch.when_applied([&state = state_, &listing = listing_, position] {
    const std::scoped_lock lock(state.mutex_);
    listing.position = position;
  });
}

void Copy::expect(Bytes key) const { recent_->prefetch(key); }

void Copy::take(const Write& write, bool is_new) {
  ++revision_;
  recent_->keep_write(write, is_new || is_all_in_memory());
}

void Copy::reach(const CopyPosition& position) {
  if (!unwritten_since_) {
    unwritten_since_ = position.caught_up_at;
    position_on_disk_ = listing_.position;
  }
  const std::scoped_lock lock(state_.mutex_);
  listing_.position = position;
}

void Copy::write_through(Disk::Batch& batch) {
  recent_->for_each_unwritten([&](const Write& write) { batch.add(prefix_, write); });
  list_copy(batch, id_, listing_.number, listing_.position);
  batch.when_applied([this] {
    recent_->mark_written();
    unwritten_since_.reset();
  });
}

void Copy::forget_recent() {
  detail::check(!unwritten_since_, "only what is on the disk is forgotten");
  recent_->clear();
  loading_.stage = Loading::Stage::kOutgrewMemory;
}

std::size_t Copy::bytes_to_write() const { return recent_->bytes_to_write(); }

std::size_t Copy::recent_bytes() const { return recent_->bytes(); }

// A fresh number keeps later reads clear of the deleted range until compaction removes it.
void Copy::wipe() {
  forget_recent();
  loading_ = {};
  std::uint32_t number = 0;
  {
    const std::scoped_lock lock(state_.mutex_);
    if (state_.last_number_ >= std::numeric_limits<std::uint32_t>::max() - 1) {
      throw Fatal(unusable("has run out of numbers for its stores").message);
    }
    number = ++state_.last_number_;
  }
  const auto batch = state_.disk_.batch();
  // Every read pays a little for a range deletion, so an empty copy is spared one.
  if (listing_.number != 0 && scan({})->valid()) {
    batch->erase_range(prefix_, prefix_of(listing_.number + 1));
  }
  list_copy(*batch, id_, number, std::nullopt);
  batch->apply();

  ++revision_;
  prefix_ = prefix_of(number);
  const std::scoped_lock lock(state_.mutex_);
  listing_.number = number;
  listing_.position.reset();
}

Result<std::unique_ptr<LocalState>> LocalState::open(Disk& disk) {
  try {
    if (const Status format = check_format(disk); !format) return format.error();
    std::unique_ptr<LocalState> state(new LocalState(disk));
    if (const Status read = state->read_catalogue(); !read) return read.error();
    return state;
  } catch (const Fatal& failure) {
    return Error{failure.what()};
  }
}

Status LocalState::read_catalogue() {
  for (auto at = disk_.scan(KeyRange::with_prefix(kCataloguePrefix)); at->valid(); at->next()) {
    Bytes key = at->key().substr(kCataloguePrefix.size());
    Bytes value = at->value();
    if (key.size() < sizeof(std::int32_t) ||
        (value.size() != kNumberBytes && value.size() != kNumberBytes + kPositionBytes)) {
      return unusable("has a damaged catalogue");
    }
    const Partition partition{take<std::int32_t>(key)};
    Copy::Listing& listing = catalogue_[{std::string(key), partition}];
    listing.number = static_cast<std::uint32_t>(take<std::int32_t>(value));
    if (!value.empty()) {
      listing.position = {.incarnation = static_cast<std::uint64_t>(take<std::int64_t>(value)),
                          .next = {take<std::int64_t>(value)},
                          .caught_up_at = Timestamp(Duration(take<std::int64_t>(value)))};
    }
    last_number_ = std::max(last_number_, listing.number);
  }
  return {};
}

std::unique_ptr<Copy> LocalState::try_lease(const CopyId& id) {
  std::unique_ptr<Copy> copy;
  {
    const std::scoped_lock lock(mutex_);
    Copy::Listing& listing = catalogue_[id];
    if (listing.leased) return nullptr;
    copy.reset(new Copy(*this, id, listing));
    listing.leased = true;
  }
  // The number is on disk before any key that bears it, so it is never given out twice.
  if (copy->listing_.number == 0) copy->wipe();
  return copy;
}

std::uint32_t LocalState::number_of(const CopyId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = catalogue_.find(id);
  return found == catalogue_.end() ? 0 : found->second.number;
}

std::map<CopyId, CopyPosition> LocalState::copies() const {
  const std::scoped_lock lock(mutex_);
  std::map<CopyId, CopyPosition> copies;
  for (const auto& [id, listing] : catalogue_) {
    if (listing.position) copies.emplace_hint(copies.end(), id, *listing.position);
  }
  return copies;
}

}  // namespace weir::state
