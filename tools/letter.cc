#include "tools/letter.h"

#include <array>
#include <cstddef>

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <weir/detail/dead_letter.h>
#include <weir/headers.h>
#include <weir/result.h>

namespace weir::tools {
namespace {

constexpr std::array<Header, 1> kReceiptHeaders = {Header{"weir.receipt.version", "1"}};

std::string_view header_text(Headers headers, std::string_view name) {
  const Header* header = find_header(headers, name);
  return header == nullptr ? "" : header->value.value_or("");
}

void expect_version(const Header& found, std::string_view known) {
  if (found.value == known) return;
  throw Fatal(fmt::format("a record has {}={:.20}, which this tool does not know; use a newer one",
                          found.name, found.value.value_or("")));
}

std::optional<Origin> origin_in(Headers headers) {
  const auto number = [&](std::string_view name, auto& into) {
    return absl::SimpleAtoi(std::string(header_text(headers, name)), &into) && into >= 0;
  };
  Origin origin{header_text(headers, detail::kLetterTopicHeader), {}, {}};
  if (!number(detail::kLetterPartitionHeader, origin.partition.value) ||
      !number(detail::kLetterOffsetHeader, origin.offset.value)) {
    return std::nullopt;
  }
  return origin;
}

}  // namespace

std::string_view to_string(Fate fate) {
  constexpr std::array<std::string_view, 3> kNames = {"waiting", "replayed", "discarded"};
  return kNames.at(static_cast<std::size_t>(fate));
}

std::optional<Letter> Letter::read(const Origin& place, const RawRecord& record) {
  // The record's own headers may be those of an earlier letter, so only the last set counts.
  const Header* version = find_header(record.headers, detail::kLetterVersionHeader);
  if (version == nullptr) return std::nullopt;
  expect_version(*version, detail::kLetterVersion);
  const auto own = static_cast<std::size_t>(version - record.headers.data());
  const Headers added = record.headers.subspan(own);
  return Letter{
      .id = fmt::format("{}/{}/{}", place.topic, place.partition.value, place.offset.value),
      .record = {record.key, record.value, record.time, record.headers.first(own)},
      .kind = header_text(added, detail::kLetterKindHeader),
      .reason = header_text(added, detail::kLetterReasonHeader),
      .step = header_text(added, detail::kLetterStepHeader),
      .app_id = header_text(added, detail::kLetterAppHeader),
      .origin = origin_in(added)};
}

RawRecord Receipt::to_record(Timestamp now) const {
  return {letter_id, to_string(fate), now, kReceiptHeaders};
}

std::optional<Receipt> Receipt::read(const RawRecord& record) {
  if (record.headers.size() != 1 || record.headers[0].name != kReceiptHeaders[0].name) {
    return std::nullopt;
  }
  expect_version(record.headers[0], *kReceiptHeaders[0].value);
  return Receipt{record.key.value_or(""),
                 record.value == to_string(Fate::kDiscarded) ? Fate::kDiscarded : Fate::kReplayed};
}

}  // namespace weir::tools
