// The typed reads, as calls of the service. Whether that is in this process makes no difference.
#include <algorithm>
#include <utility>

#include <weir/query.h>

#include "api/query/endpoint.h"
#include "api/query/transport.h"

namespace weir {
namespace {

namespace v1 = query::v1;

std::int64_t millis(Timestamp time) { return time.time_since_epoch().count(); }
Timestamp from_millis(std::int64_t count) { return Timestamp(Duration(count)); }

query::Call call_of(const ReadOptions& options) {
  constexpr Duration kLongest = std::chrono::years{100};  // So that the sum cannot overflow.
  query::Call call{.cancelled = [&options] { return options.stop.stop_requested(); }};
  if (options.timeout)
    call.deadline = query::RealClock::now() + std::min(*options.timeout, kLongest);
  return call;
}

QueryResult<void> put(v1::ReadOptions& message, const ReadOptions& options) {
  const Applied& after = options.after;
  v1::Wait& wait = *message.mutable_wait();
  for (const RecordPlace& record : after.records) {
    v1::Offset& offset = *wait.add_offsets();
    offset.set_topic(record.topic);
    offset.set_partition(record.partition.value);
    offset.set_offset(record.offset.value);
  }
  const auto given = {!after.lsn.empty(), !after.gtid.empty(), !after.binlog.empty(),
                      after.commit.has_value()};
  if (std::ranges::count(given, true) > 1) {
    return query::mistake(
        "wait for only one of an LSN, a GTID, a place in the binlog and a commit");
  }
  if (!after.lsn.empty()) wait.set_lsn(after.lsn);
  if (!after.gtid.empty()) wait.set_gtid(after.gtid);
  if (!after.binlog.empty()) wait.set_binlog(after.binlog);
  if (after.commit) wait.set_commit(after.commit->value);
  if (options.at) message.set_at_commit(options.at->value);
  message.set_exactly(options.exactly);
  message.set_timeline(options.timeline);
  message.set_allow_stale(options.allow_stale);
  if (options.standby_within) message.set_standby_within_ms(options.standby_within->count());
  return {};
}

std::optional<Duration> standby_staleness_of(const auto& response) {
  if (!response.has_standby_staleness_ms()) return std::nullopt;
  return Duration(response.standby_staleness_ms());
}

void put(v1::TimeFilter& times, const ReadOptions& options) {
  if (options.during.start != Timestamp::min()) times.set_from_ms(millis(options.during.start));
  if (options.during.end != Timestamp::max()) times.set_to_ms(millis(options.during.end));
  if (options.as_of) times.set_as_of_ms(millis(*options.as_of));
}

template <class Request>
QueryResult<Request> range_request(std::string_view store, const KeyRange& keys,
                                   const ReadOptions& options) {
  Request request;
  request.set_store(std::string(store));
  request.mutable_keys()->mutable_from_key()->set_bytes(keys.from);
  if (keys.until) request.mutable_keys()->mutable_until_key()->set_bytes(*keys.until);
  put(*request.mutable_times(), options);
  if (auto fit = put(*request.mutable_options(), options); !fit) return fit.error();
  return request;
}

template <class Messages, class Convert>
auto each_of(const Messages& messages, const Convert& convert) {
  std::vector<decltype(convert(*messages.begin()))> values;
  values.reserve(static_cast<std::size_t>(messages.size()));
  for (const auto& message : messages) values.push_back(convert(message));
  return values;
}

Stored<Bytes, Bytes> entry_of(const v1::Entry& entry) {
  Stored<Bytes, Bytes> stored{entry.key().bytes(), entry.value().bytes(),
                              from_millis(entry.time_ms())};
  if (entry.has_window()) {
    stored.window = {from_millis(entry.window().start_ms()), from_millis(entry.window().end_ms())};
  }
  return stored;
}

Cut cut_of(const v1::Cut& cut) {
  return {.timeline = cut.timeline(),
          .mark = {.commit = {cut.commit()},
                   .position = cut.position(),
                   .position_bytes = cut.position_bytes(),
                   .source_time = from_millis(cut.source_time_ms()),
                   .state = static_cast<TableState>(std::max(cut.state() - 1, 0))},
          .staleness = Duration(cut.staleness_ms()),
          .held_by = cut.held_by(),
          .held_because = cut.held_because()};
}

}  // namespace

Result<Queries> Queries::connect(const std::string& address, const std::optional<TlsFiles>& tls) {
  const Result<const query::Transport*> transport = query::linked_transport();
  if (!transport) return transport.error();
  Result<std::shared_ptr<query::Endpoint>> endpoint = (*transport)->dial(address, tls);
  if (!endpoint) return endpoint.error();
  return Queries(*std::move(endpoint));
}

QueryError Queries::undecodable(const BadRecord& bad) {
  return query::mistake("the store's entries are not of the types declared here: {}", bad.what());
}

QueryResult<Queries::RawAnswer> Queries::get_raw(std::span<const RawLookup> lookups,
                                                 const ReadOptions& options) const {
  if (lookups.empty()) return RawAnswer{};
  v1::GetRequest request;
  for (const RawLookup& raw : lookups) {
    v1::Lookup& lookup = *request.add_lookups();
    lookup.set_store(std::string(raw.store));
    lookup.mutable_key()->set_bytes(raw.key);
    put(*lookup.mutable_times(), options);
  }
  if (auto fit = put(*request.mutable_options(), options); !fit) return fit.error();
  const auto response = endpoint_->get(request, call_of(options));
  if (!response) return response.error();
  if (response->results_size() != request.lookups_size()) {
    return QueryError{QueryFault::kInternal, "the server did not answer every lookup"};
  }
  return RawAnswer{
      each_of(response->results(),
              [](const v1::Found& found) { return each_of(found.entries(), entry_of); }),
      each_of(response->cuts(), cut_of), standby_staleness_of(*response)};
}

QueryResult<ScanEnd> Queries::scan_raw(std::string_view store, const ScanOptions& range,
                                       const ReadOptions& options,
                                       detail::FunctionRef<void(const RawEntries&)> visit) const {
  QueryResult<v1::ScanRequest> request = range_request<v1::ScanRequest>(store, range.keys, options);
  if (!request) return request.error();
  request->set_descending(range.keys.descending);
  request->set_limit(range.limit);
  request->set_resume_token(range.resume);
  ScanEnd end;
  try {
    const auto ended =
        endpoint_->scan(*request, call_of(options), [&](const v1::ScanResponse& part) {
          visit(each_of(part.entries(), entry_of));
          end = {part.resume_token(), each_of(part.cuts(), cut_of), standby_staleness_of(part)};
          return true;
        });
    if (!ended) return ended.error();
  } catch (const BadRecord& bad) {
    return undecodable(bad);
  }
  return end;
}

QueryResult<void> Queries::watch_raw(
    std::string_view store, const KeyRange& keys, const ReadOptions& options,
    detail::FunctionRef<bool(const WatchEvent<Bytes, Bytes>&)> visit) const {
  const auto request = range_request<v1::WatchRequest>(store, keys, options);
  if (!request) return request.error();
  const auto change_of = [](const v1::Change& change) {
    return WatchEvent<Bytes, Bytes>::Change{
        change.key().bytes(), {change.partition()}, each_of(change.entries(), entry_of)};
  };
  try {
    auto ended = endpoint_->watch(*request, call_of(options), [&](const v1::WatchResponse& part) {
      return visit({part.reset(), each_of(part.entries(), entry_of),
                    each_of(part.changes(), change_of), part.synced(),
                    each_of(part.cuts(), cut_of)});
    });
    return options.stop.stop_requested() ? QueryResult<void>() : ended;
  } catch (const BadRecord& bad) {
    return undecodable(bad);
  }
}

QueryResult<std::vector<StoreInfo>> Queries::stores(const ReadOptions& options) const {
  const auto response = endpoint_->list_stores(call_of(options));
  if (!response) return response.error();
  return each_of(response->stores(), [](const v1::Store& store) {
    return StoreInfo{store.name(),
                     static_cast<StoreKind>(store.kind() - 1),
                     store.key_type(),
                     store.value_type(),
                     store.stage(),
                     store.partitions(),
                     {store.timelines().begin(), store.timelines().end()}};
  });
}

QueryResult<std::vector<Cut>> Queries::cuts(const ReadOptions& options) const {
  const auto response = endpoint_->get_cut(call_of(options));
  if (!response) return response.error();
  return each_of(response->cuts(), cut_of);
}

QueryResult<std::vector<InstanceInfo>> Queries::plan(const ReadOptions& options) const {
  const auto response = endpoint_->get_plan(call_of(options));
  if (!response) return response.error();
  return each_of(response->instances(), [](const v1::Instance& instance) {
    InstanceInfo info{instance.id(), instance.address(), instance.same_topology()};
    for (const v1::Task& task : instance.tasks())
      info.tasks[task.stage()].push_back({task.partition()});
    return info;
  });
}

}  // namespace weir
