#include "session/run/process_supervisor.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <new>
#include <set>
#include <sstream>
#include <thread>

namespace askwhen {
namespace {

/// The timeout for a supervised process to exit after SIGTERM, and again after SIGKILL.
constexpr std::chrono::milliseconds supervised_exit_timeout(1000);
/// The interval at which a process start or exit is polled, which is also the latency that polling adds.
constexpr std::chrono::milliseconds process_poll_interval(2);
/// The value of the shared errno until the supervisor has tried to start the command.
constexpr int pending_spawn_result = -1;
/// A shell reports death by a signal as this base plus the signal number.
constexpr int signal_status_base = 128;

/// Returns the descendants of this process that are in its session.
std::vector<pid_t> list_descendants() {
  std::multimap<pid_t, pid_t> children_by_parent;
  std::error_code ignored_error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored_error)) {
    // The line is "pid (name) state parent group session ...", and the name may contain any character.
    std::string line;
    std::getline(std::ifstream(entry.path() / "stat"), line, '\0');
    pid_t pid = 0;
    pid_t parent = 0;
    pid_t group = 0;
    pid_t session = 0;
    char state = 0;
    if (std::istringstream(line) >> pid &&
        std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent >> group >> session &&
        session == ::getsid(0) && entry.path().filename() == std::to_string(pid)) {
      children_by_parent.emplace(parent, pid);
    }
  }
  std::vector<pid_t> tree{::getpid()};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    while (const auto child = children_by_parent.extract(tree[i])) tree.push_back(child.mapped());
  }
  return {tree.begin() + 1, tree.end()};
}

/// Reaps the children that have exited, and returns whether any remain.
bool reap_children() {
  pid_t result = 0;
  while ((result = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return result == 0;
}

void terminate_descendants() {
  for (const int signal_number : {SIGTERM, SIGKILL}) {
    std::set<pid_t> signaled_pids;
    const auto deadline = std::chrono::steady_clock::now() + supervised_exit_timeout;
    while (std::chrono::steady_clock::now() < deadline) {
      if (!reap_children()) return;
      const std::vector<pid_t> descendants = list_descendants();
      if (descendants.empty()) return;
      for (const pid_t pid : descendants) {
        if (signaled_pids.insert(pid).second) ::kill(pid, signal_number);
      }
      std::this_thread::sleep_for(process_poll_interval);
    }
  }
}

/// Returns the exit status of `command_pid`, unless `parent_pid` dies or sends SIGTERM first. Signals to the process
/// group also reach the command, which decides how to handle them.
int await_command(pid_t command_pid, pid_t parent_pid, const sigset_t& signals) {
  for (siginfo_t signal_info{}; ::getppid() == parent_pid; ::sigwaitinfo(&signals, &signal_info)) {
    if (signal_info.si_signo == SIGTERM && signal_info.si_pid == parent_pid) break;
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == command_pid) return WIFEXITED(status) ? WEXITSTATUS(status) : signal_status_base + WTERMSIG(status);
    }
  }
  return signal_status_base + SIGTERM;
}

[[noreturn]] void run_supervisor(std::vector<std::string> argv, pid_t parent_pid, std::atomic<int>& spawn_result) {
  sigset_t signals;
  sigfillset(&signals);
  // Ctrl-Z must stop the whole process group.
  sigdelset(&signals, SIGTSTP);
  ::pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  // A subreaper adopts orphaned descendants, so they remain in its process tree.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);

  std::vector<char*> argument_pointers;
  for (std::string& argument : argv) argument_pointers.push_back(argument.data());
  argument_pointers.push_back(nullptr);
  sigset_t no_signals;
  sigemptyset(&no_signals);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &no_signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t command_pid = 0;
  const int error =
      ::posix_spawnp(&command_pid, argv[0].c_str(), nullptr, &attributes, argument_pointers.data(), environ);
  spawn_result = error;
  if (error != 0) ::_exit(EXIT_FAILURE);
  // The parent detects the end of the command's output only after every copy of the pipe is closed.
  ::close(STDIN_FILENO);
  ::close(STDOUT_FILENO);
  const int exit_status = await_command(command_pid, parent_pid, signals);
  terminate_descendants();
  ::_exit(exit_status);
}

}  // namespace

std::error_code start_supervised_process(reproc::process& process, const std::vector<std::string>& argv,
                                         const reproc::options& options) {
  constexpr std::size_t shared_size = sizeof(std::atomic<int>);
  void* shared_memory = ::mmap(nullptr, shared_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared_memory == MAP_FAILED) return {errno, std::generic_category()};
  std::atomic<int>& spawn_result = *new (shared_memory) std::atomic<int>(pending_spawn_result);
  const pid_t parent_pid = ::getpid();
  auto [is_child, error] = process.fork(options);
  if (is_child) run_supervisor(argv, parent_pid, spawn_result);
  while (!error && spawn_result == pending_spawn_result && !wait_for_exit(process, process_poll_interval)) {
  }
  if (spawn_result > 0) error = {spawn_result, std::generic_category()};
  ::munmap(shared_memory, shared_size);
  return error;
}

bool wait_for_exit(reproc::process& process, std::chrono::milliseconds timeout) {
  const auto pid = static_cast<id_t>(process.pid().first);
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (siginfo_t status{}; ::waitid(P_PID, pid, &status, WEXITED | WNOHANG | WNOWAIT) == 0 && status.si_pid == 0;) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(process_poll_interval);
  }
  return true;
}

}  // namespace askwhen
