#include "tests/support/child.h"

#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <system_error>
#include <thread>
#include <unistd.h>

namespace weir::live {
namespace {

[[noreturn]] void throw_errno(const char* call) {
  throw std::system_error(errno, std::generic_category(), call);
}

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

bool redirect(int descriptor, const char* path, int flags) {
  const int file = open(path, flags | O_CLOEXEC, 0600);
  return file >= 0 && dup2(file, descriptor) >= 0;
}

}  // namespace

void await(std::string_view what, const std::function<bool()>& happened,
           std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!happened()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("gave up waiting for " + std::string(what));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

ScratchDir::ScratchDir() : path_(std::filesystem::temp_directory_path() / "weir-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw_errno("mkdtemp");
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Child::Child(const Command& command) {
  // The test has threads, so nothing may allocate between fork and exec.
  std::vector<char*> argv;
  for (const std::string& argument : command) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  const std::string output = files_.path() + "/output";
  const std::string errors = files_.path() + "/errors";

  pid_ = fork();
  if (pid_ < 0) throw_errno("fork");
  if (pid_ > 0) return;
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
      redirect(STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT) &&
      redirect(STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT)) {
    execv(argv[0], argv.data());
  }
  _exit(127);
}

Child::~Child() {
  if (exit_code_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Child::signal(int number) {
  if (!running()) throw std::runtime_error("the program has already ended:\n" + errors());
  if (kill(pid_, number) != 0) throw_errno("kill");
}

bool Child::running() {
  int status = 0;
  if (!exit_code_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !exit_code_;
}

int Child::wait(std::chrono::seconds patience) {
  try {
    await("the program to end", [this] { return !running(); }, patience);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(error.what() + (":\n" + errors()));
  }
  return *exit_code_;
}

std::string Child::output() const { return read_file(files_.path() + "/output"); }
std::string Child::errors() const { return read_file(files_.path() + "/errors"); }

}  // namespace weir::live
