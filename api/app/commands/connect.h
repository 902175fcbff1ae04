// Kafka Connect's REST interface, as far as `doctor` reads it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/result.h>
#include <weir/types.h>

#include "api/app/commands/doctor.h"

namespace weir::app {

/// No error quotes the URL or the answer, since both can hold passwords.
Result<std::vector<ConnectorFacts>> fetch_connectors(const std::string& url, Duration timeout);

/// From the answer to GET /connectors?expand=info&expand=status.
Result<std::vector<ConnectorFacts>> parse_connectors(std::string_view answer);

}  // namespace weir::app
