#include <memory>
#include <utility>

#include "operators/cdc/latest/edit.h"
#include "operators/cdc/warehouse/connect_json.h"
#include "operators/cdc/warehouse/operators.h"

namespace weir::warehouse {
namespace {

class RawWriter {
 public:
  RawWriter(Context& context, KeyedTable table, std::string topic)
      : context_(context), editor_(std::move(table)), topic_(std::move(topic)) {}

  bool takes(const Change& change) const { return change.table == editor_.table().name; }

  /// `more` adds columns to each record. An update that moves a row to another key gives two.
  void write(const Change& change, detail::FunctionRef<void(Row&)> more) {
    editor_.split(change, [&](Bytes key, const latest::Edit& edit) {
      const bool leaves = edit.after.empty() && !key.empty();
      const std::string shown =
          key.empty() ? "" : Codec<RowKey>::to_json(Codec<RowKey>::decode(key));
      const auto sequence =
          latest::Sequence{edit.goes_by_time() ? latest::Rank() : edit.rank, edit.time}.text();
      Row added;
      added.set(kKeyColumn, shown)
          .set("_op", to_string(leaves ? ChangeKind::kDelete : change.kind))
          .set("_sequence", std::string_view(sequence.data(), sequence.size()))
          .set("_position", change.position.to_string())
          .set("_source_time", change.source_time);
      more(added);
      const Row& image = leaves ? change.before : change.after;
      context_.output(topic_).send(
          {json_.key(shown), json_.value(image.cells(), added.cells()), context_.now()},
          std::nullopt);
    });
  }

 private:
  Context& context_;
  latest::Editor editor_;
  std::string topic_;
  ConnectJson json_;
};

class RawChanges final : public Processor<Row, Change> {
 public:
  RawChanges(Context& context, const KeyedTable& table, const std::string& topic)
      : Processor(context), writer_(context, table, topic) {}

  void process(const Record<Row, Change>& record) override {
    if (record.value == nullptr) return context().count_drop("null value");
    if (!writer_.takes(*record.value)) return context().count_drop("another table");
    writer_.write(*record.value, [](Row& /*added*/) {});
  }

 private:
  RawWriter writer_;
};

class RawTransactions final : public Processor<std::string, TransactionChunk> {
 public:
  RawTransactions(Context& context, const KeyedTable& table, const std::string& topic,
                  std::string commits_topic)
      : Processor(context),
        writer_(context, table, topic),
        commits_topic_(std::move(commits_topic)),
        store_(context.store(commits_topic_)) {}

  void process(const Record<std::string, TransactionChunk>& record) override {
    if (record.value == nullptr) return context().count_drop("null value");
    const TransactionChunk& chunk = *record.value;
    Chain chain = Chain::read(store_.get(kChainKey));
    for (const Change& change : chunk.changes) {
      if (!writer_.takes(change)) continue;
      writer_.write(change, [&](Row& added) {
        added.set("_commit", chunk.commit.value).set("_commit_row", ++chain.rows);
      });
    }
    if (chain.rows == 0) return;
    if (chunk.last) {
      announce(chunk, chain);
      chain = {.previous = chunk.commit.value};
    }
    store_.put(kChainKey, chain.stored());
  }

 private:
  static constexpr Bytes kChainKey = "c";

  struct Chain {
    std::int64_t previous = -1;  ///< The last commit that had rows.
    std::int64_t rows = 0;       ///< Of the one at hand, so far.

    static Chain read(NullableBytes stored) {
      if (!stored) return {};
      const Row row = Row::from_stored(*stored);
      return {row.get<std::int64_t>("previous"), row.get<std::int64_t>("rows")};
    }

    std::string stored() const {
      std::string out;
      Row().set("previous", previous).set("rows", rows).append_stored(out);
      return out;
    }
  };

  void announce(const TransactionChunk& chunk, const Chain& chain) {
    const Row commit = Row()
                           .set("_commit", chunk.commit.value)
                           .set("_previous_commit", chain.previous)
                           .set("_rows", chain.rows)
                           .set("_position", chunk.position.to_string())
                           .set("_source_time", chunk.source_time)
                           .set("_state", to_string(chunk.state));
    context()
        .output(commits_topic_)
        .send({json_.key(std::to_string(chunk.commit.value)),
               json_.value(commit.cells(), Row().cells()), context().now()},
              std::nullopt);
  }

  RawWriter writer_;
  std::string commits_topic_;
  Store& store_;
  ConnectJson json_;
};

}  // namespace

OperatorSpec raw_changes(const KeyedTable& table, const std::string& topic) {
  const auto make = [=](Context& context) {
    return std::make_unique<RawChanges>(context, table, topic);
  };
  return {.label = "to " + topic, .make = make, .sinks = {topic}, .forgetful = true};
}

OperatorSpec raw_transactions(const KeyedTable& table, const std::string& topic,
                              const std::string& commits_topic) {
  const auto make = [=](Context& context) {
    return std::make_unique<RawTransactions>(context, table, topic, commits_topic);
  };
  return {.label = "to " + topic,
          .make = make,
          .stores = {commits_topic},
          .sinks = {topic, commits_topic},
          .consistent = true};
}

}  // namespace weir::warehouse
