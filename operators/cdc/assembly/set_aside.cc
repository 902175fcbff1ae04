#include "operators/cdc/assembly/set_aside.h"

#include <weir/row.h>

namespace weir::cdc {
namespace {

Row heading(std::string_view event, std::string_view id) {
  return Row().set("id", id).set("event", event);
}

}  // namespace

Request Request::parse(const Record<Bytes, Bytes>& record) {
  if (record.key != nullptr && record.value != nullptr) {
    const std::string id(*record.key);
    if (*record.value == "retry") return {id, Action::kRetry};
    if (*record.value == "force") return {id, Action::kForce};
    if (*record.value == "discard") return {id, Action::kDiscard};
  }
  throw BadRecord(
      "a request has a transaction's id as its key, and retry, force or discard as its value");
}

void SetAsideLog::incomplete(std::string_view event, std::string_view id, std::string_view reason,
                             std::span<const Shortfall> shortfalls) {
  Row missing;
  for (const Shortfall& shortfall : shortfalls) missing.set(shortfall.table, shortfall.missing);
  send(id, heading(event, id)
               .set("reason", reason)
               .set("missing", missing)
               .set("retry_topic", plan_->options.retry_topic)
               .to_json());
}

void SetAsideLog::changes(std::string_view id, std::span<const Change> changes) {
  std::string opening = heading("change", id).to_json();
  opening.back() = ',';
  for (const Change& change : changes) {
    try {
      send(id, opening + "\"change\":" + change.to_json() + "}");
    } catch (const BadRecord& too_large) {
      // The topic is for people to read. A retry delivers from the store.
      send(id, heading("change", id).set("omitted", too_large.what()).to_json());
    }
  }
}

void SetAsideLog::resolved(std::string_view event, std::string_view id) {
  send(id, heading(event, id).to_json());
}

void SetAsideLog::send(std::string_view id, const std::string& json) {
  context_->output(plan_->set_aside_topic())
      .send({.key = id, .value = json, .time = context_->now()}, std::nullopt);
}

}  // namespace weir::cdc
