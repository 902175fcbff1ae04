#include "api/app/commands/connect.h"

#include <exception>
#include <memory>
#include <utility>

#include <boost/json/parse.hpp>
#include <curl/curl.h>
#include <fmt/core.h>

namespace weir::app {
namespace {

constexpr std::size_t kLargestAnswer = std::size_t{16} << 20U;

std::size_t append_to_answer(char* data, std::size_t /*one*/, std::size_t size, void* answer) {
  const std::string& whole = static_cast<std::string*>(answer)->append(data, size);
  return whole.size() <= kLargestAnswer ? size : 0;
}

/// Throws if anything is missing or of another type.
ConnectorFacts facts_in(std::string name, const boost::json::value& entry) {
  ConnectorFacts facts{std::move(name)};
  for (const auto& setting : entry.at("info").at("config").as_object()) {
    const boost::json::string* text = setting.value().if_string();
    if (text != nullptr) facts.settings.emplace(setting.key(), *text);
  }
  // A connector has no status until a worker has taken it up.
  const boost::json::value* status = entry.as_object().if_contains("status");
  if (status == nullptr) return facts;
  facts.states.emplace_back(status->at("connector").at("state").as_string());
  for (const boost::json::value& task : status->at("tasks").as_array()) {
    facts.states.emplace_back(task.at("state").as_string());
  }
  return facts;
}

}  // namespace

Result<std::vector<ConnectorFacts>> parse_connectors(std::string_view answer) {
  try {
    const boost::json::value all = boost::json::parse(answer);
    std::vector<ConnectorFacts> connectors;
    for (const auto& entry : all.as_object()) {
      connectors.push_back(facts_in(entry.key(), entry.value()));
    }
    return connectors;
  } catch (const std::exception&) {
    return Error{"the answer is not Kafka Connect's list of connectors; correct --connect"};
  }
}

Result<std::vector<ConnectorFacts>> fetch_connectors(const std::string& url, Duration timeout) {
  const std::string whole =
      url.substr(0, url.find_last_not_of('/') + 1) + "/connectors?expand=info&expand=status";
  std::string answer;
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  curl_easy_setopt(curl.get(), CURLOPT_URL, whole.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count()));
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, append_to_answer);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &answer);
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
    return Error{fmt::format("cannot ask Kafka Connect ({}); start it, or correct --connect",
                             curl_easy_strerror(code))};
  }
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status == 200) return parse_connectors(answer);
  return Error{
      fmt::format("Kafka Connect answered with HTTP status {}; correct --connect, which may be "
                  "https://USER:PASSWORD@HOST:PORT",
                  status)};
}

}  // namespace weir::app
