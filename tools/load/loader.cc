#include "tools/load/loader.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/log/partitioner.h"

namespace weir::tools {
namespace {

namespace fs = std::filesystem;
using FileState = FileEntry::State;

log::Failure for_good(std::string message) { return {log::Fault::kPermanent, std::move(message)}; }

/// The files of records in a directory and below it, by their paths within it.
log::Outcome<std::map<std::string, Stamp>> list_files(const fs::path& directory) {
  std::map<std::string, Stamp> files;
  std::error_code error;
  for (fs::recursive_directory_iterator at(directory, error), end; !error && at != end;
       at.increment(error)) {
    std::error_code gone;
    if (!RecordFile::is_one(at->path()) || !at->is_regular_file(gone)) continue;
    const auto size = static_cast<std::int64_t>(at->file_size(gone));
    const fs::file_time_type modified = at->last_write_time(gone);
    if (gone) continue;
    files[at->path().lexically_relative(directory)] = {
        size, std::chrono::file_clock::to_sys(modified).time_since_epoch().count()};
  }
  if (!error) return files;
  return log::Failure{log::Fault::kRetriable,
                      fmt::format("cannot list {}: {}", directory.string(), error.message())};
}

}  // namespace

Loader::Loader(log::Log& log, const engine::Clock& clock, LoadOptions options, LogSink sink)
    : log_(log), clock_(clock), options_(std::move(options)), logger_(std::move(sink)) {
  if (options_.backfill_topic.empty()) options_.backfill_topic = options_.topic;
  if (options_.name.empty()) options_.name = options_.topic;
}

log::Outcome<bool> Loader::step() {
  log::Outcome<bool> more = advance();
  if (!more || ledger_->is_spent()) ledger_.reset();
  return more;
}

log::Outcome<bool> Loader::advance() {
  if (!ledger_) {
    if (log::Outcome<> connected = connect(); !connected) return connected.error();
  }
  if (live_.empty() && (!scanned_ || clock_.instant() - *scanned_ >= options_.poll)) {
    if (log::Outcome<> scanned = scan(); !scanned) return scanned.error();
  }
  if (std::deque<Job>& queue = live_.empty() ? backfills_ : live_; !queue.empty()) {
    const log::Outcome<bool> over = work_on(queue.front());
    if (!over) return over.error();
    if (*over) {
      queued_.erase(queue.front().path);
      queue.pop_front();
    }
    return true;
  }

  const auto overdue = std::ranges::find_if(troubled_, [&](const auto& trouble) {
    return clock_.instant() - trouble.second.since >= options_.patience;
  });
  if (overdue == troubled_.end()) return false;
  const auto& [path, trouble] = *overdue;
  const log::Outcome<> noted =
      record(path, {FileState::kSetAside, trouble.stamp, loaded_of(path), trouble.reason});
  if (!noted) return noted.error();
  logger_(LogLevel::kError, "{} is set aside until it changes: {}", path, trouble.reason);
  set_aside_.push_back(path);
  troubled_.erase(overdue);
  return true;
}

log::Outcome<> Loader::connect() {
  live_.clear();
  backfills_.clear();
  queued_.clear();
  scanned_.reset();
  const log::Outcome<std::vector<TopicInfo>> topics = log_.admin()->topics();
  if (!topics) return topics.error();
  for (const std::string& wanted : {options_.topic, options_.backfill_topic}) {
    const auto found = std::ranges::find(*topics, wanted, &TopicInfo::name);
    if (found == topics->end()) return for_good("there is no topic " + wanted + "; create it");
    partitions_[wanted] = found->partitions;
  }
  log::Outcome<Ledger> ledger = Ledger::open(log_, options_.name);
  if (!ledger) return ledger.error();
  ledger_ = *std::move(ledger);
  return {};
}

log::Outcome<> Loader::scan() {
  const log::Outcome<std::map<std::string, Stamp>> files = list_files(options_.directory);
  if (!files) return files.error();
  std::erase_if(troubled_, [&](const auto& trouble) {
    const auto file = files->find(trouble.first);
    return file == files->end() || file->second != trouble.second.stamp;
  });
  set_aside_.clear();
  for (const auto& [path, stamp] : *files) consider(path, stamp);
  scanned_ = clock_.instant();
  return {};
}

void Loader::consider(const std::string& path, Stamp stamp) {
  const auto known = ledger_->files().find(path);
  if (known != ledger_->files().end() && known->second.stamp == stamp) {
    if (known->second.state == FileState::kSetAside) set_aside_.push_back(path);
    if (known->second.state != FileState::kLoading) return;
  }
  if (troubled_.contains(path) || !queued_.insert(path).second) return;
  bool is_backfill = false;
  try {
    const std::unique_ptr<EventFile> file = open(path);
    is_backfill = file->next() != nullptr && file->in_backfill();
  } catch (const BadRecord&) {
    // `check` will meet it again, and report it.
  }
  (is_backfill ? backfills_ : live_).push_back({path, stamp});
}

log::Outcome<bool> Loader::work_on(Job& job) {
  try {
    return job.file ? send_some(job) : check(job);
  } catch (const BadRecord& error) {
    logger_(LogLevel::kWarning, "{} will be tried again if it changes: {}", job.path, error.what());
    troubled_[job.path] = {job.stamp, clock_.instant(), error.what()};
    // It changed after its check, and the open transaction has part of it.
    if (job.file) return log::Failure{log::Fault::kAbortable, job.path + " changed as it was read"};
    return true;
  }
}

log::Outcome<bool> Loader::check(Job& job) {
  if (job.stamp.size == 0) throw BadRecord("the file is empty");
  const Extent loaded = loaded_of(job.path);
  std::unique_ptr<EventFile> file = open(job.path);
  while (file->next() != nullptr) {
  }
  const Extent whole = file->read_so_far();
  if (const std::string* original = ledger_->loaded_as(whole); original && *original != job.path) {
    logger_(LogLevel::kInfo, "{} has the records of {}, and is left out", job.path, *original);
    const log::Outcome<> noted = record(job.path, {FileState::kLoaded, job.stamp, whole, "a copy"});
    if (!noted) return noted.error();
    return true;
  }

  file = open(job.path);
  while (file->read_so_far().records < loaded.records && file->next() != nullptr) {
  }
  if (file->read_so_far() != loaded) {
    throw BadRecord(fmt::format(
        "its first {} records are not those that were loaded from it; to load it as well, give it "
        "another name",
        loaded.records));
  }
  job.file = std::move(file);
  job.records = whole.records;
  return false;
}

log::Outcome<bool> Loader::send_some(Job& job) {
  constexpr std::size_t kBytesPerCommit = std::size_t{16} << 20U;
  EventFile& file = *job.file;
  const std::int64_t end =
      std::min(job.records, file.read_so_far().records + options_.records_per_commit);
  const auto send = [&](log::TransactionalProducer& producer) -> log::Outcome<FileEntry> {
    for (std::size_t bytes = 0; file.read_so_far().records < end && bytes < kBytesPerCommit;) {
      const RawRecord* next = file.next();
      if (next == nullptr) throw BadRecord("the file is cut short");
      const std::string& topic = file.in_backfill() ? options_.backfill_topic : options_.topic;
      const Partition partition =
          log::partition_of(next->key.value_or(*next->value), partitions_.at(topic));
      const log::Outcome<> sent =
          producer.send(producer.route({topic, partition}),
                        {next->key, next->value, clock_.now(), next->headers});
      if (!sent) return sent.error();
      bytes += next->value->size();
    }
    const bool whole = file.read_so_far().records == job.records;
    return FileEntry{whole ? FileState::kLoaded : FileState::kLoading, job.stamp,
                     file.read_so_far()};
  };
  if (log::Outcome<> done = ledger_->commit(job.path, clock_.now(), send); !done) {
    return done.error();
  }
  if (file.read_so_far().records < job.records) return false;
  logger_(LogLevel::kInfo, "{} is loaded: {} records", job.path, job.records);
  return true;
}

log::Outcome<> Loader::record(const std::string& path, const FileEntry& entry) {
  return ledger_->commit(path, clock_.now(), [&](log::TransactionalProducer& /*producer*/) {
    return log::Outcome<FileEntry>(entry);
  });
}

Extent Loader::loaded_of(const std::string& path) const {
  const auto known = ledger_->files().find(path);
  return known == ledger_->files().end() ? Extent() : known->second.loaded;
}

std::unique_ptr<EventFile> Loader::open(const std::string& path) const {
  return std::make_unique<EventFile>(options_.directory / path, log_.max_record_bytes());
}

}  // namespace weir::tools
