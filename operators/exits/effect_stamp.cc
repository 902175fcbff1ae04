// The first half of an effect: the key is fixed here, and commits with the record.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weir/headers.h>

#include "operators/exits/exits.h"
#include "operators/exits/owed_call.h"
#include "operators/stores/keys.h"

namespace weir::exits {
namespace {

constexpr Bytes kLastCauseKey = "c";
constexpr char kLastCauseVersion = 1;

class EffectStamp final : public Operator {
 public:
  EffectStamp(Context& context, Store& store, std::string name, bool snapshots)
      : context_(context), store_(store), name_(std::move(name)), snapshots_(snapshots) {}

  void process(const AnyRecord& erased, Port /*input*/) override {
    Record<Bytes, Bytes> record = assume_types<Bytes, Bytes>(erased);
    if (!snapshots_ && find_header(record.headers, kSnapshotHeader) != nullptr) {
      return context_.count_drop("snapshot");
    }
    std::vector<Header> headers(record.headers.begin(), record.headers.end());
    std::erase_if(headers, [](const Header& each) { return each.name == kIdempotencyKeyHeader; });
    // With no cause, the record's place in the effect's own topic will have to do.
    std::string key;
    if (const std::string cause = cause_of(record); !cause.empty()) {
      key = idempotency_key(name_, cause, next_ordinal(cause), record);
      headers.push_back({kIdempotencyKeyHeader, key});
    }
    record.headers = headers;
    context_.forward(erase_types(record), Port{});
  }

 private:
  // One cause, such as a large transaction, can give records over many commits.
  std::int64_t next_ordinal(Bytes cause) {
    std::int64_t ordinal = 0;
    if (NullableBytes last = store_.get(kLastCauseKey)) {
      detail::take_version(*last, kLastCauseVersion);
      const std::int64_t before = detail::take_sorted(*last);
      if (*last == cause) ordinal = before + 1;
    }
    std::string stored(1, kLastCauseVersion);
    detail::append_sorted(stored, ordinal);
    store_.put(kLastCauseKey, stored.append(cause));
    return ordinal;
  }

  Context& context_;
  Store& store_;
  std::string name_;
  bool snapshots_;
};

}  // namespace

OperatorSpec stamp_for_effect(const std::string& name, const EffectOptions& options) {
  const std::string store = name + "-causes";
  return {.label = "effect " + name,
          .make =
              [name, store, snapshots = options.snapshots](Context& context) {
                return std::make_unique<EffectStamp>(context, context.store(store), name,
                                                     snapshots);
              },
          .stores = {store},
          .forgetful = true};
}

}  // namespace weir::exits
