#include "engine/log/kafka/reporter.h"

#include <utility>

#include <fmt/core.h>

namespace weir::log::kafka {

Reporter::Reporter(LogSink sink, std::vector<std::string> secrets)
    : secrets_(std::move(secrets)), sink_(std::move(sink)) {}

void Reporter::report(LogLevel level, std::string_view facility, std::string_view text,
                      TimePoint now) {
  const std::scoped_lock lock{mutex_};
  if (!sink_) return;
  std::size_t held_back = 0;
  if (level != LogLevel::kDebug) {  // There are no debug lines unless the user asked for them all.
    Throttle& throttle = throttles_[{level, std::string{facility}}];
    if (now < throttle.quiet_until) {
      ++throttle.held_back;
      return;
    }
    held_back = std::exchange(throttle, {now + kQuietTime}).held_back;
  }
  std::string line = fmt::format("librdkafka {}: {}", facility, redact(text));
  if (held_back > 0) line += fmt::format(" (and {} more like it)", held_back);
  sink_(level, line);
}

std::string Reporter::redact(std::string_view text) const {
  constexpr std::string_view kMask = "[redacted]";
  std::string clean{text};
  for (const std::string& secret : secrets_) {
    for (auto at = clean.find(secret); at != std::string::npos;
         at = clean.find(secret, at + kMask.size())) {
      clean.replace(at, secret.size(), kMask);
    }
  }
  return clean;
}

void Reporter::close() {
  const std::scoped_lock lock{mutex_};
  sink_ = nullptr;
}

}  // namespace weir::log::kafka
