#include "tests/unit/queries/words.h"

#include <stdexcept>
#include <utility>

#include <weir/builder.h>
#include <weir/table.h>
#include <weir/window.h>

#include "tests/support/child.h"

namespace weir::test {

Result<Topology> words_topology(bool every_kind) {
  using namespace std::chrono_literals;
  Builder builder;
  const auto words = builder.stream(Topic<std::string, std::string>{"words"});
  words.to_table(kLatest);
  words.key_by("by-word", [](const std::string& word) { return word; }).count(kUses);
  if (every_kind) {
    words.window(Tumbling{.size = 10ms, .grace = 1h}).count(kWindows);
    words.window(Session{.gap = 5ms, .grace = 1h}).count(kSessions);
    words.to_table(kVersions);
    words.count(kPrivate);
  }
  return builder.build();
}

WordsCluster::WordsCluster(const WordsOptions& options)
    : QueryCluster(words_topology(options.every_kind), {{"words", 4}}, options.instances,
                   options.config, options.standbys) {}

void WordsCluster::put(const std::string& key, const std::optional<std::string>& word,
                       std::int64_t time_ms, std::optional<Partition> to) {
  const RecordPlace place = write("words", {key, word, Timestamp(Duration(time_ms))}, to);
  last_[place.partition] = place;
  if (word) {
    expected_[key] = *word;
  } else {
    expected_.erase(key);
  }
}

void WordsCluster::fill(int keys, std::size_t padding) {
  for (int index = 0; index < keys; ++index) {
    const std::string number = std::to_string(1000 + index).substr(1);
    put("k" + number, "w" + number + std::string(padding, '.'));
  }
}

ReadOptions WordsCluster::fresh() const {
  ReadOptions options;
  for (const auto& [partition, place] : last_) options.after.records.push_back(place);
  return options;
}

Mirror::Mirror(Queries queries, KeyRange keys, std::function<void()> on_event)
    : thread_([this, queries = std::move(queries), keys = std::move(keys),
               on_event = std::move(on_event)](const std::stop_token& stop) {
        const auto follow = [&](const WatchEvent<std::string, std::string>& event) {
          apply(event);
          on_event();
          return true;
        };
        const QueryResult<void> ended = queries.watch(kLatest, keys, follow, {.stop = stop});
        const std::scoped_lock lock(mutex_);
        if (!ended) failure_ = ended.error();
      }) {}

void Mirror::apply(const WatchEvent<std::string, std::string>& event) {
  const std::scoped_lock lock(mutex_);
  if (event.reset) {
    words_.clear();
    ++resets_;
  }
  for (const auto& entry : event.entries) words_[entry.key] = entry.value;
  for (const auto& change : event.changes) {
    words_.erase(change.key);
    for (const auto& entry : change.entries) words_[entry.key] = entry.value;
  }
  synced_ = event.synced;
}

void Mirror::await(const Words& expected) const {
  live::await("the watcher to have the store's contents", [&] {
    const std::scoped_lock lock(mutex_);
    if (failure_) throw std::runtime_error(failure_->message);
    return synced_ && words_ == expected;
  });
}

int Mirror::resets() const {
  const std::scoped_lock lock(mutex_);
  return resets_;
}

std::optional<QueryError> Mirror::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace weir::test
