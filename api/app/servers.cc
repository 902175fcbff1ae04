#include "api/app/servers.h"

#include <utility>

#include "api/http/site.h"
#include "api/query/host.h"
#include "engine/serving/served_state.h"

namespace weir::app {

struct Servers::Parts {
  std::unique_ptr<query::Host> queries;
  std::unique_ptr<http::Site> site;
};

Result<std::unique_ptr<Servers>> Servers::start(engine::Instance& instance,
                                                const std::filesystem::path& stores) {
  const engine::Services& services = instance.served().services();
  auto parts = std::make_unique<Parts>();
  auto queries = query::Host::start(instance.served());
  if (!queries) return queries.error();
  parts->queries = *std::move(queries);
  if (!services.settings.config.http.empty()) {
    auto site = http::Site::open(services.topology, services.settings, stores,
                                 [&instance] { return instance.progress(); });
    if (!site) return site.error();
    parts->site = *std::move(site);
    services.logger(LogLevel::kInfo, "the status page is at http://{}/", parts->site->address());
  }
  return std::unique_ptr<Servers>(new Servers(std::move(parts)));
}

Servers::Servers(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Servers::~Servers() = default;

void Servers::outlive(const Progress& last) {
  parts_->queries.reset();
  if (parts_->site) parts_->site->follow([last] { return last; });
}

std::string Servers::http_address() const { return parts_->site ? parts_->site->address() : ""; }

Queries Servers::queries() const { return parts_->queries->queries(); }

}  // namespace weir::app
