#pragma once

#include <future>
#include <mutex>
#include <vector>

#include "engine/actor.h"
#include "engine/admin_client.h"
#include "engine/log/log.h"

namespace weir::engine {

/// Asks the broker where partitions end, for threads that must not wait on it. Whatever is asked
/// while one request is out shares the next.
class Surveyor final : public Actor {
 public:
  /// In the order asked, and read after the asking.
  using Ends = log::Outcome<std::vector<NextOffset>>;

  explicit Surveyor(log::Log& log) : admin_(log) {}
  ~Surveyor() override;

  /// Any thread may call this.
  std::future<Ends> ask(std::vector<TopicPartition> partitions);

  Result<bool> step() override;
  Duration patience() const override { return std::chrono::minutes{1}; }

 private:
  struct Question {
    std::vector<TopicPartition> partitions;
    std::promise<Ends> answer{};
  };

  AdminClient admin_;
  std::mutex mutex_;
  std::vector<Question> questions_;
};

template <class T>
bool is_ready(const std::future<T>& future) {
  return future.valid() && future.wait_for(Duration::zero()) == std::future_status::ready;
}

}  // namespace weir::engine
