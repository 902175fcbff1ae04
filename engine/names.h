#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::engine {

/// The name of everything that an application makes in Kafka. One prefix covers them all, for ACLs.
class Names {
 public:
  explicit Names(std::string_view app_id) : prefix_("weir." + std::string(app_id) + ".") {}

  const std::string& prefix() const { return prefix_; }

  std::string group() const { return own("group"); }
  std::string manifest() const { return own("manifest"); }
  std::string control() const { return own("control"); }
  std::string slots() const { return own("slots"); }
  std::string cut() const { return own("cut"); }
  std::string changelog(std::string_view store) const { return own("changelog.").append(store); }
  std::string repartition(std::string_view name) const { return own("repartition.").append(name); }
  /// A topic whose records are for people and their tools, such as the dead letters.
  std::string own(std::string_view name) const { return prefix_ + std::string(name); }

  std::string transactional_id(std::string_view instance, std::int32_t worker) const {
    return own(instance) + "." + std::to_string(worker);
  }

  bool is_repartition(std::string_view topic) const { return topic.starts_with(repartition("")); }

  /// Whether only the engine has any use for this topic's records.
  bool is_machinery(std::string_view topic) const {
    return topic == manifest() || topic == control() || topic == slots() || topic == cut() ||
           is_repartition(topic) || topic.starts_with(changelog(""));
  }

 private:
  std::string prefix_;
};

}  // namespace weir::engine
