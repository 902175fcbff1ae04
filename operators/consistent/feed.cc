// Takes one table's changes out of each transaction, and sends each to the task of its key.
#include <memory>
#include <utility>

#include "operators/consistent/delta.h"
#include "operators/consistent/operators.h"

namespace weir::consistent {
namespace {

class Feed final : public Operator {
 public:
  Feed(Context& context, detail::RowSource source)
      : context_(context), source_(std::move(source)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const auto& chunk = *static_cast<const TransactionChunk*>(record.value);
    commit_.clear();
    number_ = chunk.preceding;
    for (const Change& change : chunk.changes) {
      ++number_;
      if (change.table != source_.table) continue;
      if (commit_.empty()) commit_ = CommitView::encode(chunk);
      if (change.kind == ChangeKind::kTruncate) {
        post(std::nullopt, {});
      } else if (source_.key) {
        post_keyed(change);
      } else {
        post_keyless(change);
      }
    }
  }

 private:
  void post_keyed(const Change& change) {
    if (change.key.empty()) {
      throw BadRecord(source_.table +
                      " has no key; read it with keyless_table(), or declare its key_columns");
    }
    if (change.kind == ChangeKind::kDelete) return post(source_.key(change.key, key_), {});
    if (moves_key(change)) {
      Row old_key;
      for (const Cell& cell : change.key) old_key.set(cell.name(), change.before[cell.name()]);
      post(source_.key(old_key, key_), {});
    }
    post(source_.key(change.key, key_), {.after = source_.value(change.after, value_)});
  }

  // The connector splits an update of the key that it knows, but not of one that is declared here.
  static bool moves_key(const Change& change) {
    if (change.kind != ChangeKind::kUpdate || change.before_is_partial) return false;
    bool moved = false;
    for (const Cell& cell : change.key) {
      const Cell old = change.before[cell.name()];
      moved |= !old.is_absent() && !old.is_unchanged() && old != change.after[cell.name()];
    }
    return moved;
  }

  void post_keyless(const Change& change) {
    if (change.kind == ChangeKind::kUpdate || change.kind == ChangeKind::kDelete) {
      if (change.before_is_partial) {
        throw BadRecord("a change to " + source_.table +
                        " does not say which row it means; make the table REPLICA IDENTITY FULL, "
                        "or set binlog_row_image=FULL");
      }
      post(identity_of(change.before), {});
    }
    if (change.kind != ChangeKind::kDelete) {
      post(identity_of(change.after), {.after = source_.value(change.after, value_)});
    }
  }

  // Nulls at the end are left out, so that a row is still known after a column has been added.
  Bytes identity_of(const Row& row) {
    std::size_t nulls = 0;
    for (const Cell& cell : row) nulls = cell.is_null() ? nulls + 1 : 0;
    key_.clear();
    row.append_key(key_);
    return Bytes(key_).substr(0, key_.size() - nulls);  // A null takes one byte.
  }

  void post(NullableBytes key, Parcel parcel) {
    parcel.number = number_;
    send(context_, CommitView(commit_), key, parcel, buffer_);
  }

  Context& context_;
  detail::RowSource source_;
  std::string commit_;
  std::int64_t number_ = 0;
  std::string key_;
  std::string value_;
  std::string buffer_;
};

}  // namespace

OperatorSpec feed(const std::string& label, detail::RowSource source) {
  return {.label = label,
          .make = [source = std::move(source)](
                      Context& context) { return std::make_unique<Feed>(context, source); },
          .forgetful = true,
          .consistent = true};
}

}  // namespace weir::consistent
