#pragma once

#include <stdexcept>

namespace askwhen {

/// Reports invalid usage or invalid input. The message gives the location of the error and how to correct it. A call
/// that throws InputError modifies nothing.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace askwhen
