#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weir/detail/function_ref.h>
#include <weir/processor.h>
#include <weir/progress.h>

#include "engine/admin_client.h"
#include "engine/services.h"

namespace weir::engine {

/// Numbers, densely, the partitions that a worker has written to.
struct Destination {
  std::size_t index = 0;
};

/// A worker's output on its way to the producer. It waits here so that a call that fails can take
/// back what it sent, and so that a slow stream costs the broker one request a partition a commit.
class Outputs {
 public:
  struct Mark {
    std::size_t records = 0;
    std::size_t headers = 0;
    std::size_t bytes = 0;
  };

  Outputs(const Services& services, AdminClient& admin);
  ~Outputs();

  /// Throws BadRecord if there is no such topic, and TryAgain if the broker cannot say.
  Output& topic(std::string_view name);
  /// Takes up partitions that have been added to the topics.
  void follow(const Layout& layout);

  Destination destination(const TopicPartition& place);
  const TopicPartition& place_of(Destination destination) const {
    return places_[destination.index];
  }

  /// What is sent from now on counts as this stage's.
  void attribute_to(std::size_t stage) { stage_ = stage; }
  /// By stage and topic, how many records have been drained since the last call.
  std::map<std::string, Totals> take_counts();

  Mark mark() const { return {records_.size(), headers_.size(), bytes_.size()}; }
  void roll_back(const Mark& mark);
  /// Whether enough waits that it should be sent without waiting for the commit.
  bool is_full() const;

  /// Hands every waiting record to `send`, in order, and forgets them even if that fails.
  log::Outcome<> drain(detail::FunctionRef<log::Outcome<>(Destination, const RawRecord&)> send);

 private:
  class TopicOutput;

  // Keys, values and headers lie end to end in bytes_, so only their sizes are kept. Null is -1.
  struct Sizes {
    std::int32_t first;
    std::int32_t second;
  };

  struct Waiting {
    Destination to;
    Timestamp time;
    Sizes key_and_value;
    std::size_t headers;
    std::size_t stage;
  };

  void add(Destination to, const RawRecord& record);
  std::int32_t append(NullableBytes bytes);

  const Services& services_;
  AdminClient& admin_;
  std::size_t max_record_bytes_;

  std::map<std::string, std::unique_ptr<TopicOutput>, std::less<>> topics_;
  std::map<TopicPartition, Destination> destinations_;
  std::vector<TopicPartition> places_;

  std::vector<Waiting> records_;
  std::vector<Sizes> headers_;
  std::string bytes_;
  std::size_t drains_ = 0;

  std::size_t stage_ = 0;
  std::vector<std::vector<std::int64_t>> drained_;  // By destination, then by stage.
};

}  // namespace weir::engine
