// Running other programs, and waiting for things to happen.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <sys/types.h>
#include <vector>

namespace weir::live {

/// Only a failing test waits this long, so it is generous enough for a busy machine.
inline constexpr std::chrono::seconds kPatience{90};

/// Asks again and again until `happened`. Throws when its patience ends.
void await(std::string_view what, const std::function<bool()>& happened,
           std::chrono::seconds patience = kPatience);

/// A new, empty directory that is deleted with this object.
class ScratchDir {
 public:
  ScratchDir();
  ~ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

using Command = std::vector<std::string>;

/// A running program whose output is kept. It dies with this object, or with the calling thread.
class Child {
 public:
  explicit Child(const Command& command);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  void signal(int number);
  bool running();
  /// Returns the exit code, or 128 plus the signal that ended it. Throws as `await` does.
  int wait(std::chrono::seconds patience = kPatience);

  std::string output() const;
  std::string errors() const;

 private:
  ScratchDir files_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

}  // namespace weir::live
