#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace weir::rows_test {

/// A schema registry on loopback that gives the answers it is told to, one connection at a time.
class RegistryMock {
 public:
  enum class Security { kPlain, kTls, kMutualTls };

  /// As a status: close the connection with no answer, or keep it until the client gives up.
  static constexpr int kHangUp = -1;
  static constexpr int kSilent = -2;

  explicit RegistryMock(Security security = Security::kPlain);
  RegistryMock(const RegistryMock&) = delete;
  RegistryMock& operator=(const RegistryMock&) = delete;
  ~RegistryMock();

  const std::string& url() const { return url_; }
  /// A self-signed certificate and its key. It serves as authority, server and client.
  const std::string& pem_file() const { return pem_file_; }

  /// Any other path gets the registry's answer for an unknown schema.
  void answer(const std::string& path, int status, const std::string& body);
  /// The head of each request so far.
  std::vector<std::string> requests() const;

 private:
  struct Tls;

  void serve(int connection);

  std::unique_ptr<Tls> tls_;
  std::string url_;
  std::string pem_file_;
  int listener_;
  mutable std::mutex mutex_;
  std::map<std::string, std::pair<int, std::string>> answers_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace weir::rows_test
