#include "operators/consistent/applier.h"

#include <exception>

#include <fmt/core.h>

#include "operators/stores/keys.h"

namespace weir::consistent {
namespace {

constexpr Bytes kProgressKey = "o";

// What an item's order starts with. A commit's own record sorts ahead of its changes.
constexpr char kAboutCommit = 0;
constexpr char kAboutTable = 1;
constexpr char kAboutKey = 2;

/// An order without its last byte, which is the rank.
Bytes group_of(const Backlog::Item& item) {
  return item.order().substr(0, item.order().size() - 1);
}

std::string name_of(CommitView commit) {
  if (commit.transaction().empty()) return fmt::format("commit {}", commit.number().value);
  return fmt::format("transaction {} at {}", commit.transaction(), commit.position().to_string());
}

}  // namespace

Applier::Applier(Context& context, const Naming& naming)
    : context_(&context),
      store_(&context.store(naming.store)),
      label_(naming.label),
      rows_per_call_(naming.rows_per_call),
      backlog_(*store_, {}) {}

void Applier::take_up() {
  const std::optional<std::string> progress = copy_of(store_->get(kProgressKey));
  if (progress) {
    saved_ = true;
    cdc::StoredReader reader = read_versioned(*progress);
    commit_ = reader.sized();
    number_ = commit().number();
    taken_ = static_cast<std::int64_t>(reader.varint());
    if (const Bytes group = reader.sized(); !group.empty()) {
      open_group(group);
      restore(reader);
    }
  }
  report();
}

void Applier::before_commit() {
  if (is_applying()) {
    std::string progress(1, kFormatVersion);
    cdc::append_sized(progress, commit_);
    cdc::append_varint(progress, static_cast<std::uint64_t>(taken_));
    cdc::append_sized(progress, group_);
    if (!group_.empty()) save(progress);
    store_->put(kProgressKey, progress);
    saved_ = true;
  } else if (std::exchange(saved_, false)) {
    store_->erase(kProgressKey);
  }
  backlog_.flush();
  context_->set_buffered_bytes(0);
}

void Applier::file(CommitView commit, NullableBytes key, Rank rank, Bytes parcel) {
  const CommitNumber number = commit.number();
  if (commit.bytes() != last_filed_) {
    if (number <= frontier_) {
      throw BadRecord(
          fmt::format("a change of {} came after that commit had been applied; were "
                      "offsets moved without a reset of the application?",
                      name_of(commit)));
    }
    last_filed_ = commit.bytes();
    backlog_.push(number, {&kAboutCommit, 1}, commit.bytes());
  }
  push(number, key, rank, parcel);
  context_->set_buffered_bytes(backlog_.buffered_bytes());
}

void Applier::file(CommitView commit, NullableBytes key, Rank rank, const Parcel& parcel) {
  parcel_.clear();
  parcel.append(parcel_);
  file(commit, key, rank, parcel_);
}

void Applier::file_now(Bytes key, Rank rank, const Parcel& parcel) {
  parcel_.clear();
  parcel.append(parcel_);
  push(number_, key, rank, parcel_);
}

void Applier::push(CommitNumber commit, NullableBytes key, Rank rank, Bytes parcel) {
  order_.assign(1, key ? kAboutKey : kAboutTable);
  if (key) detail::append_delimited(order_, *key);
  order_.push_back(static_cast<char>(rank));
  backlog_.push(commit, order_, parcel);
}

void Applier::on_frontier(CommitNumber frontier) {
  frontier_ = frontier;
  report();
}

void Applier::report() {
  const std::optional<CommitNumber> unfinished = group_.empty() ? backlog_.first_commit() : number_;
  const bool has_whole_commit = is_applying() || (unfinished && *unfinished <= frontier_);
  context_->hold_frontier(has_whole_commit ? unfinished : std::nullopt);
  context_->set_buffered_bytes(backlog_.buffered_bytes());
  if (has_whole_commit || due_between_commits()) context_->request_resume();
}

void Applier::resume() {
  try {
    for (std::size_t done = 0; done < rows_per_call_ && step(); ++done) {
    }
  } catch (const Fatal& cause) {
    if (commit_.empty()) throw;
    throw Fatal(fmt::format("in {}: {}", name_of(commit()), cause.what()));
  } catch (const TryAgain&) {
    throw;
  } catch (const std::exception& cause) {
    if (commit_.empty()) throw;
    throw BadRecord(fmt::format("in {}: {}", name_of(commit()), cause.what()));
  }
  report();
}

// Returns whether this call may take another step.
bool Applier::step() {
  const std::optional<CommitNumber> next = backlog_.first_commit();
  if (!group_.empty()) {
    if (next == number_ && group_of(backlog_.front()) == group_) {
      take_next();
      return true;
    }
    if (!close()) return false;
    group_.clear();
    return true;
  }
  if (next != number_ && (!next || *next > frontier_)) {
    if (const std::optional<Timestamp> now = due_between_commits()) fire(*now);
    return false;
  }

  if (backlog_.front().order().front() == kAboutCommit) {
    const Backlog::Item item = backlog_.pop();
    if (item.commit() != std::exchange(number_, item.commit())) {
      commit_ = item.payload();
      taken_ = 0;
    }
    CommitView::worsen(commit_, CommitView(item.payload()).state());
    return true;
  }
  // An incremental snapshot has the connector's time, which says nothing about the log.
  if (is_due(commit().time()) && commit().snapshot() != SnapshotKind::kIncremental) {
    fire(commit().time());
    return false;
  }
  open_group(group_of(backlog_.front()));
  take_next();
  return true;
}

void Applier::take_next() {
  const Backlog::Item item = backlog_.pop();
  ++taken_;
  take(static_cast<Rank>(item.order().back()), Parcel::parse(item.payload()));
}

void Applier::open_group(Bytes group) {
  group_ = group;
  key_.reset();
  if (Bytes key = Bytes(group_).substr(1); group_.front() == kAboutKey) {
    key_ = detail::take_delimited(key);
  }
  open();
}

std::optional<Timestamp> Applier::due_between_commits() const {
  const CommitMark* mark = context_->frontier_mark();
  if (mark == nullptr || !is_due(mark->source_time)) return std::nullopt;
  return mark->source_time;
}

void Applier::emit(Bytes key, NullableBytes before, NullableBytes after) {
  CommitView::worsen(commit_, table_state());
  forward_delta(*context_, {commit(), key, before, after});
}

std::string Applier::status() const {
  if (!is_applying()) return {};
  return fmt::format("{} is applying {}: {} changes so far", label_, name_of(commit()), taken_);
}

Status Applier::check_drained() const {
  const std::optional<CommitNumber> first = backlog_.first_commit();
  if (!first) return {};
  return Error{fmt::format("{} still awaits the rest of commit {}", label_, first->value)};
}

void Folder::open() {
  stored_key_.assign(1, kStateTag).append(key().value());
  const NullableBytes stored = store().get(stored_key_);
  existed_ = stored.has_value();
  if (stored) before_ = read_versioned(*stored).rest();
  load(existed_ ? NullableBytes(before_) : std::nullopt);
}

bool Folder::close() {
  const NullableBytes before = existed_ ? NullableBytes(before_) : std::nullopt;
  const NullableBytes after = state(state_buffer_);
  if (after == before) return true;
  if (after) {
    store().put(stored_key_, stored_buffer_.assign(1, kFormatVersion).append(*after));
  } else {
    store().erase(stored_key_);
  }
  emit(key().value(), before ? row_of(*before, before_buffer_) : std::nullopt,
       after ? row_of(*after, after_buffer_) : std::nullopt);
  return true;
}

}  // namespace weir::consistent
