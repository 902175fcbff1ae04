#include "api/http/site.h"

#include <utility>

#include "api/http/health.h"
#include "api/http/metrics.h"
#include "api/http/page.h"
#include "api/http/status.h"

namespace weir::http {
namespace {

Response verdict(const Status& health) {
  return health ? Response{200, "ok\n"} : Response{503, health.error().message + '\n'};
}

}  // namespace

Result<std::unique_ptr<Site>> Site::open(Topology topology, const engine::Settings& settings,
                                         std::filesystem::path stores, Source source) {
  const Result<query::Address> address = query::Address::parse(settings.config.http);
  if (!address) return Error{"--http: " + address.error().message};

  std::unique_ptr<Site> site(
      new Site(std::move(topology), settings, std::move(stores), std::move(source)));
  const auto sample = [&self = *site] {
    self.trend_.sample(self.clock_.instant(), self.progress());
  };
  sample();
  auto server = Server::start(
      *address, {.answer = [&self = *site](std::string_view path) { return self.answer(path); },
                 .every_second = sample});
  if (!server) return server.error();
  site->server_ = *std::move(server);
  return site;
}

Site::Site(Topology topology, const engine::Settings& settings, std::filesystem::path stores,
           Source source)
    : topology_(std::move(topology)),
      app_id_(settings.config.app_id),
      rehearsal_(settings.ephemeral),
      memory_budget_(settings.config.memory_budget),
      stores_(std::move(stores)),
      source_(std::move(source)) {}

void Site::follow(Source source) {
  const std::scoped_lock lock(mutex_);
  source_ = std::move(source);
}

Response Site::answer(std::string_view path) const {
  if (path == "/") return {200, kPage, "text/html; charset=utf-8"};
  if (path == "/livez") return verdict(check_live(progress()));
  if (path == "/readyz") return verdict(check_ready(progress()));
  if (path == "/metrics") {
    return {200, to_metrics(snapshot()), "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == "/v1/status") {
    return {200, to_status(topology_, snapshot(), trend_), "application/json"};
  }
  if (path == "/v1/history") return {200, to_history(trend_), "application/json"};
  return {404, "the paths are /, /metrics, /livez, /readyz, /v1/status and /v1/history\n"};
}

Progress Site::progress() const {
  const std::scoped_lock lock(mutex_);
  return source_();
}

Snapshot Site::snapshot() const {
  return {.app_id = app_id_,
          .rehearsal = rehearsal_,
          .started = started_,
          .now = clock_.now(),
          .progress = progress(),
          .resources = Resources::measure(memory_budget_, stores_)};
}

}  // namespace weir::http
