#pragma once

namespace askwhen::python {

/// Makes long solves run Python's signal handlers, so that an exception such as KeyboardInterrupt ends the solve.
void enable_signal_polling();

/// Throws if the calling thread is in a signal handler that a solve has run, because that solve may hold the lock of a
/// session.
void reject_call_from_signal_handler();

}  // namespace askwhen::python
