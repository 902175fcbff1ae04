// A Reader for each type of setting. The target must outlive it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/app/flags/option.h"

namespace weir::app {

Reader into(bool* target);
Reader into(std::int32_t* target);
Reader into(std::int64_t* target);
Reader into(std::optional<std::uint64_t>* target);
Reader into(std::string* target, const char* placeholder = "TEXT");
Reader into(Words* target, const char* placeholder = "TEXT");
Reader into(const Choices& choices);
Reader into(std::map<std::string, std::string>* target);
Reader into(std::optional<Timestamp>* target);
Reader into(std::vector<ResetRequest::Place>* target);

/// In milliseconds, up to a day.
Reader into(Duration* target, Duration least = Duration{1});
/// A number of bytes, with or without a unit.
Reader into_size(std::size_t* target);

}  // namespace weir::app
