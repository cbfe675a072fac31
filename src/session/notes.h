#pragma once

#include <cstdint>
#include <optional>

#include "askwhen/state.h"
#include "askwhen/table.h"

// The contents of a state's notes: the conventions of its input files, and statistics for the status report.
namespace askwhen {

/// Returns `options` with the conventions that `write_cell_formats` stored in `state`.
ReadOptions add_stored_formats(const State& state, ReadOptions options);
void write_cell_formats(State& state, const CellFormats& formats);

/// The learning curve of the last pool, modeled as excess loss = `scale` / label count.
struct PoolLearningCurve {
  double scale = 0;
};

std::optional<PoolLearningCurve> read_pool_learning_curve(const State& state);
void write_pool_learning_curve(State& state, const PoolLearningCurve& curve);

/// The loss on the newly labeled rows of the last import, measured before the model was trained on them.
struct ImportLoss {
  std::uint64_t row_count = 0;
  double mean_loss = 0;
};

std::optional<ImportLoss> read_import_loss(const State& state);
void write_import_loss(State& state, const ImportLoss& import_loss);

}  // namespace askwhen
