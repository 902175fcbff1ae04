#include "tests/unit/rows/registry_mock.h"

#include <array>
#include <bit>
#include <csignal>
#include <filesystem>
#include <netinet/in.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weir/detail/check.h>

namespace weir::rows_test {
namespace {

using detail::check;

template <auto Free>
struct Freer {
  void operator()(auto* pointer) const { Free(pointer); }
};

template <class T, auto Free>
using Owned = std::unique_ptr<T, Freer<Free>>;

void write_self_signed(const std::string& path) {
  const Owned<EVP_PKEY, EVP_PKEY_free> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Owned<X509, X509_free> certificate(X509_new());
  X509* const x = certificate.get();
  X509_set_version(x, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(x), -3600);
  X509_gmtime_adj(X509_getm_notAfter(x), 3600);
  X509_set_pubkey(x, key.get());
  const std::array<unsigned char, 5> name = {'m', 'o', 'c', 'k'};
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x), "CN", MBSTRING_ASC, name.data(), -1, -1, 0);
  X509_set_issuer_name(x, X509_get_subject_name(x));
  const Owned<X509_EXTENSION, X509_EXTENSION_free> host(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1"));
  X509_add_ext(x, host.get(), -1);
  const Owned<BIO, BIO_free> file(BIO_new_file(path.c_str(), "w"));
  check(X509_sign(x, key.get(), EVP_sha256()) > 0 && PEM_write_bio_X509(file.get(), x) == 1 &&
            PEM_write_bio_PrivateKey(file.get(), key.get(), nullptr, nullptr, 0, nullptr,
                                     nullptr) == 1,
        "the mock can make its certificate");
}

}  // namespace

struct RegistryMock::Tls {
  Owned<SSL_CTX, SSL_CTX_free> context{SSL_CTX_new(TLS_server_method())};
};

RegistryMock::RegistryMock(Security security)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  auto address = std::bit_cast<sockaddr>(sockaddr_in{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}});
  socklen_t size = sizeof(address);
  check(bind(listener_, &address, size) == 0 && listen(listener_, 8) == 0 &&
            getsockname(listener_, &address, &size) == 0,
        "the mock can listen on loopback");
  const std::string port = std::to_string(ntohs(std::bit_cast<sockaddr_in>(address).sin_port));
  url_ = (security == Security::kPlain ? "http://127.0.0.1:" : "https://127.0.0.1:") + port;

  if (security != Security::kPlain) {
    pem_file_ = std::filesystem::temp_directory_path() / ("weir-registry-" + port + ".pem");
    write_self_signed(pem_file_);
    tls_ = std::make_unique<Tls>();
    SSL_CTX* const context = tls_->context.get();
    SSL_CTX_use_certificate_file(context, pem_file_.c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_use_PrivateKey_file(context, pem_file_.c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_load_verify_file(context, pem_file_.c_str());
    if (security == Security::kMutualTls) {
      SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    }
  }
  thread_ = std::thread([this] {
    for (int connection = 0;
         (connection = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      serve(connection);
    }
  });
}

RegistryMock::~RegistryMock() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
  if (!pem_file_.empty()) unlink(pem_file_.c_str());
}

void RegistryMock::answer(const std::string& path, int status, const std::string& body) {
  const std::scoped_lock lock(mutex_);
  answers_[path] = {status, body};
}

std::vector<std::string> RegistryMock::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void RegistryMock::serve(int connection) {
  BIO* chain = BIO_new_socket(connection, BIO_CLOSE);
  if (tls_) chain = BIO_push(BIO_new_ssl(tls_->context.get(), 0), chain);
  const Owned<BIO, BIO_free_all> stream(chain);
  std::string request;
  char byte = 0;
  while (!request.ends_with("\r\n\r\n")) {
    if (BIO_read(chain, &byte, 1) != 1) return;
    request += byte;
  }
  std::pair<int, std::string> answer(404, R"({"error_code":40403,"message":"Schema not found"})");
  {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
    const auto found = answers_.find(request.substr(4, request.find(' ', 4) - 4));
    if (found != answers_.end()) answer = found->second;
  }
  const auto& [status, body] = answer;
  if (status == kSilent) BIO_read(chain, &byte, 1);
  if (status < 0) return;
  const std::string reply = "HTTP/1.1 " + std::to_string(status) +
                            " Mock\r\nConnection: close\r\n" +
                            "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
  BIO_write(chain, reply.data(), static_cast<int>(reply.size()));
}

}  // namespace weir::rows_test
