// A site that shows whatever progress a test gives it.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <weir/builder.h>

#include "api/http/site.h"
#include "tests/support/child.h"
#include "tests/support/http.h"

namespace weir::test {

/// An instance with something to say in every field. `text` is put wherever a user's text can be.
inline Progress troubled(const std::string& text) {
  using namespace std::chrono_literals;
  Progress progress{.phase = Phase::kRestoring, .instance = "one" + text, .generation = 7};
  progress.tasks = {
      {.stage = "in",
       .partition = {0},
       .lag = 12,
       .notes = {"note" + text},
       .gauges = {{"gauge" + text, 1, "subject" + text}},
       .lag_by_topic = {{"in", 5}, {"input" + text, 7}},
       .staleness = 95s,
       .stalled_for = 90s},
      {.stage = "stage" + text,
       .partition = {1},
       .restoring = true,
       .lag = 250,
       .restore_size = 1'000,
       .restore_time_left = 20s},
  };
  progress.counts = {
      .drops = {{"reason" + text, 3}},
      .commits = 3,
      .reads = {{"in", {{"in", 40}}}},
      .writes = {{"in", {{"output" + text, 30}}}},
      .commit_times = {.counts = {1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1}, .total = 12'500ms}};
  progress.instances = {{progress.instance, "address" + text, true, {{"in", {{0}}}}},
                        {"two", "", false, {{"in", {{1}, {2}}}}}};
  progress.cuts = {{.timeline = "timeline" + text,
                    .mark = {.commit = {52'000}, .position = "position" + text},
                    .staleness = 100s,
                    .held_by = "holder" + text,
                    .held_because = "because" + text}};
  progress.standbys = {{.stage = "standby" + text, .partition = {2}, .lag = 9, .staleness = 1s}};
  return progress;
}

class Shown {
 public:
  explicit Shown(const Progress& progress) {
    Builder builder;
    builder.stream(Topic<Bytes, Bytes>{"in"}).to(Topic<Bytes, Bytes>{"out"});
    site_ = *http::Site::open(*builder.build(), {.config = {.app_id = "shop", .http = "0"}},
                              stores_.path(), [progress] { return progress; });
  }

  void show(const Progress& progress) {
    site_->follow([progress] { return progress; });
  }

  std::string address() const { return site_->address(); }
  const std::string& stores() const { return stores_.path(); }
  live::HttpAnswer get(const std::string& path) const { return live::http_get(address(), path); }

 private:
  live::ScratchDir stores_;
  std::unique_ptr<http::Site> site_;
};

}  // namespace weir::test
