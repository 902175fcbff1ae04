#pragma once

#include <memory>
#include <string>

#include <weir/config.h>
#include <weir/graph.h>
#include <weir/progress.h>
#include <weir/result.h>

namespace weir {

class Queries;

/// One running instance of a topology, on threads of its own. It reads no flags, handles no signals
/// and keeps no global state, so several can share a process. Every method is thread-safe.
class Application {
 public:
  /// Connects, checks the topics, creates the internal ones and starts work.
  static Result<Application> start(const Topology& topology, const Config& config);

  Application(Application&&) noexcept;
  Application& operator=(Application&&) noexcept;
  /// Stops, and waits for that.
  ~Application();

  Progress progress() const;

  /// Where Config::http is served, as `HOST:PORT`, or empty. That ends when the application stops,
  /// but after a failure the page stays to show the error for as long as this lives.
  std::string http_address() const;

  /// Reads the queryable stores of all instances; include <weir/query.h>.
  Queries queries() const;

  /// Whether the application, on all its instances, has committed everything that its inputs now
  /// hold, and this instance has no work left. It asks the broker.
  bool caught_up() const;

  /// Asks it to commit, hand over its tasks and stop. Returns at once.
  void request_stop();

  /// Waits until it has stopped, whether asked to or by an error, which is returned.
  Status wait();

 private:
  class Running;

  explicit Application(std::unique_ptr<Running> running);

  std::unique_ptr<Running> running_;
};

}  // namespace weir
