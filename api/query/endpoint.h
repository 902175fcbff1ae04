#pragma once

#include <weir/detail/function_ref.h>

#include "api/proto/query.pb.h"
#include "api/query/call.h"

namespace weir::query {

/// Takes the responses of a stream, and returns whether it wants more. It may block.
template <class Response>
using Sink = detail::FunctionRef<bool(const Response&)>;

/// The service of api/proto/query.proto: the one in this process, or a client of another. Safe to
/// use from any thread.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  virtual Outcome<v1::ListStoresResponse> list_stores(const Call& call) = 0;
  virtual Outcome<v1::GetResponse> get(const v1::GetRequest& request, const Call& call) = 0;
  virtual Outcome<> scan(const v1::ScanRequest& request, const Call& call,
                         Sink<v1::ScanResponse> sink) = 0;
  virtual Outcome<> watch(const v1::WatchRequest& request, const Call& call,
                          Sink<v1::WatchResponse> sink) = 0;
  virtual Outcome<v1::GetCutResponse> get_cut(const Call& call) = 0;
  virtual Outcome<v1::GetPlanResponse> get_plan(const Call& call) = 0;
};

}  // namespace weir::query
