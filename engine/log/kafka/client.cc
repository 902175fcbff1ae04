#include "engine/log/kafka/client.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <semaphore>
#include <sstream>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "engine/log/kafka/errors.h"
#include "engine/spelling.h"

namespace weir::log::kafka {
namespace {

using ErrorText = std::array<char, 512>;

/// Kafka's numbers for its requests.
enum ApiKey : std::int16_t {
  kSaslHandshake = 17,
  kApiVersions = 18,
  kEndTxn = 26,
  kSaslAuthenticate = 36,
};

/// librdkafka retries whatever it logs, so none of it is an error: what it gives up on comes back
/// from a call. That makes its lines on transactions, which any rebalance draws, mere repeats.
LogLevel level_of(int syslog_level, std::string_view facility) {
  constexpr std::array<std::string_view, 5> kRepeats{"ADDOFFSETS", "ADDPARTS", "FATAL", "GETPID",
                                                     "TXNERR"};
  if (std::ranges::count(kRepeats, facility) > 0) return LogLevel::kDebug;
  if (syslog_level <= 4) return LogLevel::kWarning;
  return syslog_level <= 6 ? LogLevel::kInfo : LogLevel::kDebug;
}

PropertyList::value_type no_brokers() { return {"bootstrap.servers", ""}; }

/// librdkafka lists its properties only by printing them, as the first column of a table.
std::vector<std::string> known_properties() {
  char* text = nullptr;
  std::size_t size = 0;
  std::FILE* stream = open_memstream(&text, &size);
  if (stream == nullptr) return {};
  rd_kafka_conf_properties_show(stream);
  (void)std::fclose(stream);
  const Owned<char, std::free> table{text};

  std::vector<std::string> names;
  std::istringstream lines(table.get());
  for (std::string line; std::getline(lines, line);)
    names.push_back(line.substr(0, line.find(' ')));
  return names;
}

/// To librdkafka, a failed log-in is one more broker that is down.
std::string_view symptom_of(const std::string& reason) {
  if (reason.find("authentication error") != std::string::npos) return "refuses the log-in";
  if (reason.find("certificate verify") != std::string::npos) return "is not trusted";
  return "does not answer";
}

bool is_silence(Code code) {
  return code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
         code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE || code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT ||
         code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
}

}  // namespace

/// What librdkafka's own threads tell of a handle. It lasts as long as they do.
class Client::Watch {
 public:
  struct Trouble {
    std::string reason;
    std::chrono::steady_clock::time_point since;
  };

  explicit Watch(const Cluster& cluster) : reporter_(cluster.reporter), tokens_(cluster.tokens) {}

  void attach_to(rd_kafka_conf_t* conf) {
    rd_kafka_conf_set_opaque(conf, this);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if (!tokens_) return;
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, on_token_wanted);
    rd_kafka_conf_enable_sasl_queue(conf, 1);
  }

  void intercept_requests(rd_kafka_conf_t* conf) {
    rd_kafka_conf_interceptor_add_on_new(conf, "weir", on_new, this);
  }

  /// The latest connection failure, unless a broker has answered since.
  std::optional<Trouble> trouble() {
    if (!troubled_) return std::nullopt;
    const std::scoped_lock lock{mutex_};
    return trouble_;
  }

  std::size_t ends_sent() const { return ends_sent_; }

 private:
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* line) {
    auto& self = *static_cast<Watch*>(rd_kafka_opaque(handle));
    std::string_view text = line;
    if (text.starts_with("[thrd:")) text.remove_prefix(text.find("]: ") + 3);
    const std::string_view kind = facility;
    // Properties go to every client, and each ignores those of the other kind.
    if (kind == "CONFWARN" && (text.find("will be ignored") != std::string_view::npos ||
                               text.starts_with("No `bootstrap.servers`"))) {
      return;
    }
    if (kind == "FAIL" && level_of(level, kind) != LogLevel::kDebug) self.note_trouble(text);
    self.reporter_->report(level_of(level, kind), kind, text);
  }

  /// These repeat what has been logged, or what a call will return.
  static void on_error(rd_kafka_t* /*handle*/, int /*code*/, const char* /*why*/, void* /*self*/) {}

  static void on_token_wanted(rd_kafka_t* handle, const char* /*config*/, void* opaque) {
    auto& self = *static_cast<Watch*>(opaque);
    const Status supplied = self.tokens_->supply(handle);
    if (supplied) return;
    self.note_trouble(supplied.error().message);
    self.reporter_->report(LogLevel::kWarning, "OAUTH", supplied.error().message);
  }

  static Code on_new(rd_kafka_t* handle, const rd_kafka_conf_t* /*conf*/, void* self,
                     char* /*error*/, std::size_t /*size*/) {
    rd_kafka_interceptor_add_on_request_sent(handle, "weir", on_request, self);
    return rd_kafka_interceptor_add_on_response_received(handle, "weir", on_response, self);
  }

  static Code on_request(rd_kafka_t* /*handle*/, int /*socket*/, const char* /*broker*/,
                         std::int32_t /*broker_id*/, std::int16_t api, std::int16_t /*version*/,
                         std::int32_t /*correlation*/, std::size_t /*size*/, void* self) {
    if (api == kEndTxn) ++static_cast<Watch*>(self)->ends_sent_;
    return kNoError;
  }

  static Code on_response(rd_kafka_t* /*handle*/, int /*socket*/, const char* /*broker*/,
                          std::int32_t /*broker_id*/, std::int16_t api, std::int16_t /*version*/,
                          std::int32_t /*correlation*/, std::size_t /*size*/,
                          std::int64_t /*round_trip*/, Code code, void* self) {
    const bool is_greeting =
        api == kApiVersions || api == kSaslHandshake || api == kSaslAuthenticate;
    if (code == kNoError && !is_greeting) static_cast<Watch*>(self)->troubled_ = false;
    return kNoError;
  }

  void note_trouble(std::string_view reason) {
    const std::scoped_lock lock{mutex_};
    if (!troubled_.exchange(true)) trouble_.since = std::chrono::steady_clock::now();
    trouble_.reason = reporter_->redact(reason);
  }

  std::shared_ptr<Reporter> reporter_;
  std::shared_ptr<TokenSource> tokens_;
  std::atomic<std::size_t> ends_sent_ = 0;
  std::atomic<bool> troubled_ = false;
  std::mutex mutex_;
  Trouble trouble_;
};

Client::Client(const Cluster& cluster, Role role, const PropertyList& extra,
               const Customise& customise)
    : cluster_(cluster), watch_(std::make_shared<Watch>(cluster)) {
  if (const auto created = create(role, extra, customise); !created) {
    stillbirth_ = cluster_.reporter->redact(created.error().message);
  }
}

Client::~Client() {
  if (handle_ == nullptr) return;
  // Destruction joins threads that may be stuck in a name look-up, or waiting for a coordinator.
  const auto done = std::make_shared<std::binary_semaphore>(0);
  std::thread destroyer{[handle = handle_, watch = watch_, done] {
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    done->release();
  }};
  if (done->try_acquire_for(kCloseTime)) {
    destroyer.join();
  } else {
    destroyer.detach();
  }
}

Status Client::create(Role role, const PropertyList& extra, const Customise& customise) {
  ConfPtr conf{rd_kafka_conf_new()};
  ErrorText error{};
  PropertyList properties = properties_for(role, options());
  properties.emplace_back("bootstrap.servers", options().brokers);
  properties.insert(properties.end(), extra.begin(), extra.end());
  for (const auto& [name, value] : properties) {
    const auto set =
        rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), error.data(), error.size());
    if (set != RD_KAFKA_CONF_OK) {
      const auto meant = set == RD_KAFKA_CONF_UNKNOWN
                             ? engine::likely_meant(name, known_properties())
                             : std::nullopt;
      return Error{fmt::format(
          "librdkafka {} refuses the property {} ({}): {}", rd_kafka_version_str(), name,
          error.data(),
          meant && meant != name ? "did you mean " + *meant + "?" : "correct or remove it")};
    }
    if (name == "sasl.username") sasl_username_ = value;
    if (name == "sasl.password") sasl_password_ = value;
  }
  watch_->attach_to(conf.get());
  const bool connects = std::ranges::count(extra, no_brokers()) == 0;
  if (connects) watch_->intercept_requests(conf.get());
  if (customise) customise(conf.get());

  const bool produces = role == Role::kProducer || role == Role::kTransactionalProducer;
  rd_kafka_conf_t* given = conf.release();
  handle_ = rd_kafka_new(produces ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, given, error.data(),
                         error.size());
  if (handle_ != nullptr) {
    // No client is polled often enough to be trusted with renewing its own token.
    const ErrorPtr refused{
        connects && cluster_.tokens ? rd_kafka_sasl_background_callbacks_enable(handle_) : nullptr};
    if (refused) warn("OAUTH", rd_kafka_error_string(refused.get()));
    return {};
  }
  // A failure leaves it to us, but may have freed its interceptors. Then it can only be leaked.
  if (!connects) conf.reset(given);
  return Error{fmt::format("librdkafka cannot make a client ({}): check the Kafka properties",
                           error.data())};
}

Status Client::try_out(const Cluster& cluster, Role role) {
  PropertyList extra{no_brokers()};
  if (role == Role::kTransactionalProducer) extra.emplace_back("transactional.id", "unused");
  const Client client{cluster, role, extra};
  if (client.get() == nullptr) return Error{client.stillbirth_};
  return {};
}

Outcome<> Client::alive() const {
  if (handle_ == nullptr) return Failure{Fault::kClientDead, stillbirth_};
  if (rd_kafka_fatal_error(handle_, nullptr, 0) == kNoError) return {};
  ErrorText reason{};
  const Code code = rd_kafka_fatal_error(handle_, reason.data(), reason.size());
  return failure(Fault::kClientDead, "go on with this Kafka client", code, reason.data());
}

Outcome<> Client::connected() const {
  const auto trouble = watch_->trouble();
  if (!trouble || std::chrono::steady_clock::now() - trouble->since < options().deadline) return {};
  return silence(Fault::kRetriable, "stay connected");
}

Failure Client::failure(Fault otherwise, std::string_view doing, Code code,
                        std::string_view detail) const {
  if (is_silence(code)) return silence(otherwise, doing);
  const std::string cause =
      cluster_.reporter->redact(detail.empty() ? rd_kafka_err2str(code) : detail);
  if (const auto remedy = remedy_for(code)) {
    return {Fault::kPermanent, fmt::format("cannot {} ({}): {}", doing, cause, *remedy)};
  }
  return {otherwise, fmt::format("cannot {}: {}", doing, cause)};
}

Failure Client::silence(Fault fault, std::string_view doing) const {
  const auto trouble = watch_->trouble();
  const std::string reason = trouble ? trouble->reason : "the request timed out";
  return {fault, fmt::format("cannot {}, because Kafka at {} {} ({}): {}", doing, options().brokers,
                             symptom_of(reason), reason, remedy_for_silence(reason))};
}

void Client::warn(std::string_view facility, std::string_view text) const {
  cluster_.reporter->report(LogLevel::kWarning, facility, text);
}

Outcome<MetadataPtr> Client::metadata(rd_kafka_topic_t* topic, const Deadline& deadline) const {
  const rd_kafka_metadata_t* found = nullptr;
  const int all = topic == nullptr ? 1 : 0;
  const Code code = rd_kafka_metadata(handle_, all, topic, &found, deadline.timeout());
  if (code != kNoError) return failure(Fault::kRetriable, "look up topics", code);
  return MetadataPtr{found};
}

void Client::wake_fetchers() const {
  // Before 2.2, a broker thread that finds its queues full sleeps for up to a second. Setting the
  // credentials, to what they are, is the one call that wakes it with no request and no wait.
  if (rd_kafka_version() >= version(2, 2, 0)) return;
  const ErrorPtr none{
      rd_kafka_sasl_set_credentials(handle_, sasl_username_.c_str(), sasl_password_.c_str())};
}

std::size_t Client::ends_sent() const { return watch_->ends_sent(); }

WakingQueue::WakingQueue(rd_kafka_queue_t* owned, const Waker& waker)
    : queue_(owned), waker_(waker) {
  const auto wake = [](rd_kafka_t* /*handle*/, void* self) {
    static_cast<WakingQueue*>(self)->waker_();
  };
  if (waker_) rd_kafka_queue_cb_event_enable(get(), wake, this);
}

// The callback runs under the queue's lock, so none is under way once this has returned.
WakingQueue::~WakingQueue() { rd_kafka_queue_cb_event_enable(get(), nullptr, nullptr); }

}  // namespace weir::log::kafka
