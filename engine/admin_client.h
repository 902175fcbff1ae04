#pragma once

#include <memory>

#include "engine/log/log.h"

namespace weir::engine {

/// One thread's Admin, made when it is first needed and again after it dies.
class AdminClient {
 public:
  explicit AdminClient(log::Log& log) : log_(log) {}

  /// Returns what `request(Admin&)` does.
  template <class Request>
  auto call(const Request& request) {
    if (!admin_) admin_ = log_.admin();
    auto outcome = request(*admin_);
    if (!outcome && outcome.error().fault == log::Fault::kClientDead) admin_.reset();
    return outcome;
  }

  log::Outcome<std::vector<log::Watermarks>> watermarks(std::span<const TopicPartition> of) {
    return call([&](log::Admin& admin) { return admin.watermarks(of); });
  }

  log::Outcome<log::Checkpoints> committed(std::span<const TopicPartition> of) {
    return call([&](log::Admin& admin) { return admin.committed(of); });
  }

 private:
  log::Log& log_;
  std::unique_ptr<log::Admin> admin_;
};

}  // namespace weir::engine
