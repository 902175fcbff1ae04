#include "engine/placement/versions.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

namespace weir::engine {

std::vector<Version> versions_of(std::span<const Report> reports) {
  std::map<std::uint64_t, Timestamp> since;
  for (const Report& report : reports) {
    const Profile& profile = report.profile;
    Timestamp& first = since.try_emplace(profile.manifest, profile.started_at).first->second;
    first = std::min(first, profile.started_at);
  }
  std::vector<Version> versions;
  versions.reserve(reports.size());
  for (const Report& report : reports) {
    versions.push_back({since[report.profile.manifest], report.profile.manifest});
  }
  return versions;
}

void drop_superseded_stages(std::span<Report> reports, std::span<const Version> versions) {
  struct Use {
    Version version;
    std::string stage;
    bool contested = false;  ///< Stages of several names have this topic.
  };
  std::map<std::string, Use> newest;
  for (std::size_t m = 0; m < reports.size(); ++m) {
    for (const Profile::Stage& stage : reports[m].profile.stages) {
      for (const std::string& topic : stage.topics) {
        Use& use = newest.try_emplace(topic, Use{versions[m], stage.name}).first->second;
        use.contested = use.contested || use.stage != stage.name;
        if (use.version < versions[m]) use = {versions[m], stage.name, use.contested};
      }
    }
  }

  std::set<std::string> regrouped;
  for (const auto& [topic, use] : newest) {
    if (use.contested) regrouped.insert(use.stage);
  }
  for (std::size_t m = 0; m < reports.size(); ++m) {
    std::erase_if(reports[m].profile.stages, [&](const Profile::Stage& stage) {
      return std::ranges::any_of(stage.topics, [&](const std::string& topic) {
        const Use& use = newest.at(topic);
        return versions[m] < use.version && regrouped.contains(use.stage);
      });
    });
  }
}

}  // namespace weir::engine
