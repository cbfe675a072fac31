#include "signal_polling.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <stdexcept>

#include "base/interrupt.h"
#include "bindings.h"

namespace askwhen::python {
namespace {

thread_local bool is_running_signal_handlers = false;

void run_signal_handlers() {
  // Python runs signal handlers only on the main thread, whose id is the process id.
  if (syscall(SYS_gettid) != getpid() || is_running_signal_handlers) return;
  const nb::gil_scoped_acquire acquire;
  is_running_signal_handlers = true;
  const int status = PyErr_CheckSignals();
  is_running_signal_handlers = false;
  if (status != 0) throw nb::python_error();
}

}  // namespace

void enable_signal_polling() { set_interrupt_handler(run_signal_handlers); }

void reject_call_from_signal_handler() {
  if (is_running_signal_handlers) {
    throw std::runtime_error("a signal handler cannot use a learner during a solve; raise an exception or set a flag");
  }
}

}  // namespace askwhen::python
