#pragma once

#include <weir/detail/function_ref.h>

#include "engine/log/log.h"

namespace weir::engine {

/// Visits the committed records in a stretch of one partition, and blocks until that is done.
log::Outcome<> read_stretch(log::Log& log, const TopicPartition& source, log::Watermarks stretch,
                            detail::FunctionRef<log::Outcome<>(const log::Message&)> visit);

}  // namespace weir::engine
