// How far into the connector's writes a gathering task has read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include <weir/processor.h>

#include "operators/cdc/assembly/wire.h"

namespace weir::cdc {

/// Answers "has everything written up to this moment been read?". An input is past the moment once
/// it has shown a later record, or has been read to an end that was sampled afterwards. The first
/// test keeps a backlog flowing, and the second covers the inputs that are idle.
class Horizon {
 public:
  /// One question, across the calls that it takes to answer.
  class Watch {
   public:
    /// Whether the last answer was no.
    bool waiting() const { return waiting_; }
    void rest() { waiting_ = false; }

   private:
    friend class Horizon;

    std::string subject_;
    Duration settle_{};
    std::optional<Timestamp> ripe_;
    std::optional<EndSample> sample_;
    bool waiting_ = false;
  };

  Horizon(Context& context, Store& store);

  /// Call it with each record. Returns the index of its input.
  std::size_t note(const Origin& origin, Timestamp written);

  /// A new `subject` starts a new question. Ends are sampled only after `settle`, for writes that
  /// may still be on their way. The operator is resumed when an idle task's answer changes.
  bool passed(Watch& watch, std::string_view subject, Timestamp written, Duration settle = {});

  /// Whether a record written to `topic` then could have been trimmed before Weir first read it.
  bool may_have_lost(std::string_view topic, Timestamp written) const;
  bool any_trimmed() const { return any_trimmed_; }

  void save();

 private:
  /// How an input began.
  struct Start {
    bool has_record = false;
    /// If it was trimmed: when its first record was written, or until one comes, when it was found.
    std::optional<Timestamp> trimmed_until{};

    static void fields(auto& self, auto& io) { io(self.has_record, self.trimmed_until); }
  };
  struct Lane {
    wire::Saved<Start> start;
    Timestamp newest = Timestamp::min();
  };

  bool is_past(std::size_t input, Timestamp written) const;
  bool ripe(Watch& watch, Timestamp written);

  Context* context_;
  std::vector<Lane> lanes_;
  bool any_trimmed_ = false;
  bool starts_changed_ = true;
  /// By topic, then by partition. The keys are views of the context's.
  absl::flat_hash_map<std::string_view, std::vector<std::size_t>> inputs_;
};

/// A store key for something kept about each input.
std::string input_key(char tag, const TopicPartition& input);

}  // namespace weir::cdc
