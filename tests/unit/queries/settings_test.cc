// Addresses, and TLS on real connections.
#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "api/query/address.h"
#include "tests/support/assertions.h"
#include "tests/support/child.h"
#include "tests/unit/queries/words.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

TEST(QuerySettings, APortAloneIsOnLoopback) {
  EXPECT_EQ(answer(query::Address::parse("7070")).text(), "127.0.0.1:7070");
  EXPECT_EQ(answer(query::Address::parse(":7070")).text(), "127.0.0.1:7070");
  for (const char* bad :
       {"localhost", "host:", "host:65536", "host:-1", "::1:7", "a b:1", "[x]:1"}) {
    EXPECT_TRUE(fails_with(query::check({.listen = bad}), {bad, "is not an address"}));
  }
}

TEST(QuerySettings, ListeningBeyondLoopbackTakesTlsOrAnExplicitFlag) {
  for (const char* near : {"7070", "localhost:7070", "127.0.0.2:7070", "[::1]:7070"}) {
    EXPECT_TRUE(succeeds(query::check({.listen = near})));
  }
  for (const char* far : {"0.0.0.0:7070", "[::]:7070", "192.0.2.1:7070", "127.example:7070"}) {
    EXPECT_TRUE(fails_with(query::check({.listen = far}), {"--grpc-allow-plaintext"}));
    EXPECT_TRUE(succeeds(query::check({.listen = far, .allow_plaintext = true})));
    EXPECT_TRUE(succeeds(query::check({.listen = far, .tls = {"cert.pem", "key.pem"}})));
  }
}

TEST(QuerySettings, PeersAreToldTheAdvertisedAddress) {
  const auto told = [](const char* advertise) {
    return query::advertised({.listen = "0", .advertise = advertise}, 4242).text();
  };
  EXPECT_EQ(told(""), "127.0.0.1:4242");
  EXPECT_EQ(told("weir-0.example"), "weir-0.example:4242");
  EXPECT_EQ(told("weir-0.example:443"), "weir-0.example:443");
  EXPECT_TRUE(fails_with(query::check({.listen = "0", .advertise = "0.0.0.0"}), {"no peer"}));
}

TEST(QuerySettings, HalfOfWhatTlsNeedsIsRefusedAsIsALimitOfNothing) {
  EXPECT_TRUE(fails_with(query::check({.listen = "0", .tls = {"cert.pem"}}), {"--grpc-key"}));
  EXPECT_TRUE(fails_with(query::check({.listen = "0", .mutual_tls = true}), {"--grpc-cert"}));
  EXPECT_TRUE(fails_with(query::check({.listen = "0", .tls = {"c", "k"}, .mutual_tls = true}),
                         {"--grpc-ca"}));
  for (const QueryLimits& limits : std::vector<QueryLimits>{
           {.request_bytes = 0}, {.keys = 0}, {.calls = 0}, {.scan_entries = 0}, {.wait = 0s}}) {
    EXPECT_FALSE(query::check({.limits = limits}).ok());
  }
}

template <class Start>
std::string refusal_of(const Start& start) {
  try {
    start();
  } catch (const std::runtime_error& refused) {
    return refused.what();
  }
  return "it started";
}

TEST(GrpcServer, SaysSoIfItsPortIsTaken) {
  const WordsCluster first({.instances = 1});
  const WordsOptions same{.instances = 1, .config = {.listen = first.address(0)}};
  EXPECT_TRUE(mentions(refusal_of([&] { const WordsCluster second(same); }),
                       {first.address(0), "the port is free"}));
}

/// An authority, a server and a client that it has signed, and a stranger that it has not.
class GrpcTls : public testing::Test {
 protected:
  TlsFiles issue(const std::string& name, const TlsFiles* signer) const {
    TlsFiles made{files_.path() + "/" + name + ".pem", files_.path() + "/" + name + ".key",
                  files_.path() + "/authority.pem"};
    live::Command command{"/usr/bin/env", "openssl", "req", "-x509", "-nodes", "-newkey", "ec"};
    command.insert(command.end(), {"-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=" + name});
    command.insert(command.end(), {"-addext", "subjectAltName=IP:127.0.0.1"});
    command.insert(command.end(), {"-out", made.certificate, "-keyout", made.key});
    if (signer != nullptr) {
      command.insert(command.end(), {"-CA", signer->certificate, "-CAkey", signer->key});
    }
    live::Child openssl(command);
    if (openssl.wait() != 0) throw std::runtime_error(openssl.errors());
    return made;
  }

  /// It asks for a key that is not there, so every instance has to answer.
  static std::optional<QueryFault> ask(const WordsCluster& cluster,
                                       const std::optional<TlsFiles>& tls) {
    return fault_of(answer(Queries::connect(cluster.address(0), tls)).get(kLatest, "a"));
  }

 private:
  live::ScratchDir files_;

 protected:
  TlsFiles authority = issue("authority", nullptr);
  TlsFiles server = issue("server", &authority);
  TlsFiles stranger = issue("stranger", nullptr);
  TlsFiles anonymous{.authority = authority.certificate};
};

TEST_F(GrpcTls, ServesOnlyClientsThatSpeakItAndTrustTheServer) {
  const WordsCluster cluster({.config = {.tls = server}});
  EXPECT_EQ(ask(cluster, anonymous), std::nullopt);
  EXPECT_EQ(ask(cluster, std::nullopt), QueryFault::kUnavailable);
  EXPECT_EQ(ask(cluster, TlsFiles{.authority = stranger.certificate}), QueryFault::kUnavailable);
}

TEST_F(GrpcTls, WhenMutualRefusesAClientWithNoCertificateOrAStrangers) {
  const WordsCluster cluster({.config = {.tls = server, .mutual_tls = true}});
  EXPECT_EQ(ask(cluster, issue("client", &authority)), std::nullopt);
  EXPECT_EQ(ask(cluster, anonymous), QueryFault::kUnavailable);
  EXPECT_EQ(ask(cluster, stranger), QueryFault::kUnavailable);
}

TEST_F(GrpcTls, NamesAFileThatWillNotDo) {
  const auto refusal = [](const TlsFiles& tls) {
    return refusal_of(
        [&] { const WordsCluster cluster({.instances = 1, .config = {.tls = tls}}); });
  };
  EXPECT_TRUE(mentions(refusal({server.certificate, server.key + "x"}), {"keyx", "No such file"}));
  EXPECT_TRUE(mentions(refusal({server.key, server.key}), "holds no CERTIFICATE"));
  EXPECT_TRUE(mentions(refusal({server.certificate, stranger.key}), "key is the certificate's"));
}

}  // namespace
}  // namespace weir::test
