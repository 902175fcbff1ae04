// The calling side of both services.
#include <chrono>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <map>
#include <mutex>
#include <utility>

#include "api/grpc/parts.h"
#include "api/proto/peer.grpc.pb.h"
#include "api/proto/query.grpc.pb.h"
#include "api/query/address.h"
#include "api/query/endpoint.h"
#include "api/query/peers.h"

namespace weir::query {
namespace {

using Credentials = std::shared_ptr<grpc::ChannelCredentials>;

Result<Credentials> client_credentials(const std::optional<TlsFiles>& tls) {
  if (!tls) return grpc::InsecureChannelCredentials();
  const Result<Pems> pems = Pems::read(*tls);
  if (!pems) return pems.error();
  return grpc::SslCredentials({pems->authority, pems->key, pems->certificate});
}

std::shared_ptr<grpc::Channel> open_channel(const Address& address,
                                            const Credentials& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);  // The server has the limit.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // An instance that restarts is found again within a second, where gRPC would take minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1'000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1'000);
  // With the scheme given, a host called "unix" is still a host.
  return grpc::CreateCustomChannel("dns:///" + address.text(), credentials, arguments);
}

/// One call, whose steps are taken one at a time. It is asynchronous only so that a wait can be
/// given up. Destroying it cancels it.
class Exchange {
 public:
  explicit Exchange(const Call& call) {
    if (!call.deadline) return;
    context.set_deadline(std::chrono::system_clock::now() + (*call.deadline - RealClock::now()));
  }

  ~Exchange() { close(); }

  /// Waits for the step that is under way, and returns whether it worked.
  bool await(const Call& call) {
    constexpr Duration kBetweenLooks{20};
    void* tag = nullptr;
    bool worked = false;
    while (queue.AsyncNext(&tag, &worked, std::chrono::system_clock::now() + kBetweenLooks) ==
           grpc::CompletionQueue::TIMEOUT) {
      if (call.over()) context.TryCancel();
    }
    return worked;
  }

  /// To be called before anything that a step writes to is destroyed.
  void close() {
    if (std::exchange(closed_, true)) return;
    if (!finished) context.TryCancel();
    queue.Shutdown();
    void* tag = nullptr;
    for (bool worked = false; queue.Next(&tag, &worked);) {
    }
  }

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  grpc::Status status;
  bool finished = false;

 private:
  bool closed_ = false;
};

template <class Response>
class UnaryExchange {
 public:
  template <class Stub, class Start, class Request>
  UnaryExchange(Stub& stub, Start start, const Request& request, const Call& call)
      : exchange_(call), reader_((stub.*start)(&exchange_.context, request, &exchange_.queue)) {
    reader_->Finish(&response, &exchange_.status, this);
  }

  ~UnaryExchange() { exchange_.close(); }

  const grpc::Status& finish(const Call& call) {
    exchange_.await(call);
    exchange_.finished = true;
    return exchange_.status;
  }

  Response response;

 private:
  Exchange exchange_;
  std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> reader_;
};

class Client final : public Endpoint {
 public:
  Client(const Address& address, const Credentials& credentials)
      : address_(address.text()), stub_(open_channel(address, credentials)) {}

  Outcome<v1::ListStoresResponse> list_stores(const Call& call) override {
    return ask<v1::ListStoresResponse>(&Stub::AsyncListStores, v1::ListStoresRequest(), call);
  }
  Outcome<v1::GetResponse> get(const v1::GetRequest& request, const Call& call) override {
    return ask<v1::GetResponse>(&Stub::AsyncGet, request, call);
  }
  Outcome<> scan(const v1::ScanRequest& request, const Call& call,
                 Sink<v1::ScanResponse> sink) override {
    return follow(&Stub::AsyncScan, request, call, sink);
  }
  Outcome<> watch(const v1::WatchRequest& request, const Call& call,
                  Sink<v1::WatchResponse> sink) override {
    return follow(&Stub::AsyncWatch, request, call, sink);
  }
  Outcome<v1::GetCutResponse> get_cut(const Call& call) override {
    return ask<v1::GetCutResponse>(&Stub::AsyncGetCut, v1::GetCutRequest(), call);
  }
  Outcome<v1::GetPlanResponse> get_plan(const Call& call) override {
    return ask<v1::GetPlanResponse>(&Stub::AsyncGetPlan, v1::GetPlanRequest(), call);
  }

 private:
  using Stub = v1::Query::Stub;

  QueryError error_of(const grpc::Status& status, const Call& call) const {
    if (status.error_code() == grpc::CANCELLED && call.over()) return call.ending();
    for (const QueryFault fault :
         {QueryFault::kInvalid, QueryFault::kTimedOut, QueryFault::kNoSuchStore,
          QueryFault::kOverLimit, QueryFault::kPruned}) {
      if (static_cast<int>(fault) == status.error_code()) return {fault, status.error_message()};
    }
    // A server that is stopping cancels the calls that it has.
    const bool gone =
        status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED;
    return failure(gone ? QueryFault::kUnavailable : QueryFault::kInternal, "{}: {}", address_,
                   status.error_message());
  }

  template <class Response, class Start, class Request>
  Outcome<Response> ask(Start start, const Request& request, const Call& call) {
    UnaryExchange<Response> exchange(stub_, start, request, call);
    const grpc::Status& status = exchange.finish(call);
    if (!status.ok()) return error_of(status, call);
    return std::move(exchange.response);
  }

  // No step is under way while the sink runs, so it may throw.
  template <class Start, class Request, class Response>
  Outcome<> follow(Start start, const Request& request, const Call& call, Sink<Response> sink) {
    Exchange exchange(call);
    const auto reader = (stub_.*start)(&exchange.context, request, &exchange.queue, this);
    Response response;
    for (bool open = exchange.await(call); open;) {
      reader->Read(&response, this);
      open = exchange.await(call);
      if (open && !sink(response)) return {};
      if (open && call.over()) return call.ending();
    }
    reader->Finish(&exchange.status, this);
    exchange.await(call);
    exchange.finished = true;
    if (!exchange.status.ok()) return error_of(exchange.status, call);
    return {};
  }

  std::string address_;
  Stub stub_;
};

class GrpcPeers final : public Peers {
 public:
  explicit GrpcPeers(Credentials credentials) : credentials_(std::move(credentials)) {}

  std::unique_ptr<Visit> visit(const std::string& address,
                               const wire::VisitRequest& request) override {
    return std::make_unique<GrpcVisit>(stub_for(address), request);
  }

 private:
  using Stub = wire::Peer::Stub;

  class GrpcVisit final : public Visit {
   public:
    GrpcVisit(std::shared_ptr<Stub> stub, const wire::VisitRequest& request)
        : stub_(std::move(stub)) {
      if (stub_) exchange_.emplace(*stub_, &Stub::AsyncVisit, request, Call{});
    }

    Result<wire::VisitResponse> finish(const Call& call) override {
      if (!exchange_) return Error{"that is not an address"};
      const grpc::Status& status = exchange_->finish(call);
      if (status.ok()) return std::move(exchange_->response);
      return Error{status.error_code() == grpc::CANCELLED ? "not in time" : status.error_message()};
    }

   private:
    std::shared_ptr<Stub> stub_;
    std::optional<UnaryExchange<wire::VisitResponse>> exchange_;
  };

  struct Line {
    std::shared_ptr<Stub> stub;
    RealClock::time_point used_at;
  };

  std::shared_ptr<Stub> stub_for(const std::string& address) {
    const RealClock::time_point now = RealClock::now();
    const std::scoped_lock lock(mutex_);
    if (const auto line = lines_.find(address); line != lines_.end()) {
      line->second.used_at = now;
      return line->second.stub;
    }
    const Result<Address> parsed = Address::parse(address);
    if (!parsed) return nullptr;
    // A new address usually replaces an old one, which would otherwise be dialled for ever.
    std::erase_if(lines_, [&](const auto& line) {
      return now - line.second.used_at > std::chrono::minutes{1};
    });
    auto stub = std::make_shared<Stub>(open_channel(*parsed, credentials_));
    lines_[address] = {stub, now};
    return stub;
  }

  Credentials credentials_;
  std::mutex mutex_;
  std::map<std::string, Line> lines_;
};

}  // namespace

Result<std::unique_ptr<Peers>> make_peers(const QueryConfig& config) {
  Result<Credentials> credentials =
      client_credentials(config.tls.certificate.empty() ? std::nullopt : std::optional(config.tls));
  if (!credentials) return credentials.error();
  return std::unique_ptr<Peers>(std::make_unique<GrpcPeers>(*std::move(credentials)));
}

Result<std::shared_ptr<Endpoint>> dial(const std::string& address,
                                       const std::optional<TlsFiles>& tls) {
  const Result<Address> parsed = Address::parse(address);
  if (!parsed) return parsed.error();
  const Result<Credentials> credentials = client_credentials(tls);
  if (!credentials) return credentials.error();
  return std::shared_ptr<Endpoint>(std::make_shared<Client>(*parsed, *credentials));
}

}  // namespace weir::query
