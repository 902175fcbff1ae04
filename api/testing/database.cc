#include <chrono>
#include <optional>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include <weir/testing/database.h>

namespace weir {
namespace {

constexpr std::string_view kMarkerSuffix = "transaction";

std::optional<Row> null_if_empty(const Row& image) {
  return image.empty() ? std::nullopt : std::optional(image);
}

std::string_view operation(const Row& before, const Row& after) {
  if (before.empty()) return "c";
  return after.empty() ? "d" : "u";
}

}  // namespace

TestDatabase::TestDatabase(TestDriver& driver, std::string prefix, const std::vector<Table>& tables)
    : driver_(&driver), prefix_(std::move(prefix)) {
  driver.create_topic(fmt::format("{}.{}", prefix_, kMarkerSuffix), 1);
  for (const Table& table : tables) {
    if (table.name.find('.') == std::string::npos || table.key.empty()) {
      throw std::runtime_error(fmt::format(
          "the test table '{}' needs a key, and a name such as public.orders", table.name));
    }
    driver.create_topic(fmt::format("{}.{}", prefix_, table.name), 3);
    tables_.emplace(table.name, Contents{table.key});
  }
}

TestDatabase::Contents& TestDatabase::contents_of(std::string_view table) {
  const auto found = tables_.find(table);
  if (found == tables_.end()) {
    throw std::runtime_error(
        fmt::format("the test database has no table '{}'; list it in the constructor", table));
  }
  return found->second;
}

TestDatabase& TestDatabase::put(std::string_view table, const Row& row) {
  Contents& contents = contents_of(table);
  const Row key = row.select(contents.key);
  open_.push_back({std::string(table), key, std::exchange(contents.rows[key.to_key()], row), row});
  return *this;
}

TestDatabase& TestDatabase::erase(std::string_view table, const Row& row) {
  Contents& contents = contents_of(table);
  const Row key = row.select(contents.key);
  const auto gone = contents.rows.extract(key.to_key());
  if (!gone) {
    throw std::runtime_error(fmt::format("{} has no row {} to erase", table, key.to_json()));
  }
  open_.push_back({std::string(table), key, gone.mapped(), {}});
  return *this;
}

void TestDatabase::commit() {
  last_ = {last_.xid + 1, last_.lsn(), driver_->now(), std::exchange(open_, {})};
  repeat_last_commit();
}

void TestDatabase::repeat_last_commit() {
  if (last_.xid == 0) throw std::runtime_error("the test database has no commit to repeat");
  const std::int64_t time = last_.time.time_since_epoch().count();
  const auto id_at = [&](std::int64_t lsn) {
    return Row().set("id", fmt::format("{}:{}", last_.xid, lsn));
  };
  std::int64_t lsn = last_.previous_lsn;
  send(kMarkerSuffix, id_at(lsn + 1),
       id_at(lsn + 1)
           .set("status", "BEGIN")
           .set("data_collections", std::nullopt)
           .set("ts_ms", time));

  std::map<std::string, std::int64_t> counts;
  for (const auto& [table, key, before, after] : last_.edits) {
    ++lsn;
    const std::size_t dot = table.find('.');
    const Row source = Row()
                           .set("connector", "postgresql")
                           .set("name", prefix_)
                           .set("ts_ms", time)
                           .set("snapshot", "false")
                           .set("db", prefix_)
                           .set("sequence", fmt::format(R"(["{}","{}"])", last_.previous_lsn, lsn))
                           .set("schema", table.substr(0, dot))
                           .set("table", table.substr(dot + 1))
                           .set("txId", last_.xid)
                           .set("lsn", lsn);
    const Row place = id_at(lsn)
                          .set("total_order", lsn - last_.previous_lsn)
                          .set("data_collection_order", ++counts[table]);
    send(table, key,
         Row()
             .set("before", null_if_empty(before))
             .set("after", null_if_empty(after))
             .set("source", source)
             .set("transaction", place)
             .set("op", operation(before, after)));
  }

  std::vector<Row> tables;
  tables.reserve(counts.size());
  for (const auto& [table, count] : counts) {
    tables.push_back(Row().set("data_collection", table).set("event_count", count));
  }
  send(kMarkerSuffix, id_at(last_.lsn()),
       id_at(last_.lsn())
           .set("status", "END")
           .set("event_count", std::ssize(last_.edits))
           .set("data_collections", tables)
           .set("ts_ms", time));
}

void TestDatabase::send(std::string_view suffix, const Row& key, const Row& value) {
  const std::string topic = fmt::format("{}.{}", prefix_, suffix);
  // Assembly waits a while for a snapshot to show up, unless its first markers are old.
  const bool backdated = last_.xid == 1 && suffix == kMarkerSuffix;
  driver_->write(Topic<Row, Row>{topic}, key, value,
                 driver_->now() - std::chrono::hours(backdated ? 1 : 0));
}

}  // namespace weir
