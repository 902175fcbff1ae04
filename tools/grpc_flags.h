// How a command reaches a running application's queries.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "api/grpc/parts.h"
#include "api/query/endpoint.h"

namespace weir::tools {

class GrpcFlags {
 public:
  void add_to(CLI::App& app) {
    app.add_option("--grpc", address_, "Where any instance serves queries")
        ->type_name("HOST:PORT")
        ->envname("WEIR_GRPC")
        ->required();
    app.add_flag("--tls", tls_, "Use TLS, which the next three imply");
    app.add_option("--grpc-ca", files_.authority, "Who signed the server's certificate")
        ->envname("WEIR_GRPC_CA");
    app.add_option("--grpc-cert", files_.certificate, "This client's, for mutual TLS")
        ->envname("WEIR_GRPC_CERT");
    app.add_option("--grpc-key", files_.key, "That certificate's key")->envname("WEIR_GRPC_KEY");
  }

  Result<std::shared_ptr<query::Endpoint>> dial() const {
    const bool tls = tls_ || !(files_.authority + files_.certificate + files_.key).empty();
    return query::dial(address_, tls ? std::optional(files_) : std::nullopt);
  }

 private:
  std::string address_;
  bool tls_ = false;
  TlsFiles files_;
};

}  // namespace weir::tools
