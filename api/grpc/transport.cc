#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/core.h>

#include "api/grpc/parts.h"

namespace weir::query {
namespace {

Status read_pem(const std::string& path, std::string_view label, std::string& contents) {
  if (path.empty()) return {};
  constexpr std::size_t kLargest = std::size_t{4} << 20U;
  std::ifstream file(path);
  if (!file) {
    return Error{fmt::format("cannot read {}: {}", path, std::generic_category().message(errno))};
  }
  contents.resize(kLargest);
  file.read(contents.data(), kLargest);
  contents = contents.substr(0, static_cast<std::size_t>(file.gcount()));
  if (contents.find(fmt::format("{}-----", label)) != std::string::npos) return {};
  return Error{fmt::format("{} holds no {}; give a PEM file that does", path, label)};
}

}  // namespace

Result<Pems> Pems::read(const TlsFiles& files) {
  if (files.certificate.empty() != files.key.empty()) {
    return Error{"a certificate and its key go together; give both, or neither"};
  }
  Pems pems;
  for (const Status& read : {read_pem(files.certificate, "CERTIFICATE", pems.certificate),
                             read_pem(files.key, "PRIVATE KEY", pems.key),
                             read_pem(files.authority, "CERTIFICATE", pems.authority)}) {
    if (!read) return read.error();
  }
  return pems;
}

}  // namespace weir::query

const weir::query::Transport* weir_query_transport() {
  static constexpr weir::query::Transport kGrpc{weir::query::listen, weir::query::make_peers,
                                                weir::query::dial};
  return &kGrpc;
}
