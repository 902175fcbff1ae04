#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <weir/graph.h>
#include <weir/progress.h>
#include <weir/result.h>

#include "api/http/server.h"
#include "api/http/snapshot.h"
#include "api/http/trend.h"
#include "engine/clock.h"
#include "engine/settings.h"

namespace weir::http {

/// An instance's status page, metrics and health checks. All are made on the server's thread from
/// a copy of its progress, so no client can hold up a worker. Safe for any thread.
class Site {
 public:
  using Source = std::function<Progress()>;

  /// Listens at `settings.config.http`. `stores` is the directory of the instance's disk.
  static Result<std::unique_ptr<Site>> open(Topology topology, const engine::Settings& settings,
                                            std::filesystem::path stores, Source source);

  /// Once this returns, the last source is not called again.
  void follow(Source source);

  std::string address() const { return server_->address().text(); }

 private:
  Site(Topology topology, const engine::Settings& settings, std::filesystem::path stores,
       Source source);

  Response answer(std::string_view path) const;
  Progress progress() const;
  Snapshot snapshot() const;

  Topology topology_;
  std::string app_id_;
  bool rehearsal_;
  std::size_t memory_budget_;
  std::filesystem::path stores_;
  engine::SystemClock clock_;
  Timestamp started_ = clock_.now();
  Trend trend_;

  mutable std::mutex mutex_;
  Source source_;
  std::unique_ptr<Server> server_;
};

}  // namespace weir::http
