#include "tools/load/ledger.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "tools/topic_extent.h"

namespace weir::tools {
namespace {

constexpr std::int64_t kLedgerVersion = 1;
constexpr std::array<std::string_view, 3> kStateNames{"loading", "loaded", "set aside"};

std::string entry_json(const FileEntry& entry) {
  return Row()
      .set("version", kLedgerVersion)
      .set("state", kStateNames.at(static_cast<std::size_t>(entry.state)))
      .set("size", entry.stamp.size)
      .set("modified_ns", entry.stamp.modified)
      .set("records", entry.loaded.records)
      .set("digest", entry.loaded.digest)
      .set("remark", entry.remark)
      .to_json();
}

FileEntry entry_from(Bytes json) {
  const Row row = Row::from_json(json);
  if (row.get<std::int64_t>("version") > kLedgerVersion) {
    throw BadRecord("a newer Weir wrote it; run that one");
  }
  const auto* state = std::ranges::find(kStateNames, row.get<std::string_view>("state"));
  if (state == kStateNames.end()) throw BadRecord("its state is unknown");
  return {static_cast<FileEntry::State>(state - kStateNames.begin()),
          {row.get<std::int64_t>("size"), row.get<std::int64_t>("modified_ns")},
          {row.get<std::int64_t>("records"), row.get<std::uint64_t>("digest")},
          row.get<std::string>("remark")};
}

log::Outcome<> ensure_compacted(log::Admin& admin, const std::string& topic) {
  if (log::Outcome<> made = admin.create({topic, 1, {{"cleanup.policy", "compact"}}}); !made) {
    return made;
  }
  log::Outcome<log::Properties> settings = admin.settings(topic);
  if (!settings) return settings.error();
  if ((*settings)["cleanup.policy"] == "compact") return {};
  return log::Failure{
      log::Fault::kPermanent,
      fmt::format("topic {} would forget what was loaded; set its cleanup.policy=compact", topic)};
}

}  // namespace

log::Outcome<Ledger> Ledger::open(log::Log& log, const std::string& name) {
  Ledger ledger;
  ledger.topic_ = {"weir-load." + name, {0}};
  const std::string& topic = ledger.topic_.topic;
  if (log::Outcome<> ready = ensure_compacted(*log.admin(), topic); !ready) return ready.error();

  // First, so that nothing is committed after what is read.
  ledger.producer_ = log.transactional_producer(topic);
  if (log::Outcome<> fenced = ledger.producer_->init(); !fenced) return fenced.error();

  const log::Outcome<TopicExtent> extent = TopicExtent::of(log, {topic, 1});
  if (!extent) return extent.error();
  const log::Outcome<> read =
      extent->read([&](const TopicPartition& /*only*/, const log::Message& at) -> log::Outcome<> {
        const std::string path(at.record.key.value_or(""));
        try {
          ledger.note(path, entry_from(at.record.value.value_or("")));
          return {};
        } catch (const BadRecord& error) {
          return log::Failure{log::Fault::kPermanent,
                              fmt::format("topic {}, offset {}, is not an entry that this loader "
                                          "can read: {}",
                                          topic, at.offset.value, error.what())};
        }
      });
  if (!read) return read.error();
  return ledger;
}

const std::string* Ledger::loaded_as(const Extent& whole) const {
  const auto found = by_content_.find(whole);
  return found == by_content_.end() ? nullptr : &found->second;
}

log::Outcome<> Ledger::commit(
    const std::string& path, Timestamp now,
    detail::FunctionRef<log::Outcome<FileEntry>(log::TransactionalProducer&)> send) {
  if (log::Outcome<> begun = producer_->begin(); !begun) return begun;
  const log::Outcome<FileEntry> entry = send(*producer_);
  if (!entry) return entry.error();
  const std::string json = entry_json(*entry);
  log::Outcome<> done = producer_->send(producer_->route(topic_), {path, json, now});
  if (done) done = producer_->commit();
  if (done) note(path, *entry);
  return done;
}

void Ledger::note(const std::string& path, const FileEntry& entry) {
  files_[path] = entry;
  if (entry.loaded.records > 0 && entry.state != FileEntry::State::kLoading) {
    by_content_.try_emplace(entry.loaded, path);
  }
}

}  // namespace weir::tools
