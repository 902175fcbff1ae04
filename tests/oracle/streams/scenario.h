// One topology, written for Weir and for Kafka Streams, and the random inputs that both are given.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <weir/builder.h>

namespace weir::streams {

constexpr Topic<std::string, std::string> kLeft{"left"};
constexpr Topic<std::string, std::string> kRight{"right"};
constexpr Topic<std::string, std::string> kThird{"third"};
constexpr Topic<std::string, std::string> kOut{"out"};

/// A case's own sizes, graces and so on.
using Numbers = std::vector<std::int64_t>;

/// Keys are "a", "b" and so on. A value is one of those letters, fit to be a foreign key, and then
/// the record's number, as in "b17". Times are a few milliseconds apart and numbers are small, so
/// equal times, and times exactly on a boundary, are common.
struct Scenario {
  std::string java{};  ///< Class.method, in this folder.
  std::function<void(Builder&, const Numbers&)> build{};
  std::vector<Topic<std::string, std::string>> topics{kLeft};
  /// The least and the most of each number.
  std::vector<std::pair<std::int64_t, std::int64_t>> numbers{};

  int records = 60;
  int keys = 3;
  int longest_step = 4;    ///< Time moves on by up to this, and now and then leaps.
  int most_disorder = 25;  ///< A third of the records are behind, by up to this.

  /// Compares only the last value of each key, where a tombstone is no value.
  bool final_table = false;
  /// No tombstone has the time of an earlier record of its key. A versioned store of Kafka Streams
  /// forgets such a deletion, and Weir's does not.
  bool versioned = false;
};

/// On 200 inputs, each record makes Weir write the keys, values and times that Kafka Streams
/// writes, in the same order. WEIR_CASES asks for another number of inputs.
void expect_same_as_kafka_streams(const Scenario& scenario);

/// On three partitions, crashes and lost disks change nothing in what is written. And where the
/// input is in order, so that nothing is late, the result is that of one partition.
void expect_same_despite_crashes(const Scenario& scenario);

}  // namespace weir::streams
