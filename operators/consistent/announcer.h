#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/graph.h>
#include <weir/processor.h>

#include "operators/consistent/delta.h"

namespace weir::consistent {

/// Forwards results out of the consistent operators, with headers that say which commit they came
/// of, and an id that is the same whenever the same log is processed.
class Announcer {
 public:
  /// What tells a step's records apart, beside their key and commit.
  struct Event {
    NullableBytes row;  ///< None for a tombstone.
    bool holds = true;
    std::optional<Timestamp> due{};  ///< Of a timer. It becomes the record's time.
  };

  Announcer(Context& context, std::string name) : context_(&context), name_(std::move(name)) {}

  /// Lets what `spec` forwards be dead-lettered.
  static OperatorSpec announcing(OperatorSpec spec);

  void announce(CommitView commit, Bytes key, const Event& event);

 private:
  void describe(CommitView described);

  Context* context_;
  std::string name_;

  std::string commit_;  ///< The one that the members below describe.
  std::string number_;
  std::string position_;
  std::string identity_;
  std::vector<Header> headers_;  ///< The first is the id.
};

}  // namespace weir::consistent
