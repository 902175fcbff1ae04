#include "api/app/stop_signals.h"

#include <csignal>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

namespace weir::app {

struct StopSignals::Listener {
  std::stop_source stop;
  boost::asio::io_context context{1};
  boost::asio::signal_set signals{context, SIGTERM, SIGINT};
  std::jthread thread;
};

StopSignals::StopSignals() : listener_(std::make_unique<Listener>()) {
  Listener& listener = *listener_;
  listener.signals.async_wait(
      [&listener](const boost::system::error_code& /*error*/, int /*signal*/) {
        listener.signals.clear();
        listener.stop.request_stop();
      });
  listener.thread = std::jthread([&listener] { listener.context.run(); });
}

StopSignals::~StopSignals() { listener_->context.stop(); }

std::stop_token StopSignals::token() const { return listener_->stop.get_token(); }

}  // namespace weir::app
