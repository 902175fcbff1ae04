#include "engine/log/embedded/transactions.h"

#include <algorithm>
#include <utility>

#include "engine/log/failures.h"

namespace weir::log::embedded {
namespace {

constexpr std::size_t kMaxMetadataBytes = 4096;

}  // namespace

Holder Transactions::init(const std::string& id, Duration timeout) {
  Id& state = ids_[id];
  fence(state);
  state.timeout = timeout;
  return {id, state.epoch};
}

Outcome<Offset> Transactions::send(const Holder& holder, const TopicPartition& to,
                                   const RawRecord& record, engine::Instant now) {
  auto authorised = authorise(holder);
  if (!authorised) return authorised.error();
  Id& id = **authorised;
  Open& open = ensure_open(id, now);
  auto offset = topics_.produce(to, record, open.serial);
  if (offset) open.written.insert(to);
  if (const auto commit = std::exchange(id.stray_commit, std::nullopt)) finish(id, *commit);
  return offset;
}

Outcome<> Transactions::send_offsets(const Holder& holder, Group& group, const Checkpoints& offsets,
                                     const GroupToken& token, engine::Instant now) {
  auto authorised = authorise(holder);
  if (!authorised) return authorised.error();
  Open& open = ensure_open(**authorised, now);
  if (!group.accepts(token)) {
    return Failure{Fault::kStaleToken, "the group has moved on from generation " +
                                           std::to_string(token.generation.value)};
  }
  open.group = &group;
  for (const auto& [place, checkpoint] : offsets) {
    if (topics_.find(place) == nullptr) return no_such_partition(place);
    if (checkpoint.metadata.size() > kMaxMetadataBytes) {
      return Failure{Fault::kPermanent, "the offset metadata of " + name_of(place) +
                                            " is too long: raise offset.metadata.max.bytes"};
    }
    open.offsets.insert_or_assign(place, checkpoint);
  }
  return {};
}

Outcome<> Transactions::end(const Holder& holder, bool commit) {
  auto authorised = authorise(holder);
  if (!authorised) return authorised.error();
  finish(**authorised, commit);
  return {};
}

void Transactions::delay_end(const Holder& holder, bool commit) {
  if (auto authorised = authorise(holder)) (*authorised)->stray_commit = commit;
}

bool Transactions::holds(const Group& group, const TopicPartition& place) const {
  return std::ranges::any_of(ids_, [&](const auto& named) {
    const std::optional<Open>& open = named.second.open;
    return open && open->group == &group && open->offsets.contains(place);
  });
}

bool Transactions::any_open() const {
  return std::ranges::any_of(ids_, [](const auto& named) { return named.second.open.has_value(); });
}

void Transactions::advance(engine::Instant now) {
  for (auto& [name, id] : ids_) {
    if (id.open && now >= id.open->deadline) fence(id);
  }
}

Outcome<Transactions::Id*> Transactions::authorise(const Holder& holder) {
  Id& id = ids_.at(holder.id);
  if (id.epoch == holder.epoch) return &id;
  return Failure{Fault::kClientDead,
                 "producer " + holder.id + " was fenced by a newer one, or by a timeout"};
}

Transactions::Open& Transactions::ensure_open(Id& id, engine::Instant now) {
  if (!id.open) id.open = Open{TransactionSerial{++opened_}, now + id.timeout};
  return *id.open;
}

void Transactions::finish(Id& id, bool commit) {
  const std::optional<Open> open = std::exchange(id.open, std::nullopt);
  if (!open) return;
  for (const TopicPartition& place : open->written) {
    if (PartitionLog* partition = topics_.find(place)) partition->finish(open->serial, commit);
    topics_.wake(place);
  }
  if (!commit) return;
  for (const auto& [place, checkpoint] : open->offsets) {
    if (topics_.find(place) != nullptr) open->group->offsets().insert_or_assign(place, checkpoint);
  }
}

void Transactions::fence(Id& id) {
  finish(id, /*commit=*/false);
  ++id.epoch;
  id.stray_commit.reset();
}

}  // namespace weir::log::embedded
