#include <layoutcheck/toolchain/process.h>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>

namespace layoutcheck::toolchain {
namespace {

std::string errorText(int code) { return std::generic_category().message(code); }

/// Starts `command` with both of its outputs in the file `log`.
pid_t spawn(std::vector<std::string>& command, const std::string& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // The caller may have blocked Ctrl-C, to take it on a thread of its own.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t noSignals;
  sigemptyset(&noSignals);
  posix_spawnattr_setsigmask(&attributes, &noSignals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0)
    throw DeviceUnavailable(fmt::format("cannot start {}: {}", command[0], errorText(failure)));
  return child;
}

/// It leaves the child to be waited for.
bool hasEnded(pid_t child) {
  siginfo_t state{};
  return waitid(P_PID, child, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0;
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::error_code failure;
  std::string pattern = std::filesystem::temp_directory_path(failure) / "layout-check-XXXXXX";
  if (failure || mkdtemp(pattern.data()) == nullptr)
    throw DeviceError("cannot make a temporary folder: " +
                      errorText(failure ? failure.value() : errno));
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view content) const {
  std::string path = pathOf(name);
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw DeviceError("cannot write " + path);
  return path;
}

std::string TemporaryFolder::read(std::string_view name) const {
  std::ostringstream content;
  content << std::ifstream(pathOf(name), std::ios::binary).rdbuf();
  return content.str();
}

std::string environmentOr(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): never set here
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::optional<std::string> findProgram(const std::string& name) {
  if (name.find('/') != std::string::npos)
    return access(name.c_str(), X_OK) == 0 ? std::optional(name) : std::nullopt;
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): never set here
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = fmt::format("{}/{}", folder, name);
    if (!folder.empty() && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

std::string awaitChild(int processId) {
  int status = 0;
  while (waitpid(processId, &status, 0) < 0)
    if (errno != EINTR) return "was lost: " + errorText(errno);
  if (WIFSIGNALED(status)) return fmt::format("was killed by signal {}", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

Binary compileInChild(std::vector<std::string> command, std::string_view source,
                      const std::function<bool()>& shouldStop) {
  const TemporaryFolder folder;
  command.insert(command.end(), {folder.write("kernel.cpp", source), "-o", folder.pathOf("image")});
  const pid_t child = spawn(command, folder.pathOf("log"));
  while (shouldStop && !hasEnded(child)) {
    if (shouldStop()) {
      kill(child, SIGKILL);
      awaitChild(child);
      throw Undecided{fmt::format("the time ran out while {} was compiling", command[0])};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  std::string failure = awaitChild(child);
  Binary binary{folder.read("image"), folder.read("log")};
  if (failure.empty() && binary.image.empty()) failure = "wrote no code";
  if (!failure.empty())
    throw DeviceError(fmt::format("{} {}\n{}", command[0], failure, binary.log));
  return binary;
}

}  // namespace layoutcheck::toolchain
