#include "operators/cdc/assembly/assembler.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/core.h>

#include <weir/detail/steps.h>
#include <weir/headers.h>

namespace weir::cdc {
namespace {

/// How long rows that belong to no transaction may wait for company.
constexpr Duration kBatchDelay = std::chrono::milliseconds(100);

/// What the set-aside topic calls it: its id, and its commit time too if two share that.
std::string_view handle_of(const OpenTransaction& transaction) {
  return std::string_view(transaction.key).substr(1);
}

std::optional<Refill> refill_for(const AssemblyPlan& plan, Context& context) {
  if (!plan.refills()) return std::nullopt;
  return Refill(context.store(plan.large_values_store()));
}

}  // namespace

OperatorSpec Assembler::spec_for(const AssemblyPlan& plan) {
  OperatorSpec spec{.label = "assemble " + plan.name,
                    .stores = {plan.name},
                    .changes_key = true,
                    .encode_key = detail::encoder_of<std::string>(),
                    .encode_value = detail::encoder_of<TransactionChunk>()};
  if (plan.refills()) spec.stores.emplace_back(plan.large_values_store());
  if (plan.sets_aside()) spec.own_topics.push_back(plan.set_aside_topic());
  return spec;
}

Assembler::Assembler(Context& context, SharedPlan plan)
    : context_(&context),
      plan_(std::move(plan)),
      store_(&context.store(plan_->name)),
      state_(*store_, "A"),
      ledger_(*store_, plan_->options.spill_quota),
      finished_(*store_, plan_->options.remembered),
      refill_(refill_for(*plan_, context)),
      release_(*store_, ledger_, refill_ ? &*refill_ : nullptr, plan_->options),
      examiner_(context, ledger_),
      patience_(context, plan_->options.patience),
      set_aside_log_(context, *plan_) {
  if (ledger_.size() > 0) patience_.touch();
}

void Assembler::resume() { filed(step()); }

bool Assembler::step() {
  if (releasing()) {
    release_chunk();
    return true;
  }
  if (patience_.poll() && needs_inspection()) patrolled_ = "";
  return serve_request() || schedule() || patrol() || ledger_.tidy() ||
         (refill_ && refill_->tidy());
}

void Assembler::before_commit() {
  save();
  ledger_.flush(releasing() ? release_.cursor()->key : awaited_key());
  finished_.flush();
  release_.save();
  if (refill_) refill_->save();
  state_.save();
  context_->set_buffered_bytes(0);
}

void Assembler::on_timer(const Timer& timer) {
  if (static_cast<TimerId>(timer.id) == TimerId::kPatience) {
    patience_.on_timer(ledger_.size() > state_->set_aside);
  }
  context_->request_resume();
}

Verdict Assembler::examine(OpenTransaction& transaction, detail::FunctionRef<bool()> settled) {
  const auto apply_rule = [&] {
    const Census* census = transaction.fresh_census();
    const Verdict verdict = judge(transaction.tally, census, false);
    if (verdict != Verdict::kNeedsSettling || !settled()) return verdict;
    return judge(transaction.tally, census, true);
  };
  const Verdict verdict = apply_rule();
  if (verdict != Verdict::kNeedsCensus) return verdict;
  if (examiner_.should_wait(transaction)) return Verdict::kNeedsSettling;
  return examiner_.count(transaction) ? apply_rule() : verdict;
}

void Assembler::release(OpenTransaction& transaction, ReleaseCursor cursor) {
  if (transaction.tally.rows == 0) return finish(transaction, cursor.commit);
  cursor.key = transaction.key;
  cursor.state = state_->tables.worst(plan_->source.tables, transaction.last_written);
  state_->has_delivered = true;
  release_.start(std::move(cursor));
}

bool Assembler::release_batch(std::string_view key, bool at_once) {
  OpenTransaction* batch = ledger_.find(key);
  if (batch == nullptr) return false;
  if (!at_once && std::cmp_less(batch->tally.rows, plan_->options.chunk_rows)) {
    if (!batch_due_)
      set_timer(*context_, TimerId::kBatch, batch_due_.emplace(context_->now() + kBatchDelay));
    if (context_->now() < batch_due_) return false;
  }
  batch_due_.reset();
  for (const TableTally& table : batch->tally.tables) {
    if (batch->has_reads && !table.table.empty()) {
      state_->tables.note_backfill(table.table, batch->last_written);
    }
  }
  release(*batch,
          {.commit = next_commit(),
           .snapshot = batch->has_reads ? SnapshotKind::kIncremental : SnapshotKind::kNone});
  return true;
}

void Assembler::release_chunk() {
  OpenTransaction* transaction = ledger_.find(release_.cursor()->key);
  detail::check(transaction != nullptr, "a transaction stays open while it is released");
  const bool copying = release_.cursor()->copying;
  const TransactionChunk& chunk = release_.next(*transaction);
  if (copying) return set_aside_log_.changes(handle_of(*transaction), chunk.changes);

  const Origin origin = transaction->address.origin();
  const Header snapshot{kSnapshotHeader, to_string(chunk.snapshot)};
  context_->forward({.key = &chunk.id,
                     .value = &chunk,
                     .time = std::chrono::floor<Duration>(chunk.source_time),
                     .headers = {&snapshot, chunk.is_snapshot() ? 1U : 0U},
                     .origin = &origin},
                    Port{});
  if (chunk.last) finish(*transaction, chunk.commit);
}

void Assembler::finish(OpenTransaction& transaction, std::optional<CommitNumber> commit) {
  const Timestamp source_time = std::chrono::floor<Duration>(transaction.source_time);
  // One that is dropped before its END may yet be sent again in full.
  if (transaction.tally.ended || transaction.set_aside) {
    finished_.add(transaction.id, source_time, transaction.last_position);
  }
  if (transaction.set_aside) --state_->set_aside;
  if (transaction.reported) --state_->reported;
  if (transaction.key == trouble_key_) trouble_.clear();
  on_gone(transaction, commit);
  ledger_.close(transaction);
}

void Assembler::drop(OpenTransaction& transaction, std::string_view reason) {
  context_->count_drop(reason);
  finish(transaction, std::nullopt);
}

void Assembler::drop_trimmed(OpenTransaction& transaction) {
  if (state_->has_delivered && transaction.tally.ended) {
    context_->log(LogLevel::kWarning, describe_lack(transaction) +
                                          ", which retention removed before the first start; it is "
                                          "left out");
    degrade(transaction);
  }
  drop(transaction, "trimmed transaction");
}

void Assembler::degrade(const OpenTransaction& transaction) {
  for (const TableTally& table : transaction.tally.tables) {
    state_->tables.set(table.table, TableState::kDegraded);
  }
}

bool Assembler::give_up_if_overdue(OpenTransaction& transaction) {
  if (!patience_.overdue(transaction.touched)) return false;
  trouble_key_ = transaction.key;
  trouble_ = describe_lack(transaction);
  if (plan_->options.on_incomplete == IncompletePolicy::kStop) {
    throw Fatal(trouble_ +
                ", and every input has been read to its end. Check that the connector is running "
                "and that no transform drops rows, or choose to set such transactions aside");
  }
  if (!plan_->sets_aside()) {
    if (transaction.reported) return false;
    context_->log(LogLevel::kWarning, trouble_ + "; waiting");
    transaction.reported = transaction.changed = true;
    ++state_->reported;
    return false;
  }

  context_->log(LogLevel::kWarning, trouble_ + "; setting it aside");
  set_aside_log_.incomplete("set-aside", handle_of(transaction), trouble_,
                            shortfalls(transaction.tally, transaction.fresh_census()));
  if (transaction.tally.rows > 0) release_.start({.key = transaction.key, .copying = true});
  transaction.set_aside = transaction.changed = true;
  ++state_->set_aside;
  if (std::exchange(transaction.reported, false)) --state_->reported;
  degrade(transaction);
  on_gone(transaction, std::nullopt);
  return true;
}

bool Assembler::serve_request() {
  if (!state_->request) return false;
  const auto [id, action] = *state_->request;
  OpenTransaction* transaction = ledger_.find("t" + id);
  const bool known = transaction != nullptr && transaction->set_aside;
  Verdict verdict = Verdict::kComplete;
  if (known && action == Request::Action::kRetry) {
    if (transaction->fresh_census() == nullptr) transaction->census.reset();  // So it cannot wait.
    verdict = examine(*transaction, [] { return true; });
    if (verdict == Verdict::kNeedsCensus) return true;
  }
  state_->request.reset();

  if (!known) {
    context_->count_drop("request for a transaction that is not set aside");
  } else if (action == Request::Action::kDiscard) {
    set_aside_log_.resolved("discarded", id);
    drop(*transaction, "discarded transaction");
  } else if (verdict == Verdict::kComplete) {
    set_aside_log_.resolved("delivered", id);
    release(*transaction, {.commit = next_commit(), .retried = true});
  } else {
    set_aside_log_.incomplete("refused", id, describe_lack(*transaction),
                              shortfalls(transaction->tally, transaction->fresh_census()));
  }
  return true;
}

bool Assembler::patrol() {
  if (to_inspect_.empty()) {
    if (!patrolled_) return false;
    to_inspect_ = ledger_.keys_after(*patrolled_);
    patrolled_.reset();
    if (!to_inspect_.empty()) patrolled_ = to_inspect_.back();
    return true;
  }
  OpenTransaction* transaction = ledger_.find(to_inspect_.back());
  const bool eligible =
      transaction != nullptr && !transaction->id.empty() && !transaction->set_aside;
  if (!eligible || !inspect(*transaction)) to_inspect_.pop_back();
  return true;
}

std::string Assembler::status() const {
  std::string text = examiner_.status();
  const ReleaseCursor* cursor = release_.cursor();
  if (const OpenTransaction* open = cursor != nullptr ? ledger_.peek(cursor->key) : nullptr) {
    text = fmt::format("delivering {}: {} of {} changes", name_of(*open), cursor->taken,
                       open->tally.rows);
  }
  if (text.empty()) text = waiting_for();
  if (text.empty() && !plan_->sets_aside()) text = trouble_;

  const auto add = [&](const std::string& part) {
    if (!part.empty()) text += (text.empty() ? "" : "; ") + part;
  };
  if (const std::int64_t open = ledger_.size() - state_->set_aside; open > 1) {
    add(fmt::format("{} transactions are open", open));
  }
  if (const std::uint64_t mib = ledger_.spilled_bytes() >> 20U; mib > 0) {
    add(fmt::format("{} MiB spilled", mib));
  }
  if (state_->set_aside > 0) add(fmt::format("{} set aside", state_->set_aside));
  if (state_->has_delivered) add(state_->tables.describe(plan_->source.tables, context_->now()));
  return text;
}

std::vector<Gauge> Assembler::gauges() const {
  const auto gauge = [&](const char* name, auto value) {
    return Gauge{name, static_cast<double>(value), plan_->name};
  };
  return {gauge("open_transactions", ledger_.size() - state_->set_aside),
          gauge("incomplete_transactions", state_->reported),
          gauge("set_aside_transactions", state_->set_aside),
          gauge("spilled_bytes", ledger_.spilled_bytes())};
}

Status Assembler::check_drained() const {
  if (ledger_.size() == 0) return {};
  std::string lack = waiting_for();
  if (lack.empty()) lack = trouble_;
  std::string text = "the input ended with a transaction incomplete";
  if (!lack.empty()) text += ": " + lack;
  if (ledger_.size() > 1) text += fmt::format(" ({} are undelivered in all)", ledger_.size());
  return Error{text};
}

}  // namespace weir::cdc
