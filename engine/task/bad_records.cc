#include "engine/task/bad_records.h"

#include <fmt/core.h>

#include <weir/detail/dead_letter.h>

namespace weir::engine {

Status BadRecords::handle(const Casualty& casualty) {
  const std::string what = fmt::format(
      "bad record{}: {}: {:.{}}", casualty.origin ? " at " + describe(*casualty.origin) : "",
      casualty.step, casualty.reason, detail::kLongestLetterReason);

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
  const Settings& settings = services_.settings;
  const detail::DeadLetter letter(
      record, {casualty.is_input ? detail::kInputLetter : detail::kDerivedLetter, casualty.reason,
               casualty.step, casualty.origin, settings.config.app_id});
  try {
    outputs_.topic(settings.dead_letter_topic()).send(letter.record(), std::nullopt);
  } catch (const BadRecord& refusal) {
    return Error{refusal.what()};
  }
  return {};
}

}  // namespace weir::engine
