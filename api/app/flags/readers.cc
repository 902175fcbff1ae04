#include "api/app/flags/readers.h"

#include <limits>
#include <utility>

#include <CLI/Error.hpp>
#include <CLI/Validators.hpp>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <fmt/core.h>

namespace weir::app {
namespace {

using Form = Reader::Form;

Reader one_word(std::string placeholder, std::string initial,
                std::function<Status(const std::string&)> read) {
  return {Form::kValue, std::move(placeholder), std::move(initial),
          [read = std::move(read)](const Words& words) { return read(words.back()); }};
}

template <class Number>
Result<Number> whole_number(const std::string& word,
                            Number least = std::numeric_limits<Number>::min(),
                            Number most = std::numeric_limits<Number>::max()) {
  Number number = 0;
  if (!absl::SimpleAtoi(word, &number)) return Error{"give a whole number, of no great size"};
  if (number >= least && number <= most) return number;
  return Error{fmt::format("give a whole number from {} to {}", least, most)};
}

template <class Number, class Target>
Reader into_number(Target* target, std::string initial) {
  return one_word("N", std::move(initial), [target](const std::string& word) -> Status {
    const Result<Number> number = whole_number<Number>(word);
    if (!number) return number.error();
    *target = *number;
    return {};
  });
}

std::optional<ResetRequest::Place> parse_place(const std::string& word) {
  const std::pair<std::string, std::string> sides = absl::StrSplit(word, absl::MaxSplits('=', 1));
  const Words where = absl::StrSplit(sides.first, absl::MaxSplits(':', 1));
  const Result<std::int64_t> offset = whole_number<std::int64_t>(sides.second, 0);
  if (!offset || !is_legal_topic(where.front())) return std::nullopt;
  if (where.size() == 1) return ResetRequest::Place{where.front(), std::nullopt, {*offset}};
  const Result<std::int32_t> partition = whole_number<std::int32_t>(where.back(), 0);
  if (!partition) return std::nullopt;
  return ResetRequest::Place{where.front(), Partition{*partition}, {*offset}};
}

}  // namespace

Reader into(bool* target) {
  return {.form = Form::kSwitch, .read = [target](const Words& words) -> Status {
            if (absl::SimpleAtob(words.back(), target)) return {};
            return Error{"give true or false"};
          }};
}

Reader into(std::int32_t* target) {
  return into_number<std::int32_t>(target, std::to_string(*target));
}

Reader into(std::int64_t* target) {
  return into_number<std::int64_t>(target, std::to_string(*target));
}

Reader into(std::optional<std::uint64_t>* target) { return into_number<std::uint64_t>(target, ""); }

Reader into(std::string* target, const char* placeholder) {
  return one_word(placeholder, *target, [target](const std::string& word) {
    *target = word;
    return Status{};
  });
}

Reader into(Words* target, const char* placeholder) {
  return {Form::kList, placeholder, absl::StrJoin(*target, " "), [target](const Words& words) {
            *target = words;
            return Status{};
          }};
}

Reader into(const Choices& choices) {
  const auto name = [](std::string* out, const auto& choice) { *out += choice.first; };
  return one_word("WORD", choices.initial, [=](const std::string& word) -> Status {
    const auto chosen = choices.by_word.find(word);
    if (chosen == choices.by_word.end()) {
      return Error{"give one of " + absl::StrJoin(choices.by_word, ", ", name)};
    }
    chosen->second();
    return {};
  });
}

Reader into(std::map<std::string, std::string>* target) {
  return {Form::kProperties, "NAME=VALUE", "", [target](const Words& words) -> Status {
            for (const std::string& word : words) {
              const std::size_t equals = word.find('=');
              if (equals == std::string::npos) return Error{"write it as NAME=VALUE"};
              (*target)[word.substr(0, equals)] = word.substr(equals + 1);
            }
            return {};
          }};
}

Reader into(std::optional<Timestamp>* target) {
  return one_word("TIME", "", [target](const std::string& word) -> Status {
    absl::Time time;
    if (!absl::ParseTime(absl::RFC3339_full, word, &time, nullptr)) {
      return Error{"give a time with its zone, as in 2026-03-01T14:00:00Z"};
    }
    *target = Timestamp{Duration{absl::ToUnixMillis(time)}};
    return {};
  });
}

Reader into(std::vector<ResetRequest::Place>* target) {
  return {Form::kList, "TOPIC[:PARTITION]=N", "", [target](const Words& words) -> Status {
            for (const std::string& word : words) {
              std::optional<ResetRequest::Place> place = parse_place(word);
              if (!place) return Error{"write it as in orders:2=1500, or orders=1500"};
              target->push_back(*std::move(place));
            }
            return {};
          }};
}

Reader into(Duration* target, Duration least) {
  constexpr Duration kMost = std::chrono::days{1};
  return one_word("MS", std::to_string(target->count()), [=](const std::string& word) -> Status {
    const Result<std::int64_t> ms = whole_number(word, least.count(), kMost.count());
    if (!ms) return ms.error();
    *target = Duration{*ms};
    return {};
  });
}

Reader into_size(std::size_t* target) {
  constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
  const std::string initial = *target % kMebibyte == 0 ? fmt::format("{}MiB", *target / kMebibyte)
                                                       : std::to_string(*target);
  return one_word("SIZE", initial, [target](std::string word) -> Status {
    try {
      const bool is_size = !word.starts_with('-') && CLI::AsSizeValue(false)(word).empty();
      if (is_size && absl::SimpleAtoi(word, target)) return {};
    } catch (const CLI::ValidationError&) {
    }
    return Error{"give a whole number of bytes, or one with a unit, as in 512MiB"};
  });
}

}  // namespace weir::app
