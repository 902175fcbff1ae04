// The server, with clients that are ordinary, mistaken or slow.
#include "api/http/server.h"

#include <chrono>
#include <list>
#include <stdexcept>

#include "tests/support/assertions.h"
#include "tests/support/http.h"

namespace weir::test {
namespace {

using live::http_exchange;
using live::http_get;

// Far more than the kernel's buffers hold, so that sending it takes a reader.
constexpr std::size_t kHugeAnswer = std::size_t{16} << 20U;
// So that only the test about the deadline can meet it.
constexpr Duration kForEver = std::chrono::hours{1};

http::Response echo_path(std::string_view path) {
  if (path == "/throw") throw std::runtime_error("out of ink");
  return {200, path == "/huge" ? std::string(kHugeAnswer, 'x') : std::string(path)};
}

class HttpServer : public testing::Test {
 protected:
  std::string serve(const http::Limits& limits = {.exchange = kForEver}) {
    server_ = *http::Server::start({"127.0.0.1", 0}, {.answer = echo_path}, limits);
    return server_->address().text();
  }

  std::unique_ptr<http::Server> server_;
};

TEST_F(HttpServer, AnswersGetAndHead) {
  const std::string address = serve();
  const live::HttpAnswer got = http_get(address, "/path?query=ignored");
  EXPECT_EQ(got.status, 200);
  EXPECT_EQ(got.body, "/path");
  EXPECT_TRUE(mentions(got.head, {"nosniff", "default-src 'none'", "Connection: close"}));

  const live::HttpAnswer head = http_exchange(address, "HEAD /path HTTP/1.0\r\n\r\n");
  EXPECT_TRUE(mentions(head.head, "Content-Length: 5"));
  EXPECT_EQ(head.body, "");
  EXPECT_EQ(http_get(address, "/huge").body.size(), kHugeAnswer);
}

TEST_F(HttpServer, SaysWhatIsWrongWithARequest) {
  const std::string address = serve();
  const auto refusal = [&](const std::string& request) {
    const live::HttpAnswer answer = http_exchange(address, request);
    return std::to_string(answer.status) + ' ' + answer.body;
  };
  EXPECT_EQ(refusal("\x16\x03\x01 as a TLS client begins"), "400 this is not an HTTP/1 request\n");
  EXPECT_EQ(refusal("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi"),
            "405 only GET and HEAD are answered\n");
  for (const std::string body :
       {"Content-Length: 2", "Content-Length: 999999999999", "Transfer-Encoding: chunked"}) {
    EXPECT_EQ(refusal("GET / HTTP/1.1\r\n" + body + "\r\n\r\n"),
              "413 a request may have no body\n");
  }
  EXPECT_EQ(refusal("GET /" + std::string(1'000'000, 'a')),
            "431 a request is limited to 16384 bytes\n");
  EXPECT_EQ(refusal("GET /throw HTTP/1.1\r\n\r\n"), "500 out of ink\n");
  EXPECT_EQ(http_get(address, "/" + std::string(16'000, 'a')).status, 200);
}

TEST_F(HttpServer, AnswersOthersWhileOneNeverAsksAndOneNeverReads) {
  const std::string address = serve();
  const live::Connection halting(address);
  halting.send("GET /late HT");
  const live::Connection deaf(address);
  deaf.send("GET /huge HTTP/1.1\r\n\r\n");
  EXPECT_EQ(http_get(address, "/prompt").body, "/prompt");

  halting.send("TP/1.1\r\n\r\n");
  EXPECT_TRUE(halting.read_to_end().ends_with("/late"));
  server_.reset();
  EXPECT_LT(deaf.read_to_end().size(), kHugeAnswer);
}

TEST_F(HttpServer, HangsUpAtTheDeadline) {
  const live::Connection silent(serve({.exchange = Duration{20}}));
  EXPECT_EQ(silent.read_to_end(), "");
}

TEST_F(HttpServer, ClosesTheOldestConnectionToMakeRoom) {
  const std::string address = serve({.exchange = kForEver, .connections = 3});
  std::list<live::Connection> idle;
  for (int count = 0; count < 3; ++count) idle.emplace_back(address);
  EXPECT_EQ(http_get(address, "/livez").status, 200);
  EXPECT_EQ(idle.front().read_to_end(), "");
  idle.back().send("GET /kept HTTP/1.1\r\n\r\n");
  EXPECT_TRUE(idle.back().read_to_end().ends_with("/kept"));
}

TEST_F(HttpServer, NamesAnAddressThatIsTaken) {
  const std::string address = serve();
  EXPECT_TRUE(fails_with(http::Server::start(server_->address(), {.answer = echo_path}),
                         {address, "already in use", "--http"}));
}

}  // namespace
}  // namespace weir::test
