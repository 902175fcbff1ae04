#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <weir/result.h>

namespace weir::app {

/// An application's state directory, which this process has to itself for as long as this lives.
class StateDirectory {
 public:
  /// Creates the directory if need be, and gives it an instance id.
  static Result<std::unique_ptr<StateDirectory>> lock(const std::filesystem::path& path);

  StateDirectory(const StateDirectory&) = delete;
  StateDirectory& operator=(const StateDirectory&) = delete;
  ~StateDirectory();

  const std::string& instance() const { return instance_; }
  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path stores() const { return path_ / "stores"; }

 private:
  StateDirectory(std::filesystem::path path, int lock_file);

  Status load_instance();

  std::filesystem::path path_;
  int lock_file_;
  std::string instance_;
};

/// A new directory that is removed, with all that it holds, when this is destroyed.
class ScratchDirectory {
 public:
  static Result<std::unique_ptr<ScratchDirectory>> make_in(const std::filesystem::path& parent);

  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit ScratchDirectory(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace weir::app
