#include "engine/task/bad_records.h"

#include <vector>

#include <fmt/core.h>

namespace weir::engine {
namespace {

// An exception's text may quote the record, and must not make the dead letter too large to send.
constexpr std::size_t kLongestReason = 2'000;

}  // namespace

Status BadRecords::handle(const Casualty& casualty) {
  const std::string what = fmt::format("bad record{}: {}: {:.{}}",
                                       casualty.origin ? " at " + describe(*casualty.origin) : "",
                                       casualty.step, casualty.reason, kLongestReason);

  switch (services_.settings.config.on_bad_record) {
    case BadRecordPolicy::kStop:
      return Error{what +
                   ". Mend the cause, or go past such records with --on-bad-record "
                   "dead-letter or skip (Config::on_bad_record)"};
    case BadRecordPolicy::kSkip:
      services_.logger(LogLevel::kWarning, "skipping the {}", what);
      break;
    case BadRecordPolicy::kDeadLetter:
      if (casualty.record == nullptr) {
        return Error{what + ". It cannot be dead-lettered until its types have a weir::Codec"};
      }
      if (Status sent = dead_letter(casualty, *casualty.record); !sent) {
        return Error{what + ". It cannot be dead-lettered: " + sent.error().message};
      }
      services_.logger(LogLevel::kWarning, "dead-lettering the {}", what);
      break;
  }
  ++counts_.bad_records;
  return {};
}

Status BadRecords::dead_letter(const Casualty& casualty, const RawRecord& record) {
  const Origin origin = casualty.origin ? *casualty.origin : Origin{};
  const std::string partition = std::to_string(origin.partition.value);
  const std::string offset = std::to_string(origin.offset.value);

  std::vector<Header> headers(record.headers.begin(), record.headers.end());
  headers.push_back({"weir.error.version", "1"});
  headers.push_back({"weir.error.reason", Bytes(casualty.reason).substr(0, kLongestReason)});
  headers.push_back({"weir.error.step", casualty.step});
  if (casualty.origin != nullptr) {
    headers.push_back({"weir.error.topic", origin.topic});
    headers.push_back({"weir.error.partition", partition});
    headers.push_back({"weir.error.offset", offset});
  }
  try {
    outputs_.topic(services_.settings.dead_letter_topic())
        .send({record.key, record.value, record.time, headers}, std::nullopt);
  } catch (const BadRecord& refusal) {
    return Error{refusal.what()};
  }
  return {};
}

}  // namespace weir::engine
