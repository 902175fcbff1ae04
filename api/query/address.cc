#include "api/query/address.h"

#include <arpa/inet.h>
#include <array>
#include <charconv>
#include <unistd.h>

#include <climits>
#include <fmt/core.h>

namespace weir::query {
namespace {

bool is_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    in6_addr address{};
    return inet_pton(AF_INET6, std::string(host.substr(1, host.size() - 2)).c_str(), &address) == 1;
  }
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return !host.empty() && host.find_first_not_of(kAllowed) == std::string_view::npos;
}

bool is_wildcard(std::string_view host) { return host == "0.0.0.0" || host == "[::]"; }

Result<Address> parse_advertised(const std::string& text) {
  const bool only_port = text.find_first_not_of("0123456789") == std::string::npos;
  Result<Address> address = is_host(text) && !only_port ? Address{text} : Address::parse(text);
  if (!address || !is_wildcard(address->host)) return address;
  return Error{fmt::format("no peer can reach {}; advertise this machine's name or address", text)};
}

Status check_limits(const QueryLimits& limits) {
  constexpr std::size_t kSmallest = 1'024;
  constexpr std::size_t kLargest = std::size_t{256} << 20U;
  for (const std::size_t bytes : {limits.request_bytes, limits.response_bytes}) {
    if (bytes >= kSmallest && bytes <= kLargest) continue;
    return Error{
        fmt::format("a query's messages are limited to {} bytes; allow 1 KiB to 256 MiB", bytes)};
  }
  constexpr std::int32_t kMostThreads = 10'000;
  if (limits.calls < 1 || limits.watches < 0 || limits.calls > kMostThreads ||
      limits.watches > kMostThreads) {
    return Error{
        fmt::format("each query at once takes a thread; allow 1 to {0} calls and 0 to {0} "
                    "watches",
                    kMostThreads)};
  }
  if (limits.keys < 1 || limits.scan_entries < 1) {
    return Error{"allow a query at least one key, and a scan at least one entry"};
  }
  if (limits.wait < Duration{1} || limits.wait > std::chrono::days{1}) {
    return Error{"allow a query to wait from a millisecond to a day"};
  }
  return {};
}

Status check_tls(const QueryConfig& config) {
  const TlsFiles& tls = config.tls;
  if (tls.certificate.empty() != tls.key.empty()) {
    return Error{
        "TLS for queries takes both a certificate and its key; give --grpc-cert and --grpc-key"};
  }
  if (tls.certificate.empty() && (config.mutual_tls || !tls.authority.empty())) {
    return Error{"the query server has no certificate of its own; give --grpc-cert and --grpc-key"};
  }
  if (config.mutual_tls && tls.authority.empty()) {
    return Error{"mutual TLS needs the authority that signs clients' certificates; give --grpc-ca"};
  }
  return {};
}

}  // namespace

Result<Address> Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const std::string_view port = text.substr(colon + 1);
  Address address{std::string(host.empty() ? "127.0.0.1" : host)};
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), address.port);
  if (error == std::errc() && end == port.data() + port.size() && is_host(address.host)) {
    return address;
  }
  return Error{fmt::format(
      "'{}' is not an address; write it as in 7070, localhost:7070 or [::1]:7070", text)};
}

bool Address::is_loopback() const {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "localhost" || host == "[::1]";
}

Status check(const QueryConfig& config) {
  if (Status fit = check_limits(config.limits); !fit) return fit;
  if (config.listen.empty()) return {};
  if (Status fit = check_tls(config); !fit) return fit;
  const Result<Address> listen = Address::parse(config.listen);
  if (!listen) return listen.error();
  if (!listen->is_loopback() && config.tls.certificate.empty() && !config.allow_plaintext) {
    return Error{fmt::format(
        "anyone who can reach {} could read the stores; give --grpc-cert and --grpc-key, or accept "
        "that with --grpc-allow-plaintext",
        listen->text())};
  }
  if (config.advertise.empty()) return {};
  const Result<Address> told = parse_advertised(config.advertise);
  return told ? Status() : told.error();
}

Address advertised(const QueryConfig& config, std::uint16_t bound_port) {
  Address address = config.advertise.empty() ? Address{Address::parse(config.listen)->host}
                                             : *parse_advertised(config.advertise);
  if (address.port == 0) address.port = bound_port;
  if (is_wildcard(address.host)) {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    address.host = name.data();
  }
  return address;
}

}  // namespace weir::query
