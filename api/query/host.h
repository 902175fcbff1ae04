#pragma once

#include <functional>
#include <memory>

#include <weir/graph.h>
#include <weir/query.h>
#include <weir/result.h>

#include "api/query/transport.h"

namespace weir::engine {
class ServedState;
}

namespace weir::query {

/// An instance's query service, and its server if the config asks for one. It starts before the
/// instance's first step, and is destroyed before the instance.
class Host {
 public:
  /// Whether `config` is valid, and this program can serve as it asks. It opens nothing.
  static Status can_serve(const QueryConfig& config);

  /// For an instance whose config has passed `can_serve`.
  static Result<std::unique_ptr<Host>> start(engine::ServedState& state);
  /// For a caller that steps the only instance itself, as Station::run_a_little describes.
  static std::unique_ptr<Host> for_stepping(const Topology& topology, const QueryLimits& limits,
                                            std::function<bool()> run_a_little);

  ~Host();

  /// Moves to another instance, or to none.
  void attach(engine::ServedState* state);

  Queries queries() const;

 private:
  Host() = default;

  Status listen(engine::ServedState& state);

  std::shared_ptr<Service> service_;
  std::unique_ptr<Server> server_;
};

}  // namespace weir::query
