#include "api/http/server.h"

#include <array>
#include <chrono>
#include <exception>
#include <list>
#include <pthread.h>
#include <thread>
#include <utility>

#include <absl/strings/strip.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/core.h>

namespace weir::http {
namespace {

namespace asio = boost::asio;
namespace wire = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

// A page can load nothing from elsewhere, and the browser refuses it any way to turn text into
// markup.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; require-trusted-types-for 'script'";

/// One connection: a request, its answer, and the wait for the client to hang up. It lives for as
/// long as one of those is under way.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, const Server::Hooks& hooks, const Limits& limits)
      : socket_(std::move(socket)), hooks_(hooks), limits_(limits) {}

  void begin() {
    deadline_.expires_after(limits_.exchange);
    deadline_.async_wait([weak = weak_from_this()](error_code /*cancelled*/) {
      if (const auto self = weak.lock()) self->close();
    });
    request_.header_limit(limits_.header_bytes);
    wire::async_read_header(socket_, buffer_, request_,
                            [self = shared_from_this()](error_code error, std::size_t /*bytes*/) {
                              if (error != wire::error::end_of_stream && self->socket_.is_open()) {
                                self->send(self->answer(error));
                              }
                            });
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  Response answer(error_code error) const {
    if (error == wire::error::header_limit) {
      return {431, fmt::format("a request is limited to {} bytes\n", limits_.header_bytes)};
    }
    if (error && error != wire::error::body_limit) return {400, "this is not an HTTP/1 request\n"};
    const wire::verb method = request_.get().method();
    if (method != wire::verb::get && method != wire::verb::head) {
      return {405, "only GET and HEAD are answered\n"};
    }
    if (!request_.is_done()) return {413, "a request may have no body\n"};
    const std::string_view target = request_.get().target();
    try {
      return hooks_.answer(target.substr(0, target.find('?')));
    } catch (const std::exception& failure) {
      return {500, fmt::format("{}\n", failure.what())};
    }
  }

  void send(Response answer) {
    response_.result(answer.status);
    response_.set(wire::field::content_type, answer.content_type);
    response_.set(wire::field::allow, "GET, HEAD");
    response_.set(wire::field::cache_control, "no-store");
    response_.set("Content-Security-Policy", kContentPolicy);
    response_.set("X-Content-Type-Options", "nosniff");
    response_.keep_alive(false);
    response_.content_length(answer.body.size());
    if (request_.get().method() != wire::verb::head) response_.body() = std::move(answer.body);
    wire::async_write(socket_, response_,
                      [self = shared_from_this()](error_code error, std::size_t /*bytes*/) {
                        if (!error) self->socket_.shutdown(tcp::socket::shutdown_send, error);
                        if (!error) self->linger();
                      });
  }

  // Closing with bytes unread resets the connection, and the client may then lose the answer.
  void linger() {
    socket_.async_read_some(asio::buffer(discarded_),
                            [self = shared_from_this()](error_code error, std::size_t /*bytes*/) {
                              if (!error) self->linger();
                            });
  }

  tcp::socket socket_;
  const Server::Hooks& hooks_;
  const Limits& limits_;
  asio::steady_timer deadline_{socket_.get_executor()};
  boost::beast::flat_buffer buffer_;
  wire::request_parser<wire::empty_body> request_;
  wire::response<wire::string_body> response_;
  std::array<char, 4096> discarded_{};
};

}  // namespace

class Server::Listener {
 public:
  Listener(query::Address address, Hooks hooks, const Limits& limits)
      : address_(std::move(address)), hooks_(std::move(hooks)), limits_(limits) {
    const absl::string_view host = absl::StripSuffix(absl::StripPrefix(address_.host, "["), "]");
    const auto found =
        tcp::resolver(context_).resolve(std::string(host), std::to_string(address_.port));
    acceptor_ = tcp::acceptor(context_, found.begin()->endpoint());
    address_.port = acceptor_.local_endpoint().port();
    accept();
    tick();
    thread_ = std::jthread([this] {
      pthread_setname_np(pthread_self(), "weir-http");
      context_.run();
    });
  }

  ~Listener() { context_.stop(); }

  const query::Address& address() const { return address_; }

 private:
  void accept() {
    accepting_ = true;
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      // With no descriptor to spare, trying again at once would spin, so the next tick does.
      accepting_ = false;
      if (error) return;
      admit(std::make_shared<Exchange>(std::move(socket), hooks_, limits_));
      accept();
    });
  }

  void admit(const std::shared_ptr<Exchange>& exchange) {
    exchanges_.remove_if([](const auto& each) { return each.expired(); });
    if (exchanges_.size() == limits_.connections) {
      exchanges_.front().lock()->close();
      exchanges_.pop_front();
    }
    exchanges_.push_back(exchange);
    exchange->begin();
  }

  void tick() {
    ticker_.expires_after(std::chrono::seconds{1});
    ticker_.async_wait([this](error_code /*never cancelled*/) {
      tick();
      if (!accepting_) accept();
      hooks_.every_second();
    });
  }

  query::Address address_;
  Hooks hooks_;
  Limits limits_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::steady_timer ticker_{context_};
  std::list<std::weak_ptr<Exchange>> exchanges_;  // Oldest first.
  bool accepting_ = false;
  std::jthread thread_;
};

Result<std::unique_ptr<Server>> Server::start(const query::Address& address, Hooks hooks,
                                              const Limits& limits) {
  try {
    return std::unique_ptr<Server>(
        new Server(std::make_unique<Listener>(address, std::move(hooks), limits)));
  } catch (const boost::system::system_error& failure) {
    return Error{fmt::format("cannot serve HTTP on {}: {}; give --http another address",
                             address.text(), failure.code().message())};
  }
}

Server::Server(std::unique_ptr<Listener> listener) : listener_(std::move(listener)) {}

Server::~Server() = default;

const query::Address& Server::address() const { return listener_->address(); }

}  // namespace weir::http
