// The notifier's optional effect: each notification, once committed, is posted to a URL.
#pragma once

#include <string>

#include <weir/effect.h>

namespace notifier {

/// Sends the header Idempotency-Key, by which the receiver can drop repeats.
weir::Status post(const std::string& url, const std::string& json, const weir::Attempt& attempt);

inline void post_notifications(weir::Builder& builder, const std::string& topic,
                               const std::string& url) {
  weir::effect(builder.stream(weir::Topic<std::string, std::string>{topic}), "webhook",
               [url](const std::string& json, const weir::Attempt& attempt) {
                 return post(url, json, attempt);
               });
}

}  // namespace notifier
