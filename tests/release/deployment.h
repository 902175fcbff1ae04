#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/app/state_directory.h"
#include "engine/log/embedded.h"

namespace weir::test {

/// One instance of every_format(), on RocksDB and the embedded log, with the capture as its input.
/// It can be saved to a folder, and taken up by a later build. Every failure throws.
///
/// The folder has `state`, the state directory; `topics.jsonl.zst`, a capture of every topic that
/// the application wrote; and `cluster.json`, with their settings and the group's offsets.
class Deployment {
 public:
  enum class Changelogs : std::uint8_t {
    kWhole,
    kLastRecordOnly,  ///< So that nothing can be rebuilt from them.
  };

  Deployment();

  void load_topics(const std::filesystem::path& folder, Changelogs changelogs);
  void load_state_directory(const std::filesystem::path& folder);
  void save(const std::filesystem::path& folder);

  /// Starts, takes that many steps or else goes to the end of the input, and stops cleanly.
  void run(std::optional<int> steps = std::nullopt);

  /// For each output, what every_format() says that all runs agree on.
  std::map<std::string, std::vector<std::string>> results();
  std::vector<std::string> values_of(const std::string& topic);
  /// The repartition topics that hold no record that is yet to be read.
  std::vector<std::string> drained_repartitions();

 private:
  void load_records(const std::filesystem::path& capture, Changelogs changelogs);
  log::Checkpoints offsets();
  void commit(const log::Checkpoints& offsets);
  std::filesystem::path state() const { return scratch_->path() / "state"; }

  engine::VirtualClock clock_;
  log::EmbeddedCluster cluster_{clock_};
  std::unique_ptr<log::Log> log_;
  std::unique_ptr<log::Admin> admin_;
  std::unique_ptr<app::ScratchDirectory> scratch_;
};

}  // namespace weir::test
