#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "tests/chaos/background.h"
#include "tests/chaos/member.h"
#include "tests/chaos/trade.h"
#include "tests/support/stack.h"
#include "tests/support/topics.h"

namespace weir::chaos {

inline constexpr std::array kOutputs{"receipts", "ledger", "alerts"};
inline constexpr std::chrono::milliseconds kSessionTimeout{3000};
inline constexpr std::int64_t kMemoryMib = 192;

struct Setup {
  std::string subject{};  ///< The program.
  std::string logs{};     ///< A directory.
  std::uint64_t seed = 1;
  int standbys = 1;
};

/// A database under load, its connector, and three instances of the subject.
class Arena {
 public:
  /// Returns once the instances share the work and have written to every output.
  explicit Arena(const Setup& setup);

  std::deque<Member>& members() { return members_; }
  Trade& trade() { return trade_; }
  std::string topic(const char* output) const { return trade_.name() + "_" + output; }

  /// Each of these watches the instances while it waits, and throws if one has died.
  void await(const std::string& what, const std::function<bool()>& happened);
  void wait(std::chrono::milliseconds time);
  /// Until each output has as many records as the commits before this call lead to.
  void await_output();
  /// Until one generation has dealt all tasks to the members, or to those other than `left_out`.
  /// Returns that generation.
  int await_deal(const Member* left_out = nullptr);

  void stop_load();

 private:
  Trade trade_;
  live::Connector connector_;
  std::optional<Background> load_;
  std::deque<live::TopicReader> readers_;
  std::deque<Member> members_;
  int tasks_ = 0;
};

}  // namespace weir::chaos
