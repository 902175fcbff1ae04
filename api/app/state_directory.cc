#include "api/app/state_directory.h"

#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <fstream>
#include <random>
#include <sys/file.h>
#include <system_error>
#include <unistd.h>
#include <utility>

#include <fmt/core.h>

#include <weir/types.h>

namespace weir::app {
namespace {

namespace fs = std::filesystem;

Error unusable(const fs::path& path, std::error_code cause) {
  return {
      fmt::format("cannot use the state directory {}: {}; make it writable, or choose another "
                  "with --state-dir (Config::state_dir)",
                  path.string(), cause.message())};
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::string first_word_of(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

}  // namespace

// flock, because it also tells two applications in one process apart, and dies with the process.
Result<std::unique_ptr<StateDirectory>> StateDirectory::lock(const fs::path& path) {
  std::error_code cause;
  fs::create_directories(path, cause);
  if (cause) return unusable(path, cause);

  const fs::path lock_path = path / "lock";
  const int lock_file = ::open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (lock_file < 0) return unusable(path, last_error());
  std::unique_ptr<StateDirectory> directory(new StateDirectory(path, lock_file));

  if (::flock(lock_file, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return unusable(path, last_error());
    return Error{fmt::format(
        "the state directory {} is already in use, by process {}; stop that instance, or give this "
        "one its own with --state-dir (Config::state_dir)",
        path.string(), first_word_of(lock_path))};
  }
  std::ofstream(lock_path) << ::getpid() << '\n';
  if (Status loaded = directory->load_instance(); !loaded) return loaded.error();
  return directory;
}

StateDirectory::StateDirectory(fs::path path, int lock_file)
    : path_(std::move(path)), lock_file_(lock_file) {}

StateDirectory::~StateDirectory() { ::close(lock_file_); }

// An id that is lost costs only a wait for the old one's transaction, so nothing is synced.
Status StateDirectory::load_instance() {
  const fs::path file = path_ / "instance";
  instance_ = first_word_of(file);
  if (is_legal_topic(instance_)) return {};

  std::random_device random;
  instance_ = fmt::format("{:08x}{:08x}", random(), random());
  std::ofstream out(file);
  out << instance_ << '\n' << std::flush;
  if (!out) return unusable(path_, last_error());
  return {};
}

Result<std::unique_ptr<ScratchDirectory>> ScratchDirectory::make_in(const fs::path& parent) {
  std::string name = parent / "weir-scratch-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) return unusable(parent, last_error());
  return std::unique_ptr<ScratchDirectory>(new ScratchDirectory(name));
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace weir::app
