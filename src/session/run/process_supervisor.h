#pragma once

#include <chrono>
#include <reproc++/reproc.hpp>
#include <string>
#include <system_error>
#include <vector>

namespace askwhen {

/// Starts `process` as a supervisor that runs `argv`, with the standard streams of `options`, and exits with its
/// status.
///
/// The supervisor ends the command and its descendants when the command exits, when `process` is terminated, and when
/// the calling thread dies. A daemon that starts its own session is exempt. The command stays in the caller's process
/// group, because a background group could not read the terminal.
std::error_code start_supervised_process(reproc::process& process, const std::vector<std::string>& argv,
                                         const reproc::options& options);

/// Returns whether a supervisor exits within `timeout`. After a fork without an exec, `process.wait` ignores its
/// timeout.
bool wait_for_exit(reproc::process& process, std::chrono::milliseconds timeout);

}  // namespace askwhen
