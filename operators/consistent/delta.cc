#include "operators/consistent/delta.h"

#include <algorithm>
#include <chrono>

#include "operators/stores/keys.h"

namespace weir::consistent {
namespace {

constexpr const char* kWhatIsStored = "change of a consistent table";

// What is asked for each row lies at a fixed place.
constexpr std::size_t kNumberAt = 1;
constexpr std::size_t kTimeAt = kNumberAt + detail::kSortedBytes;
constexpr std::size_t kSnapshotAt = kTimeAt + detail::kSortedBytes;
constexpr std::size_t kStateAt = kSnapshotAt + 1;
constexpr std::size_t kTransactionAt = kStateAt + 1;

}  // namespace

CommitView::CommitView(Bytes bytes) : bytes_(bytes) {
  read_versioned(bytes).require(bytes.size() > kTransactionAt &&
                                snapshot() <= SnapshotKind::kIncremental &&
                                state() <= TableState::kDegraded);
}

std::string CommitView::encode(const TransactionChunk& chunk) {
  std::string bytes(1, kFormatVersion);
  detail::append_sorted(bytes, chunk.commit.value);
  detail::append_time(bytes, std::chrono::floor<Duration>(chunk.source_time));
  bytes.push_back(static_cast<char>(chunk.snapshot));
  bytes.push_back(static_cast<char>(chunk.state));
  cdc::append_sized(bytes, chunk.id);
  bytes.append(chunk.position.bytes());
  return bytes;
}

void CommitView::worsen(std::string& encoded, TableState state) {
  encoded[kStateAt] = std::max(encoded[kStateAt], static_cast<char>(state));
}

CommitNumber CommitView::number() const {
  Bytes rest = bytes_.substr(kNumberAt);
  return {detail::take_sorted(rest)};
}

Timestamp CommitView::time() const {
  Bytes rest = bytes_.substr(kTimeAt);
  return detail::take_time(rest);
}

SnapshotKind CommitView::snapshot() const { return static_cast<SnapshotKind>(bytes_[kSnapshotAt]); }

TableState CommitView::state() const { return static_cast<TableState>(bytes_[kStateAt]); }

std::string_view CommitView::transaction() const {
  return cdc::StoredReader(bytes_.substr(kTransactionAt), kWhatIsStored).sized();
}

Position CommitView::position() const {
  cdc::StoredReader reader(bytes_.substr(kTransactionAt), kWhatIsStored);
  reader.sized();
  return Position::from_bytes(reader.rest());
}

void forward_delta(Context& context, const Delta& delta) {
  if (delta.before != delta.after) context.forward({&delta.key, &delta}, Port{});
}

void Parcel::append(std::string& out) const {
  out.push_back(orphan ? 1 : 0);
  cdc::append_varint(out, static_cast<std::uint64_t>(number));
  cdc::append_sized(out, row);
  append_nullable(out, before);
  append_nullable(out, after);
}

Parcel Parcel::parse(Bytes bytes) {
  cdc::StoredReader reader(bytes, kWhatIsStored);
  Parcel parcel;
  parcel.orphan = reader.byte() != 0;
  parcel.number = static_cast<std::int64_t>(reader.varint());
  parcel.row = reader.sized();
  parcel.before = take_nullable(reader);
  parcel.after = take_nullable(reader);
  return parcel;
}

Envelope Envelope::open(const AnyRecord& record) {
  const RawRecord raw = to_raw(assume_types<Bytes, Bytes>(record));
  cdc::StoredReader reader(raw.value.value_or(""), kWhatIsStored);
  const CommitView commit(reader.sized());
  return {commit, raw.key, reader.rest()};
}

void send(Context& context, CommitView commit, NullableBytes key, const Parcel& parcel,
          std::string& buffer) {
  buffer.clear();
  cdc::append_sized(buffer, commit.bytes());
  parcel.append(buffer);
  const Bytes value = buffer;
  context.forward({pointer_to(key), &value, commit.time()}, Port{});
}

void append_nullable(std::string& out, NullableBytes bytes) {
  cdc::append_varint(out, bytes ? bytes->size() + 1 : 0);
  if (bytes) out.append(*bytes);
}

NullableBytes take_nullable(cdc::StoredReader& reader) {
  const std::uint64_t size = reader.varint();
  return size == 0 ? NullableBytes() : reader.take(size - 1);
}

cdc::StoredReader read_versioned(Bytes stored) {
  cdc::StoredReader reader(stored, kWhatIsStored);
  reader.expect_version(kFormatVersion);
  return reader;
}

}  // namespace weir::consistent
