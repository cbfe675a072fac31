#pragma once

#include "askwhen/error.h"

namespace askwhen {

/// Calls `function`, and prefixes the message of any InputError with the result of `get_location`.
template <class GetLocation, class Function>
void run_with_error_location(const GetLocation& get_location, const Function& function) {
  try {
    function();
  } catch (const InputError& error) {
    throw InputError(get_location() + ": " + error.what());
  }
}

}  // namespace askwhen
