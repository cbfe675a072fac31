// Chooses the seed of a state for a live stream.
#include <cstdint>
#include <random>

#include "askwhen/task.h"

namespace askwhen {

void draw_seed_if_required(Task& task) {
  // The task is stored as JSON, whose readers may represent integers as doubles.
  constexpr std::uint64_t max_seed = (std::uint64_t{1} << 53) - 1;
  if (!task.settings.goal.max_loss || task.has_explicit_seed || task.settings.seed != 0) return;
  std::random_device device;
  task.settings.seed = std::uniform_int_distribution<std::uint64_t>(1, max_seed)(device);
}

}  // namespace askwhen
