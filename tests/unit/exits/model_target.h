// A target that keeps what is committed to it as a log, and fails when told to.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/sink.h>

namespace weir::test {

/// It outlives its sessions, and is used by one thread at a time.
struct ModelTarget {
  /// Is told "open", "write", "commit" and then "committed", and may throw.
  std::function<void(std::string_view moment)> at = [](std::string_view /*moment*/) {};

  std::optional<SinkPosition> position{};
  std::vector<TransactionChunk> log{};
  std::int64_t commits = 0;
  std::int64_t sessions = 0;
  std::int64_t writes = 0;
  bool was_torn = false;  ///< Whether a commit ever fell inside a transaction.

  SinkFactory factory();
};

class ModelSession final : public TransactionalSink {
 public:
  explicit ModelSession(ModelTarget& target) : target_(target) {}

  std::optional<SinkPosition> open() override {
    ++target_.sessions;
    target_.at("open");
    return target_.position;
  }

  void write(const TransactionChunk& chunk) override {
    target_.at("write");
    ++target_.writes;
    uncommitted_.push_back(chunk);
  }

  void commit(const std::optional<SinkPosition>& from, const SinkPosition& to) override {
    target_.at("commit");
    const auto number = [](const auto& position) { return position ? position->commit.value : -1; };
    if (number(from) != number(target_.position)) throw TryAgain("fenced");
    target_.was_torn |= uncommitted_.empty() || !uncommitted_.back().last ||
                        uncommitted_.back().commit != to.commit;
    for (TransactionChunk& chunk : std::exchange(uncommitted_, {})) {
      target_.log.push_back(std::move(chunk));
    }
    target_.position = to;
    ++target_.commits;
    target_.at("committed");
  }

 private:
  ModelTarget& target_;
  std::vector<TransactionChunk> uncommitted_;
};

inline SinkFactory ModelTarget::factory() {
  return [this](std::string_view /*name*/, const std::stop_token& /*stop*/) {
    return std::make_unique<ModelSession>(*this);
  };
}

}  // namespace weir::test
