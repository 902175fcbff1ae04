#include "operators/consistent/announcer.h"

#include <algorithm>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

#include <weir/detail/relation.h>
#include <weir/detail/steps.h>
#include <weir/headers.h>

#include "operators/stores/keys.h"

namespace weir::consistent {
namespace {

// Receivers keep event ids, so this and what is hashed with it never change.
constexpr boost::uuids::uuid kEventNamespace{{0x7b, 0x1e, 0x5c, 0x0a, 0x93, 0xd4, 0x4f, 0x62, 0xa8,
                                              0x37, 0x2e, 0xc9, 0x51, 0x06, 0xbd, 0xf4}};

}  // namespace

OperatorSpec Announcer::announcing(OperatorSpec spec) {
  spec.encode_key = detail::encoder_of<Bytes>();
  spec.encode_value = [](const void* outcome, std::string& /*buffer*/) -> NullableBytes {
    return static_cast<const detail::Outcome*>(outcome)->row;
  };
  spec.wants_frontier = true;
  spec.consistent = true;
  return spec;
}

void Announcer::describe(CommitView described) {
  commit_ = described.bytes();
  const CommitView commit(commit_);
  const Position position = commit.position();
  number_ = std::to_string(commit.number().value);
  position_ = position.to_string();

  // A snapshot has neither an id nor a position of its own.
  identity_.clear();
  for (const Bytes part : {position.source(), Bytes(name_), commit.transaction(),
                           Bytes(commit.transaction().empty() ? number_ : position_)}) {
    cdc::append_sized(identity_, part);
  }
  cdc::append_varint(identity_, position.epoch());

  headers_ = {{kEventIdHeader, {}}, {kCommitHeader, number_}, {kPositionHeader, position_}};
  if (!commit.transaction().empty()) headers_.push_back({kTransactionHeader, commit.transaction()});
  if (commit.snapshot() != SnapshotKind::kNone) {
    headers_.push_back({kSnapshotHeader, to_string(commit.snapshot())});
  }
  if (commit.state() != TableState::kConsistent) {
    headers_.push_back({kStateHeader, to_string(commit.state())});
  }
}

void Announcer::announce(CommitView commit, Bytes key, const Event& event) {
  if (commit.bytes() != commit_) describe(commit);
  std::string name = identity_;
  cdc::append_sized(name, key);
  if (event.due) detail::append_time(name, *event.due);
  const std::string id = boost::uuids::to_string(
      boost::uuids::name_generator_sha1(kEventNamespace)(name.data(), name.size()));
  headers_.front().value = id;

  const detail::Outcome outcome{event.row.value_or(""), event.holds, commit.number(),
                                commit.transaction()};
  context_->forward({.key = &key,
                     .value = event.row ? &outcome : nullptr,
                     .time = std::max(event.due.value_or(commit.time()), commit.time()),
                     .headers = headers_},
                    Port{});
}

}  // namespace weir::consistent
