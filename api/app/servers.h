#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <weir/progress.h>
#include <weir/query.h>
#include <weir/result.h>

#include "engine/instance.h"

namespace weir::app {

/// The servers that an instance's config asks for. They listen for as long as this lives, which is
/// from before the instance's first step until just before it is destroyed, or past `outlive`.
class Servers {
 public:
  /// `stores` is the directory of the instance's disk.
  static Result<std::unique_ptr<Servers>> start(engine::Instance& instance,
                                                const std::filesystem::path& stores);

  ~Servers();

  /// Lets go of the instance, which will take no more steps. Queries are no longer answered, and
  /// the status page goes on showing `last`.
  void outlive(const Progress& last);

  /// Empty if HTTP is not served.
  std::string http_address() const;
  /// Not after `outlive`.
  Queries queries() const;

 private:
  struct Parts;

  explicit Servers(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::app
