#include "api/query/host.h"

#include <utility>

#include "api/query/address.h"
#include "api/query/service.h"

namespace weir::query {

Result<const Transport*> linked_transport() {
  if (&weir_query_transport != nullptr) return weir_query_transport();
  return Error{"this program was built without gRPC; link it with weir::query"};
}

Status Host::can_serve(const QueryConfig& config) {
  if (Status fit = check(config); !fit || config.listen.empty()) return fit;
  const Result<const Transport*> transport = linked_transport();
  return transport ? Status() : transport.error();
}

Result<std::unique_ptr<Host>> Host::start(engine::ServedState& state) {
  const engine::Services& services = state.services();
  const QueryConfig& config = services.settings.config.query;
  std::unique_ptr<Host> host(new Host());
  host->service_ = std::make_shared<Service>(services.topology, config.limits);
  host->service_->station().alone = services.settings.ephemeral;
  host->attach(&state);
  if (config.listen.empty()) return host;
  if (Status listening = host->listen(state); !listening) return listening.error();
  return host;
}

std::unique_ptr<Host> Host::for_stepping(const Topology& topology, const QueryLimits& limits,
                                         std::function<bool()> run_a_little) {
  std::unique_ptr<Host> host(new Host());
  host->service_ = std::make_shared<Service>(topology, limits);
  host->service_->station().alone = true;
  host->service_->station().run_a_little = std::move(run_a_little);
  return host;
}

Status Host::listen(engine::ServedState& state) {
  const QueryConfig& config = state.services().settings.config.query;
  const Result<const Transport*> transport = linked_transport();
  if (!transport) return transport.error();
  Result<std::unique_ptr<Peers>> peers = (*transport)->peers(config);
  if (!peers) return peers.error();
  service_->station().peers = *std::move(peers);
  Result<std::unique_ptr<Server>> server = (*transport)->listen(*service_, config);
  if (!server) return server.error();
  server_ = *std::move(server);

  state.advertise(advertised(config, server_->port()).text());
  state.services().logger(LogLevel::kInfo, "serving queries at {}", state.address());
  return {};
}

// Calls that are waiting see that the instance has gone, and end with that as their reason.
Host::~Host() {
  attach(nullptr);
  if (auto& run_a_little = service_->station().run_a_little) run_a_little = nullptr;
}

void Host::attach(engine::ServedState* state) { service_->station().home.attach(state); }

Queries Host::queries() const { return Queries(service_); }

}  // namespace weir::query
