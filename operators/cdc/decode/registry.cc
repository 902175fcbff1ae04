#include "operators/cdc/decode/registry.h"

#include <new>

#include <curl/curl.h>
#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"

namespace weir::cdc {
namespace {

constexpr std::size_t kMaxAnswerBytes = std::size_t{8} << 20U;

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

// Nothing unless `url` is a plain http or https one.
std::optional<std::string> without_secrets(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
  const bool is_http = url.starts_with("http://") || url.starts_with("https://");
  char* text = nullptr;
  if (!is_http || url.find_first_of("?#") != std::string::npos ||
      curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_set(parts.get(), CURLUPART_USER, nullptr, 0) != CURLUE_OK ||
      curl_url_set(parts.get(), CURLUPART_PASSWORD, nullptr, 0) != CURLUE_OK ||
      curl_url_get(parts.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) {
    return std::nullopt;
  }
  return CurlText(text, curl_free).get();
}

std::size_t collect(char* data, std::size_t /*one*/, std::size_t size, void* answer) {
  auto& text = *static_cast<std::string*>(answer);
  if (text.size() + size > kMaxAnswerBytes) return 0;
  text.append(data, size);
  return size;
}

// Empty for a failure that waiting may cure.
std::string_view remedy_for(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return "check the host in the registry's url, and set ca_file to its authority";
    case CURLE_SSL_CERTPROBLEM:
      return "check the registry's certificate_file and key_file";
    case CURLE_WRITE_ERROR:
      return "the answer is over 8 MiB, so check the registry's url";
    default:
      return {};
  }
}

std::optional<Row> parse_object(std::string_view json) {
  try {
    return Row::from_json(json);
  } catch (const BadRecord&) {
    return std::nullopt;
  }
}

// The registry's own codes for no such subject, version and schema. A bare 404 is someone else's.
bool says_not_found(const Row& answer) {
  const Cell code = answer["error_code"];
  return holds(code, CellType::kInteger) && integer_of(code) >= 40401 && integer_of(code) <= 40403;
}

}  // namespace

struct Registry::Connection {
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), curl_easy_cleanup};

  template <class T>
  void set(CURLoption option, T value) {
    if (const CURLcode code = curl_easy_setopt(handle.get(), option, value); code != CURLE_OK) {
      throw Fatal(fmt::format("libcurl refused a setting of the schema registry's client: {}",
                              curl_easy_strerror(code)));
    }
  }

  void set_if_given(CURLoption option, const std::string& value) {
    if (!value.empty()) set(option, value.c_str());
  }
};

Status validate(const RegistryOptions& options) {
  if (!options.url.empty() && !without_secrets(options.url)) {
    return Error{"the schema registry's url must look like https://HOST:PORT, with no query"};
  }
  if (options.timeout <= Duration::zero()) {
    return Error{"the schema registry's timeout must be more than zero"};
  }
  return {};
}

Registry::Registry(const RegistryOptions& options)
    : connection_(std::make_unique<Connection>()),
      url_(options.url.substr(0, options.url.find_last_not_of('/') + 1)),
      shown_url_(without_secrets(options.url).value_or("")) {
  Connection& connection = *connection_;
  connection.set(CURLOPT_NOSIGNAL, 1L);
  // Without this, giving up on a slow name lookup would wait for it.
  connection.set(CURLOPT_QUICK_EXIT, 1L);
  connection.set(CURLOPT_TIMEOUT_MS, static_cast<long>(options.timeout.count()));
  connection.set(CURLOPT_WRITEFUNCTION, collect);
  connection.set_if_given(CURLOPT_USERNAME, options.user);
  connection.set_if_given(CURLOPT_PASSWORD, options.password);
  connection.set_if_given(CURLOPT_CAINFO, options.ca_file);
  if (!options.ca_file.empty()) connection.set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  connection.set_if_given(CURLOPT_SSLCERT, options.certificate_file);
  connection.set_if_given(CURLOPT_SSLKEY, options.key_file);
}

Registry::~Registry() = default;

std::optional<Row> Registry::get(const std::string& path) {
  std::string body;
  connection_->set(CURLOPT_URL, (url_ + path).c_str());
  connection_->set(CURLOPT_WRITEDATA, &body);
  if (const CURLcode code = curl_easy_perform(connection_->handle.get()); code != CURLE_OK) {
    const std::string what = complaint(path, curl_easy_strerror(code));
    if (remedy_for(code).empty()) throw TryAgain(what);
    throw Fatal(fmt::format("{}; {}", what, remedy_for(code)));
  }
  long status = 0;
  curl_easy_getinfo(connection_->handle.get(), CURLINFO_RESPONSE_CODE, &status);
  std::optional<Row> answer = parse_object(body);
  if (status == 200 && answer && holds((*answer)["schema"], CellType::kText)) return answer;
  if (status == 404 && answer && says_not_found(*answer)) return std::nullopt;

  // The body is never quoted, since a proxy may echo the request in it.
  const std::string what = complaint(path, fmt::format("HTTP status {} and no schema", status));
  if (status == 401 || status == 403) throw Fatal(what + "; check the user and password");
  if (status >= 300 && status < 400) throw Fatal(what + "; set url to where it redirects");
  // Even a 404 can be a gateway's, while the registry behind it restarts.
  throw TryAgain(status >= 500 ? what : what + "; if this lasts, check the url");
}

std::string Registry::escaped(std::string_view text) const {
  if (text.empty()) return {};
  const CurlText segment(
      curl_easy_escape(connection_->handle.get(), text.data(), static_cast<int>(text.size())),
      curl_free);
  if (!segment) throw std::bad_alloc();
  return segment.get();
}

std::string Registry::complaint(const std::string& path, std::string_view what) const {
  return fmt::format("asking the schema registry at {} for {} gave: {}", shown_url_, path, what);
}

}  // namespace weir::cdc
