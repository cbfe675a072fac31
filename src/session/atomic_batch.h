#pragma once

#include <cstddef>

#include "askwhen/error.h"

namespace askwhen {

/// An entry of a batch was rejected after earlier entries had changed the state. The caller must roll back.
class PartialBatchError : public InputError {
 public:
  using InputError::InputError;
};

/// Calls `validate_entry` with every index below `entry_count`, and only then `apply_entry` with every index, so an
/// invalid entry changes nothing.
///
/// Entries that are valid separately can exceed a limit together, such as the maximum class count. `apply_entry` then
/// throws an InputError, which becomes a PartialBatchError.
template <class ValidateEntry, class ApplyEntry>
void apply_atomic_batch(std::size_t entry_count, const ValidateEntry& validate_entry, const ApplyEntry& apply_entry) {
  for (std::size_t i = 0; i < entry_count; ++i) validate_entry(i);
  for (std::size_t i = 0; i < entry_count; ++i) {
    try {
      apply_entry(i);
    } catch (const InputError& error) {
      if (i == 0) throw;
      throw PartialBatchError(error.what());
    }
  }
}

}  // namespace askwhen
