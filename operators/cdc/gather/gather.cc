// Gathers each new parent's children. A transaction of one chunk is gathered in memory, and a
// longer one in the store, with the same book. Families are never forwarded from `process`: in any
// other call, one that fails downstream fails alone.

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "operators/cdc/gather/family_book.h"
#include "operators/cdc/rows/stored.h"
#include "operators/cdc/steps.h"

namespace weir::cdc {
namespace {

constexpr std::uint8_t kVolumeVersion = 1;
constexpr std::size_t kRowsPerCall = 1000;
constexpr std::size_t kBytesPerCall = std::size_t{256} << 10U;

/// As much of a store as a book needs, for the length of one call.
class ScratchStore final : public Store {
 public:
  NullableBytes get(Bytes key) override {
    const auto found = entries_.find(key);
    return found == entries_.end() ? std::nullopt : NullableBytes(found->second);
  }
  void put(Bytes key, Bytes value) override { entries_[std::string(key)] = value; }
  void erase(Bytes key) override { entries_.erase(std::string(key)); }
  void scan(const KeyRange& range, Visitor visit) override {
    for (auto at = entries_.lower_bound(range.from); at != entries_.end(); ++at) {
      if (at->first >= *range.until || !visit(at->first, at->second)) return;
    }
  }

 private:
  std::map<std::string, std::string, std::less<>> entries_;
};

/// A transaction that is in the store. Volumes are emitted and erased in the order of `ordinal`.
struct Volume {
  std::uint64_t ordinal = 0;
  CommitNumber commit{};
  std::int64_t changes = 0;  ///< How many it has been given.
  bool closed = false;
  FamilyBook::Numbers numbers{};
  Provenance from{};

  std::string key(char kind) const {
    std::string key(1, kind);
    append_ordinal(key, ordinal);
    return key;
  }
  std::string heading_key() const { return key('h'); }
  std::string book_prefix() const { return key('b'); }

  void save(Store& store) const {
    std::string out{static_cast<char>(kVolumeVersion), static_cast<char>(closed)};
    for (const std::uint64_t number : {numbers.next, numbers.first_parent, numbers.first_child}) {
      append_varint(out, number);
    }
    for (const std::int64_t number : {commit.value, changes, from.time.time_since_epoch().count(),
                                      std::int64_t{from.partition.value}, from.offset.value}) {
      append_varint(out, static_cast<std::uint64_t>(number));
    }
    append_sized(out, from.topic);
    store.put(heading_key(), out);
  }

  static Volume read(Bytes key, Bytes stored) {
    StoredReader reader(stored, "gathered transaction");
    reader.expect_version(kVolumeVersion);
    const auto number = [&] { return static_cast<std::int64_t>(reader.varint()); };
    Volume volume{.ordinal = ordinal_ending(key), .closed = reader.byte() != 0};
    volume.numbers = {reader.varint(), reader.varint(), reader.varint()};
    volume.commit = {number()};
    volume.changes = number();
    volume.from.time = Timestamp(Duration(number()));
    volume.from.partition = {static_cast<std::int32_t>(number())};
    volume.from.offset = {number()};
    volume.from.topic = reader.sized();
    return volume;
  }
};

class Gather final : public Operator {
 public:
  Gather(Context& context, Store& store, GatherOptions options)
      : context_(context), store_(store), options_(std::move(options)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const TransactionChunk* chunk = assume_types<void, TransactionChunk>(record).value;
    if (chunk == nullptr) return context_.count_drop("null value");
    if (chunk->is_snapshot()) return;
    if (chunk->first && chunk->last && !store_in_use_) {
      gather_in_memory(*chunk, record);
    } else {
      gather_in_store(*chunk, record);
    }
  }

  void resume() override {
    flush();
    if (!store_in_use_) return;
    std::optional<Volume> oldest = volume_at(End::kOldest);
    store_in_use_ = oldest.has_value();
    context_.hold_frontier(oldest ? std::optional(oldest->commit) : std::nullopt);
    if (!oldest || !oldest->closed) return;
    if (!emit_some(*oldest)) erase_some(*oldest);
    context_.request_resume();
  }

  void before_commit() override { flush(); }

 private:
  enum class End : std::uint8_t { kOldest, kNewest };

  void gather_in_memory(const TransactionChunk& chunk, const AnyRecord& record) {
    const auto inserts_parent = [this](const Change& change) {
      return change.kind == ChangeKind::kInsert && change.table == options_.parent;
    };
    if (std::ranges::none_of(chunk.changes, inserts_parent)) return;

    ScratchStore scratch;
    FamilyBook::Numbers numbers;
    FamilyBook book(scratch, {}, numbers, options_);
    for (const Change& change : chunk.changes) book.note(change);
    while (auto gathered = book.take_family()) {
      ready_.emplace_back(*std::move(gathered), Provenance::of(record));
    }
    context_.request_resume();
  }

  void gather_in_store(const TransactionChunk& chunk, const AnyRecord& record) {
    Volume volume = chunk.first ? open_volume(chunk) : continued_volume(chunk);
    FamilyBook book(store_, volume.book_prefix(), volume.numbers, options_);
    for (const Change& change : chunk.changes) book.note(change);
    volume.changes += std::ssize(chunk.changes);
    volume.closed = chunk.last;
    volume.from = Provenance::of(record);
    volume.save(store_);
    store_in_use_ = true;
    context_.request_resume();
  }

  Volume open_volume(const TransactionChunk& chunk) {
    // Going by the commit keeps new keys clear of the tombstones of old ones.
    Volume volume{.ordinal = static_cast<std::uint64_t>(chunk.commit.value),
                  .commit = chunk.commit};
    std::optional<Volume> previous = volume_at(End::kNewest);
    if (!previous) return volume;
    volume.ordinal = std::max(volume.ordinal, previous->ordinal + 1);
    if (!previous->closed) {
      // Its last chunks were bad records, so none of its families can be vouched for.
      previous->closed = true;
      previous->numbers.first_parent = previous->numbers.next;
      previous->save(store_);
    }
    return volume;
  }

  Volume continued_volume(const TransactionChunk& chunk) {
    std::optional<Volume> volume = volume_at(End::kNewest);
    if (volume && !volume->closed && volume->commit == chunk.commit &&
        volume->changes == chunk.preceding) {
      return *std::move(volume);
    }
    throw BadRecord(fmt::format(
        "an earlier chunk of transaction {} was a bad record, or was filtered out, so its families "
        "would be partial",
        chunk.id));
  }

  std::optional<Volume> volume_at(End end) {
    KeyRange headings = KeyRange::with_prefix("h");
    headings.descending = end == End::kNewest;
    std::optional<Volume> volume;
    store_.scan(headings, [&](Bytes key, Bytes value) {
      volume = Volume::read(key, value);
      return false;
    });
    return volume;
  }

  /// Returns whether there was anything to emit.
  bool emit_some(Volume& volume) {
    FamilyBook book(store_, volume.book_prefix(), volume.numbers, options_);
    std::size_t rows = 0;
    for (std::size_t bytes = 0; rows < kRowsPerCall && bytes < kBytesPerCall;) {
      const std::optional<FamilyBook::Gathered> gathered = book.take_family();
      if (!gathered) break;
      emit(*gathered, volume.from);
      volume.save(store_);
      rows += gathered->rows_read;
      bytes += gathered->bytes_read;
    }
    return rows > 0;
  }

  void erase_some(const Volume& volume) {
    std::size_t erased = 0;
    store_.scan(KeyRange::with_prefix(volume.book_prefix()), [&](Bytes key, Bytes /*value*/) {
      store_.erase(key);
      return ++erased < kRowsPerCall;
    });
    if (erased < kRowsPerCall) store_.erase(volume.heading_key());
  }

  void flush() {
    for (; !ready_.empty(); ready_.pop_front()) emit(ready_.front().first, ready_.front().second);
  }

  void emit(const FamilyBook::Gathered& gathered, const Provenance& from) {
    from.forward(context_, gathered.key, &gathered.family,
                 gathered.too_large ? kOversized : Port{});
  }

  Context& context_;
  Store& store_;
  GatherOptions options_;
  /// Gathered in memory. They are older than any volume.
  std::deque<std::pair<FamilyBook::Gathered, Provenance>> ready_;
  /// False only if the store is known to be empty.
  bool store_in_use_ = true;
};

}  // namespace

OperatorSpec gather_operator(const std::string& name, GatherOptions options) {
  return {.label = "gather " + name,
          .make =
              [name, options = std::move(options)](Context& context) {
                return std::make_unique<Gather>(context, context.store(name), options);
              },
          .stores = {name},
          .changes_key = true,
          .encode_key = detail::encoder_of<Row>(),
          .encode_value = detail::encoder_of<Family>()};
}

OperatorSpec refuse_oversized_operator(const std::string& name, const GatherOptions& options) {
  OperatorSpec spec =
      detail::step_operator("gather " + name, [options](const AnyRecord& record, Context&) {
        const Row* key = assume_types<Row, Family>(record).key;
        throw BadRecord(
            fmt::format("the new row {} of {} has more than {} rows or {} bytes in {}; raise "
                        "GatherOptions::max_children or max_children_bytes",
                        key != nullptr ? key->to_json() : "with no key", options.parent,
                        options.max_children, options.max_children_bytes, options.child));
      });
  spec.forgetful = false;  // Nothing reads its output, and yet it is no mistake.
  return spec;
}

}  // namespace weir::cdc
