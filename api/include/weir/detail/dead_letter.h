// The headers that make a record a dead letter. See docs/formats/dead-letters.md.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.h>

namespace weir::detail {

/// The letter's headers begin with this one. Those before it are the record's own.
inline constexpr std::string_view kLetterVersionHeader = "weir.error.version";
inline constexpr std::string_view kLetterKindHeader = "weir.error.kind";
inline constexpr std::string_view kLetterReasonHeader = "weir.error.reason";
inline constexpr std::string_view kLetterStepHeader = "weir.error.step";
inline constexpr std::string_view kLetterAppHeader = "weir.error.app";
inline constexpr std::string_view kLetterTopicHeader = "weir.error.topic";
inline constexpr std::string_view kLetterPartitionHeader = "weir.error.partition";
inline constexpr std::string_view kLetterOffsetHeader = "weir.error.offset";
inline constexpr std::string_view kLetterVersion = "1";

/// A record just as it was read, one that a step made of others, and one that an effect gave up on.
inline constexpr std::string_view kInputLetter = "input";
inline constexpr std::string_view kDerivedLetter = "derived";
inline constexpr std::string_view kEffectLetter = "effect";

/// On a replayed record: the letter that it came from and, always last, whom it is meant for.
inline constexpr std::string_view kReplayOfHeader = "weir.replay.of";
inline constexpr std::string_view kReplayForHeader = "weir.replay.for";

/// An exception's text may quote the record, and must not make the letter too large to send.
inline constexpr std::size_t kLongestLetterReason = 2'000;

struct LetterCause {
  std::string_view kind{};
  std::string_view reason{};
  std::string_view step{};
  const Origin* origin = nullptr;
  std::string_view app_id{};  ///< Left out if empty.
};

/// Borrows the record and the cause.
class DeadLetter {
 public:
  DeadLetter(const RawRecord& record, const LetterCause& cause)
      : record_(record), headers_(record.headers.begin(), record.headers.end()) {
    headers_.push_back({kLetterVersionHeader, kLetterVersion});
    headers_.push_back({kLetterKindHeader, cause.kind});
    headers_.push_back({kLetterReasonHeader, cause.reason.substr(0, kLongestLetterReason)});
    headers_.push_back({kLetterStepHeader, cause.step});
    if (!cause.app_id.empty()) headers_.push_back({kLetterAppHeader, cause.app_id});
    if (cause.origin != nullptr) {
      partition_ = std::to_string(cause.origin->partition.value);
      offset_ = std::to_string(cause.origin->offset.value);
      headers_.push_back({kLetterTopicHeader, cause.origin->topic});
      headers_.push_back({kLetterPartitionHeader, partition_});
      headers_.push_back({kLetterOffsetHeader, offset_});
    }
    record_.headers = headers_;
  }
  DeadLetter(const DeadLetter&) = delete;
  DeadLetter& operator=(const DeadLetter&) = delete;

  const RawRecord& record() const { return record_; }

 private:
  RawRecord record_;
  std::vector<Header> headers_;
  std::string partition_;
  std::string offset_;
};

}  // namespace weir::detail
