// What librdkafka's errors mean for the caller, and for the person who has to fix them.
#pragma once

#include <optional>
#include <string_view>

#include "engine/log/kafka/handles.h"

namespace weir::log::kafka {

/// What a person has to do about an error that no retry will cure. Nothing for any other error.
std::optional<std::string_view> remedy_for(Code code);

/// What to try when no broker answers, given librdkafka's last reason, which may be empty.
std::string_view remedy_for_silence(std::string_view reason);

}  // namespace weir::log::kafka
