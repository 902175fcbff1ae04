#include "examples/notifier/webhook.h"

#include <memory>

#include <curl/curl.h>

namespace notifier {

weir::Status post(const std::string& url, const std::string& json, const weir::Attempt& attempt) {
  // One handle to a thread, so that its connection is used again.
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(),
                                                                   curl_easy_cleanup);
  const std::string key = "Idempotency-Key: " + std::string(attempt.idempotency_key);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), key.c_str()),
      curl_slist_free_all);
  const curl_write_callback discard = [](char*, size_t, size_t bytes, void*) { return bytes; };
  const curl_xferinfo_callback give_up = [](void* stop, curl_off_t, curl_off_t, curl_off_t,
                                            curl_off_t) {
    return static_cast<int>(static_cast<const std::stop_token*>(stop)->stop_requested());
  };

  CURL* curl = handle.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json.c_str());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, give_up);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &attempt.stop);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 10L);
  const CURLcode code = curl_easy_perform(curl);
  if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL) {
    throw weir::Fatal(
        "the webhook's URL cannot be used; give one that starts with http:// or https://");
  }
  if (code != CURLE_OK) throw weir::TryAgain(curl_easy_strerror(code));

  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (status / 100 == 2) return {};
  const std::string answer = "the webhook answered " + std::to_string(status);
  if (status == 429 || status == 503) throw weir::TryAgain(answer);
  if (status == 400 || status == 422) throw weir::BadRecord(answer);
  return weir::Error{answer};
}

}  // namespace notifier
