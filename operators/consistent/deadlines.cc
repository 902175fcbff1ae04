// Timers in source time. One fires once the database has committed something at or after its time,
// and before that commit is applied, so it sees the row as it was when the time came.
#include <algorithm>
#include <utility>

#include "operators/consistent/announcer.h"
#include "operators/consistent/applier.h"
#include "operators/stores/keys.h"
#include "operators/stores/time_index.h"

namespace weir::consistent {
namespace {

constexpr char kDeadlineTag = 'r';
constexpr char kDueTag = 't';

struct Deadline {
  Timestamp due;
  Bytes commit;  ///< The last that changed the row. Both are empty once the timer has fired.
  Bytes row;

  bool has_fired() const { return commit.empty(); }

  std::string encode() const {
    std::string stored(1, kFormatVersion);
    detail::append_time(stored, due);
    cdc::append_sized(stored, commit);
    return stored.append(row);
  }

  static Deadline parse(Bytes stored) {
    cdc::StoredReader reader = read_versioned(stored);
    Bytes due = reader.take(detail::kSortedBytes);
    const Bytes commit = reader.sized();
    return {detail::take_time(due), commit, reader.rest()};
  }
};

class Deadlines final : public Applier {
 public:
  Deadlines(Context& context, const Naming& naming, const std::string& name, detail::DueRule rule)
      : Applier(context, naming),
        rule_(std::move(rule)),
        announcer_(context, "due " + name),
        index_(store(), kDueTag),
        next_due_(index_.first()) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const Delta& delta = Delta::of(record);
    file(delta.commit, delta.key, Rank::kFirst, Parcel{.after = delta.after});
  }

 private:
  // A key has one change in each commit, so there is nothing to carry from call to call.
  void open() override {}
  bool close() override { return true; }
  void save(std::string& /*out*/) override {}
  void restore(cdc::StoredReader& /*saved*/) override {}

  void take(Rank /*rank*/, const Parcel& parcel) override {
    const Bytes row_key = key().value();
    const std::string stored_key = kDeadlineTag + std::string(row_key);
    std::optional<Timestamp> was_due;
    bool has_fired = false;
    if (const NullableBytes stored = store().get(stored_key)) {
      const Deadline old = Deadline::parse(*stored);
      was_due = old.due;
      has_fired = old.has_fired();
    }

    const std::optional<Timestamp> due =
        parcel.after ? due_for(row_key, *parcel.after, was_due) : std::nullopt;
    if (due == was_due && has_fired) return;
    if (was_due && due != was_due) index_.remove(*was_due, row_key);
    if (!due || !parcel.after) return store().erase(stored_key);
    store().put(stored_key, Deadline{*due, commit().bytes(), *parcel.after}.encode());
    if (due != was_due) index_.add(*due, row_key);
    next_due_ = std::min(next_due_.value_or(*due), *due);
  }

  std::optional<Timestamp> due_for(Bytes key, Bytes row, std::optional<Timestamp> was_due) const {
    if (rule_.due_of) return rule_.due_of(key, row);
    return was_due.value_or(detail::saturated_sum(commit().time(), rule_.wait));
  }

  bool is_due(Timestamp source_time) const override {
    return next_due_ && *next_due_ <= source_time;
  }

  void fire(Timestamp source_time) override {
    next_due_ = index_.take_some(source_time, [&](Timestamp due, Bytes row_key) {
      const std::string stored_key = kDeadlineTag + std::string(row_key);
      const std::string stored(store().get(stored_key).value_or(""));
      const Deadline deadline = Deadline::parse(stored);
      store().put(stored_key, Deadline{due, {}, {}}.encode());
      announcer_.announce(CommitView(deadline.commit), row_key, {.row = deadline.row, .due = due});
    });
  }

  detail::DueRule rule_;
  Announcer announcer_;
  detail::TimeIndex index_;
  std::optional<Timestamp> next_due_;  ///< None is due before this.
};

}  // namespace

OperatorSpec deadlines(const std::string& name, const Naming& naming, const detail::DueRule& rule) {
  return Announcer::announcing(Applier::spec<Deadlines>(naming, name, rule));
}

}  // namespace weir::consistent
