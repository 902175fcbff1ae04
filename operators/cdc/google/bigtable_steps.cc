#include "operators/cdc/google/bigtable_steps.h"

#include <memory>
#include <utility>

#include "operators/cdc/google/event_reader.h"

namespace weir::cdc {
namespace {

/// Whatever can be wrong with an entry is found here, where its own bytes can be dead-lettered.
class DecodeBigtable final : public Processor<Bytes, Bytes> {
 public:
  DecodeBigtable(Context& context, BigtableEncoding encoding, BigtableColumns columns)
      : Processor(context), encoding_(encoding), columns_(std::move(columns)) {}

  void process(const Record<Bytes, Bytes>& record) override {
    if (record.value == nullptr) return context().count_drop("tombstone");
    const Cells fields = reader_.read(*record.value, record.headers).root.cells();
    const BigtableEntry entry = BigtableEntry::decode(fields, encoding_);
    BigtableRow alone({});
    alone.apply(entry.mutation, 1);
    alone.to_row({}, columns_);

    const std::string stored = alone.stored();
    const Bytes key = entry.row_key;
    const Bytes value = stored;
    forward({&key, &value, record.time, {}, record.origin});
  }

 private:
  BigtableEncoding encoding_;
  BigtableColumns columns_;
  EventReader reader_;
};

class FoldBigtable final : public Processor<Bytes, Bytes, Row, Change> {
 public:
  FoldBigtable(Context& context, std::string name, std::size_t versions, BigtableColumns columns)
      : Processor(context),
        name_(std::move(name)),
        store_(context.store(name_)),
        versions_(versions),
        columns_(std::move(columns)) {}

  void process(const Record<Bytes, Bytes>& record) override {
    const RawRecord raw = to_raw(record);
    StoredReader reader(raw.value.value_or(""), "Bigtable entry");
    reader.expect_version(kBigtableVersion);
    const Mutation mutation = Mutation::read(reader);
    const Bytes row_key = raw.key.value_or("");

    Change change{.table = name_, .source_time = Instant(Instant::duration(mutation.committed))};
    {
      CellWriter out(RowAccess::buffer(change.key));
      columns_.put(out, "row_key", row_key);
    }
    BigtableRow row(store_.get(row_key).value_or(""));
    change.before = row.to_row(change.key, columns_);
    if (!row.apply(mutation, versions_)) return context().count_drop("superseded");
    change.after = row.to_row(change.key, columns_);
    store_.put(row_key, row.stored());

    if (change.before == change.after) return;
    if (!change.before.empty()) {
      change.kind = change.after.empty() ? ChangeKind::kDelete : ChangeKind::kUpdate;
    }
    forward(record.with(&change.key, &change));
  }

 private:
  std::string name_;
  Store& store_;
  std::size_t versions_;
  BigtableColumns columns_;
};

}  // namespace

OperatorSpec decode_bigtable(const BigtableOptions& options, const BigtableColumns& columns) {
  const auto make = [encoding = options.encoding, columns](Context& context) {
    return std::make_unique<DecodeBigtable>(context, encoding, columns);
  };
  return {.label = "decode " + options.topic, .make = make, .forgetful = true, .changes_key = true};
}

OperatorSpec fold_bigtable(const std::string& name, const BigtableOptions& options,
                           const BigtableColumns& columns) {
  const auto make = [name, versions = options.versions, columns](Context& context) {
    return std::make_unique<FoldBigtable>(context, name, versions, columns);
  };
  return {.label = "fold " + name,
          .make = make,
          .stores = {name},
          .forgetful = true,
          .changes_key = true,
          .groups_by_key = true};
}

}  // namespace weir::cdc
