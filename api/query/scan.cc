#include <algorithm>
#include <utility>

#include "api/query/calls.h"
#include "api/query/merge.h"

namespace weir::query {
namespace {

constexpr std::uint32_t kTokenVersion = 1;

Outcome<wire::ResumeToken> token_of(const v1::ScanRequest& request) {
  wire::ResumeToken token;
  if (request.resume_token().empty()) {
    token.set_version(kTokenVersion);
    token.set_store(request.store());
    token.set_descending(request.descending());
    return token;
  }
  if (!token.ParseFromString(request.resume_token()) || token.version() == 0) {
    return mistake("the resume token is not one that a scan gave");
  }
  if (token.version() > kTokenVersion) {
    return mistake("a newer Weir gave the resume token; ask that one, or start the scan again");
  }
  if (token.store() != request.store() || token.descending() != request.descending()) {
    return mistake("the resume token is from a scan of another store, or in the other direction");
  }
  return token;
}

}  // namespace

Outcome<> scan(const Station& station, const v1::ScanRequest& request, const Call& call,
               Sink<v1::ScanResponse> sink) {
  const Outcome<const ServedStore*> store = station.directory.find(request.store());
  if (!store) return store.error();
  Outcome<wire::Read> read = read_of_range(**store, request.keys(), request.times());
  if (!read) return read.error();
  Outcome<wire::ResumeToken> token = token_of(request);
  if (!token) return token.error();
  if (request.limit() < 0) return mistake("the limit is {}; give 0 or more", request.limit());
  read->mutable_keys()->set_descending(request.descending());
  read->set_after(token->after());

  // A scan of a consistent store goes on at the commit where it began.
  v1::ReadOptions options = request.options();
  if (token->has_at_commit()) options.set_at_commit(token->at_commit());
  const Outcome<std::optional<Duration>> standby = standby_limit({&*store, 1}, options);
  if (!standby) return standby.error();
  const Courier courier(station, call, options.allow_stale(), *standby);
  const Outcome<Vantage> vantage = take_vantage({&*store, 1}, options, courier);
  if (!vantage) return vantage.error();
  if (const auto commit = vantage->commit_for(**store)) token->set_at_commit(*commit);

  std::int64_t left = station.limits.scan_entries;
  if (request.limit() > 0) left = std::min(left, request.limit());
  Outcome<Merge> merge = Merge::open(**store, *std::move(read), left, *vantage, courier);
  if (!merge) return merge.error();
  for (v1::ScanResponse response;; response.Clear()) {
    Outcome<> taken = merge->take(*response.mutable_entries(), left, options.encoding());
    if (!taken) return taken;
    left -= response.entries_size();
    token->set_after(merge->cursor());
    if (!merge->done()) response.set_resume_token(token->SerializeAsString());
    vantage->tell(response);
    courier.tell(response);
    if (!sink(response) || merge->done() || left <= 0) return {};
    if (call.over()) return call.ending();
  }
}

}  // namespace weir::query
