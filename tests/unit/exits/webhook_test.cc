// The notifier with its effect, against a web server on loopback.
#include "examples/notifier/webhook.h"

#include <arpa/inet.h>
#include <cstdlib>
#include <set>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

#include "examples/notifier/notifier.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

/// Answers with `statuses` in turn, and then with 200.
class WebhookMock {
 public:
  struct Post {
    std::string idempotency_key;
    std::string body;
    int status;
  };

  explicit WebhookMock(std::vector<int> statuses) : statuses_(std::move(statuses)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, generic, size) != 0 || listen(listener_, 8) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw std::runtime_error("could not listen on loopback");
    }
    url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/orders";
    thread_ = std::thread([this] {
      for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0; close(client)) {
        serve(client);
      }
    });
  }
  WebhookMock(const WebhookMock&) = delete;
  WebhookMock& operator=(const WebhookMock&) = delete;
  ~WebhookMock() {
    stop();
    close(listener_);
  }

  const std::string& url() const { return url_; }

  const std::vector<Post>& stop() {
    shutdown(listener_, SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
    return posts_;
  }

 private:
  void serve(int client) {
    std::string head;
    for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
      if (read(client, &byte, 1) != 1) return;
    }
    const auto field = [&](const std::string& name) {
      const std::size_t from = head.find(name + ": ") + name.size() + 2;
      return head.substr(from, head.find('\r', from) - from);
    };
    std::string body(std::stoul(field("Content-Length")), ' ');
    recv(client, body.data(), body.size(), MSG_WAITALL);
    const int status = posts_.size() < statuses_.size() ? statuses_[posts_.size()] : 200;
    posts_.push_back({field("Idempotency-Key"), body, status});
    const std::string reply = "HTTP/1.1 " + std::to_string(status) +
                              " Mock\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  std::vector<int> statuses_;
  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url_;
  std::vector<Post> posts_;
  std::thread thread_;
};

TEST(Webhook, GetsWhatTheTopicHasAndRefusesOnlyToTheDeadLetters) {
  setenv("no_proxy", "127.0.0.1", 1);
  WebhookMock server({503, 500, 400});
  Builder builder;
  notifier::notify_of_new_orders(builder, {});
  notifier::post_notifications(builder, "notifications", server.url());
  TestDriver driver(builder.build());
  driver.create_topic("notifications", 3);
  driver.load_capture(WEIR_CAPTURES "/pg-shop.jsonl.zst");
  ASSERT_TRUE(succeeds(driver.finish()));

  std::multiset<std::string> ended;
  std::set<std::string> keys;
  for (const WebhookMock::Post& post : server.stop()) {
    keys.insert(post.idempotency_key);
    if (post.status == 200) ended.insert(post.body);
  }
  const auto letters =
      driver.read(Topic<std::string, std::string>{"weir.test.webhook-dead-letters"});
  ASSERT_EQ(letters.size(), 1U);
  ended.insert(*letters[0].value);
  std::multiset<std::string> notified;
  for (const auto& record : driver.read(Topic<std::string, std::string>{"notifications"})) {
    notified.insert(*record.value);
  }
  EXPECT_EQ(ended, notified);
  EXPECT_EQ(keys.size(), notified.size());
}

}  // namespace
}  // namespace weir::test
