#include <algorithm>
#include <utility>
#include <vector>

#include "api/query/calls.h"
#include "api/query/errands.h"
#include "api/query/reading.h"

namespace weir::query {
namespace {

/// One lookup, and the partitions where it has yet to look, likeliest first.
struct Search {
  const ServedStore* store;
  wire::Read read;
  std::vector<std::int32_t> partitions{};
};

Outcome<std::vector<Search>> searches_of(const v1::GetRequest& request, const Station& station) {
  if (request.lookups().empty()) return mistake("the request has no lookups");
  if (request.lookups_size() > station.limits.keys) {
    return failure(QueryFault::kOverLimit, "the request has {} keys, and the limit is {}",
                   request.lookups_size(), station.limits.keys);
  }
  std::vector<Search> searches;
  for (const v1::Lookup& lookup : request.lookups()) {
    const Outcome<const ServedStore*> store = station.directory.find(lookup.store());
    if (!store) return store.error();
    Outcome<wire::Read> read = read_of_key(**store, lookup.key(), lookup.times());
    if (!read) return read.error();
    searches.push_back({*store, *std::move(read)});
  }
  return searches;
}

/// Each result comes from the first of its search's partitions that has the key.
Outcome<v1::GetResponse> search(const std::vector<Search>& searches, v1::Encoding encoding,
                                const Vantage& vantage, const Courier& courier) {
  std::vector<PartitionRead> reads;
  for (const auto& [store, read, partitions] : searches) {
    for (const std::int32_t partition : partitions) reads.push_back({store, partition, read});
  }
  Outcome<std::vector<wire::Page>> pages = fetch(std::move(reads), vantage, courier);
  if (!pages) return pages.error();

  v1::GetResponse response;
  auto page = pages->begin();
  for (const Search& each : searches) {
    v1::Found& found = *response.add_results();
    for (const std::int32_t partition : each.partitions) {
      auto& rows = *page++->mutable_rows();
      if (!found.entries().empty()) continue;
      for (wire::Row& row : rows) fill(*found.add_entries(), row, partition, *each.store, encoding);
    }
  }
  vantage.tell(response);
  courier.tell(response);
  const QueryLimits& limits = courier.station().limits;
  if (response.ByteSizeLong() > limits.response_bytes) return too_large(limits);
  return response;
}

}  // namespace

Outcome<v1::GetResponse> get(const Station& station, const v1::GetRequest& request,
                             const Call& call) {
  Outcome<std::vector<Search>> searches = searches_of(request, station);
  if (!searches) return searches.error();
  std::vector<const ServedStore*> stores;
  for (const Search& each : *searches) {
    if (std::ranges::count(stores, each.store) == 0) stores.push_back(each.store);
  }
  const Outcome<std::optional<Duration>> standby = standby_limit(stores, request.options());
  if (!standby) return standby.error();
  const Courier courier(station, call, request.options().allow_stale(), *standby);
  const Outcome<Vantage> vantage = take_vantage(stores, request.options(), courier);
  if (!vantage) return vantage.error();
  for (Search& each : *searches) {
    read_at(each.read, *each.store, *vantage);
    Outcome<std::vector<std::int32_t>> partitions = partitions_for(each.read, *each.store, courier);
    if (!partitions) return partitions.error();
    each.partitions = *std::move(partitions);
  }

  // A lone key is nearly always where its hash says. Several are looked for everywhere at once,
  // since a second round would see later commits than the first.
  const v1::Encoding encoding = request.options().encoding();
  if (Search& lone = searches->front(); searches->size() == 1 && lone.partitions.size() > 1) {
    auto at_home =
        search({{lone.store, lone.read, {lone.partitions.front()}}}, encoding, *vantage, courier);
    if (!at_home || !at_home->results(0).entries().empty()) return at_home;
    lone.partitions.erase(lone.partitions.begin());
  }
  return search(*searches, encoding, *vantage, courier);
}

}  // namespace weir::query
