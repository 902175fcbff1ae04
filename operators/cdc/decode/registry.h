#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/decode_options.h>
#include <weir/result.h>
#include <weir/row.h>

namespace weir::cdc {

Status validate(const RegistryOptions& options);

/// The HTTP side of a schema registry. It keeps its connection open. One thread at a time.
class Registry {
 public:
  /// `options` are valid, and have a URL.
  explicit Registry(const RegistryOptions& options);
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  ~Registry();

  /// The registry's answer, or nothing if it says that it has no such schema. Throws Fatal if
  /// the settings are at fault, and TryAgain for any other failure.
  std::optional<Row> get(const std::string& path);

  /// `text` as one segment of a path.
  std::string escaped(std::string_view text) const;

 private:
  struct Connection;

  std::string complaint(const std::string& path, std::string_view what) const;

  std::unique_ptr<Connection> connection_;
  std::string url_;
  std::string shown_url_;  // With no user or password.
};

}  // namespace weir::cdc
