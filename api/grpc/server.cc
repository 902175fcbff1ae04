// The answering side of both services. Each call has a thread of gRPC's, so one that waits, or
// whose client has stopped reading, holds up nothing else.
#include <chrono>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <mutex>
#include <utility>

#include "api/grpc/parts.h"
#include "api/proto/peer.grpc.pb.h"
#include "api/proto/query.grpc.pb.h"
#include "api/query/address.h"
#include "api/query/service.h"

namespace weir::query {
namespace {

template <class Request, class Response>
using Single = grpc::ServerUnaryStreamer<Request, Response>;
template <class Request, class Response>
using Stream = grpc::ServerSplitStreamer<Request, Response>;

Call call_of(grpc::ServerContext& context) {
  Call call{.cancelled = [&context] { return context.IsCancelled(); }};
  const auto left = context.deadline() - std::chrono::system_clock::now();
  if (left < std::chrono::years{1}) call.deadline = RealClock::now() + left;
  return call;
}

// A status travels in a header, and clients drop one whose headers are large.
grpc::Status status_of(const QueryError& error) {
  constexpr std::size_t kLongest = 2'000;
  return {static_cast<grpc::StatusCode>(error.fault), error.message.substr(0, kLongest)};
}

/// The handlers read their own requests, because gRPC's answer to one that does not parse is
/// INTERNAL, with no message.
template <class Request>
grpc::Status malformed() {
  return status_of(mistake("the request is not a valid {}", Request::descriptor()->full_name()));
}

template <class Request, class Response, class Work>
grpc::Status answer(grpc::ServerContext* context, Single<Request, Response>* stream,
                    const Work& work) {
  Request request;
  if (!stream->Read(&request)) return malformed<Request>();
  const Outcome<Response> response = work(request, call_of(*context));
  if (!response) return status_of(response.error());
  stream->WriteLast(*response, {});
  return grpc::Status::OK;
}

template <class Request, class Response, class Work>
grpc::Status answer(grpc::ServerContext* context, Stream<Request, Response>* stream,
                    const Work& work) {
  Request request;
  if (!stream->Read(&request)) return malformed<Request>();
  bool broken = false;
  const Outcome<> ended = work(request, call_of(*context), [&](const Response& response) {
    broken = !stream->Write(response);
    return !broken;
  });
  if (!ended) return status_of(ended.error());
  return broken ? grpc::Status::CANCELLED : grpc::Status::OK;
}

class QueryHandlers final : public v1::Query::StreamedService {
 public:
  explicit QueryHandlers(query::Service& service) : service_(service) {}

  grpc::Status StreamedListStores(
      grpc::ServerContext* context,
      Single<v1::ListStoresRequest, v1::ListStoresResponse>* stream) override {
    return answer(context, stream, [&](const auto& /*empty*/, const Call& call) {
      return service_.list_stores(call);
    });
  }

  grpc::Status StreamedGet(grpc::ServerContext* context,
                           Single<v1::GetRequest, v1::GetResponse>* stream) override {
    return answer(context, stream, [&](const auto&... asked) { return service_.get(asked...); });
  }

  grpc::Status StreamedScan(grpc::ServerContext* context,
                            Stream<v1::ScanRequest, v1::ScanResponse>* stream) override {
    return answer(context, stream, [&](const auto&... asked) { return service_.scan(asked...); });
  }

  grpc::Status StreamedWatch(grpc::ServerContext* context,
                             Stream<v1::WatchRequest, v1::WatchResponse>* stream) override {
    return answer(context, stream, [&](const auto&... asked) { return service_.watch(asked...); });
  }

  grpc::Status StreamedGetCut(grpc::ServerContext* context,
                              Single<v1::GetCutRequest, v1::GetCutResponse>* stream) override {
    return answer(context, stream,
                  [&](const auto& /*empty*/, const Call& call) { return service_.get_cut(call); });
  }

  grpc::Status StreamedGetPlan(grpc::ServerContext* context,
                               Single<v1::GetPlanRequest, v1::GetPlanResponse>* stream) override {
    return answer(context, stream,
                  [&](const auto& /*empty*/, const Call& call) { return service_.get_plan(call); });
  }

 private:
  query::Service& service_;
};

class PeerHandlers final : public wire::Peer::StreamedService {
 public:
  explicit PeerHandlers(query::Service& service) : service_(service) {}

  grpc::Status StreamedVisit(grpc::ServerContext* context,
                             Single<wire::VisitRequest, wire::VisitResponse>* stream) override {
    return answer(context, stream, [&](const auto&... asked) { return service_.visit(asked...); });
  }

 private:
  query::Service& service_;
};

Result<std::shared_ptr<grpc::ServerCredentials>> server_credentials(const QueryConfig& config) {
  if (config.tls.certificate.empty()) return grpc::InsecureServerCredentials();
  const Result<Pems> pems = Pems::read(config.tls);
  if (!pems) return pems.error();
  grpc::SslServerCredentialsOptions options(
      config.mutual_tls ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                        : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  options.pem_root_certs = pems->authority;
  options.pem_key_cert_pairs.push_back({pems->key, pems->certificate});
  return grpc::SslServerCredentials(options);
}

void set_limits(grpc::ServerBuilder& builder, const QueryLimits& limits) {
  // The service holds clients to their own, lower limit.
  builder.SetMaxReceiveMessageSize(static_cast<int>(largest_visit(limits)));
  // Beyond the clients' threads, as many for peers, and some for health checks and refusals.
  constexpr int kSpareThreads = 16;
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.SetMaxThreads(2 * limits.calls + limits.watches + kSpareThreads));
  // With the default of two, a thread is started and ended for nearly every call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kSpareThreads / 2);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // A client that has vanished gives back its places.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
}

class GrpcServer final : public Server {
 public:
  explicit GrpcServer(Service& service) : queries_(service), peers_(service) {}

  ~GrpcServer() override {
    constexpr Duration kGrace{200};
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + kGrace);
  }

  bool start(grpc::ServerBuilder& builder, const std::string& address,
             std::shared_ptr<grpc::ServerCredentials> credentials) {
    builder.AddListeningPort(address, std::move(credentials), &port_);
    builder.RegisterService(&queries_).RegisterService(&peers_);
    // The switch is the whole process's, and the program may have servers of its own.
    static std::mutex switching;
    const std::scoped_lock lock(switching);
    const bool was_enabled = grpc::DefaultHealthCheckServiceEnabled();
    grpc::EnableDefaultHealthCheckService(true);
    server_ = builder.BuildAndStart();
    grpc::EnableDefaultHealthCheckService(was_enabled);
    if (!server_) return false;
    server_->GetHealthCheckService()->SetServingStatus(v1::Query::service_full_name(), true);
    return true;
  }

  std::uint16_t port() const override { return static_cast<std::uint16_t>(port_); }

 private:
  QueryHandlers queries_;
  PeerHandlers peers_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

Result<std::unique_ptr<Server>> listen(Service& service, const QueryConfig& config) {
  const Result<Address> address = Address::parse(config.listen);
  if (!address) return address.error();
  const auto credentials = server_credentials(config);
  if (!credentials) return credentials.error();

  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  set_limits(builder, config.limits);
  auto server = std::make_unique<GrpcServer>(service);
  if (server->start(builder, address->text(), *credentials)) {
    return std::unique_ptr<Server>(std::move(server));
  }
  return Error{fmt::format(
      "cannot serve queries at {}; check that the address is this machine's and the port is free{}",
      address->text(),
      config.tls.certificate.empty() ? "" : ", and that the key is the certificate's")};
}

}  // namespace weir::query
