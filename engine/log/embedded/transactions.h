#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/clock.h"
#include "engine/log/embedded/group.h"
#include "engine/log/embedded/topics.h"
#include "engine/log/log.h"

namespace weir::log::embedded {

/// One holder of a transactional id. Each init, and each timeout, fences the one before.
struct Holder {
  std::string id;
  std::int64_t epoch = 0;
};

/// The transaction coordinator. A transaction opens with its first record or offset, as in Kafka.
class Transactions {
 public:
  explicit Transactions(Topics& topics) : topics_(topics) {}

  Holder init(const std::string& id, Duration timeout);
  Outcome<Offset> send(const Holder& holder, const TopicPartition& to, const RawRecord& record,
                       engine::Instant now);
  Outcome<> send_offsets(const Holder& holder, Group& group, const Checkpoints& offsets,
                         const GroupToken& token, engine::Instant now);
  Outcome<> end(const Holder& holder, bool commit);
  /// A second copy of an EndTxn is on its way, and arrives just after the holder's next send.
  void delay_end(const Holder& holder, bool commit);

  /// Whether an open transaction holds this offset of the group, so that it is not stable.
  bool holds(const Group& group, const TopicPartition& place) const;
  bool any_open() const;
  /// Aborts the transactions whose time is up.
  void advance(engine::Instant now);

 private:
  struct Open {
    TransactionSerial serial{};
    engine::Instant deadline{};
    std::set<TopicPartition> written{};
    Group* group = nullptr;
    Checkpoints offsets{};
  };

  struct Id {
    std::int64_t epoch = 0;
    Duration timeout{};
    std::optional<Open> open{};
    std::optional<bool> stray_commit{};
  };

  Outcome<Id*> authorise(const Holder& holder);
  Open& ensure_open(Id& id, engine::Instant now);
  void finish(Id& id, bool commit);
  void fence(Id& id);

  Topics& topics_;
  std::map<std::string, Id> ids_;
  std::uint64_t opened_ = 0;
};

}  // namespace weir::log::embedded
