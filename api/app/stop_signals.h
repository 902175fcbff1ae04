#pragma once

#include <memory>
#include <stop_token>

namespace weir::app {

/// While this lives, SIGTERM or SIGINT requests a stop. A second signal ends the process at once.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();

  std::stop_token token() const;

 private:
  struct Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace weir::app
