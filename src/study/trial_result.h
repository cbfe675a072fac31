#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/archive.h"
#include "study/run.h"

namespace askwhen {

/// The output of one trial of a comparison.
struct TrialResult {
  std::vector<RunResult> runs;
  double initial_loss = 0;
  std::optional<NearDegeneracy> near_degeneracy;

  /// Serializes only the members of `runs` that `aggregate_trials` reads.
  void archive(Archive& archive) {
    std::uint64_t run_count = runs.size();
    archive("runs", run_count)("untaught", initial_loss);
    runs.resize(run_count);
    for (std::size_t i = 0; i < run_count; ++i) {
      RunResult& run = runs[i];
      const auto make_key = [&](const char* field_name) { return std::to_string(i) + field_name; };
      archive(make_key("losses"), run.checkpoint_losses)(make_key("labels"), run.label_count)(make_key("end"),
                                                                                              run.final_loss);
      archive(make_key("saving"), run.status.expected_loss_reduction);
      if (LossEstimate* loss = serialize_presence(archive, make_key("estimate"), run.status.recent_loss)) {
        archive(make_key("mean"), loss->mean)(make_key("low"), loss->lower_bound)(make_key("high"), loss->upper_bound);
        archive(make_key("items"), loss->item_count);
      }
    }
    if (NearDegeneracy* curve = serialize_presence(archive, "degeneracy", near_degeneracy)) {
      archive("distances", curve->distances)("shares", curve->cumulative_fractions)("exact", curve->is_exact);
    }
  }

 private:
  /// Saves or loads whether `optional_value` has a value, and returns a pointer to the value or null.
  template <class Value>
  static Value* serialize_presence(Archive& archive, std::string_view key, std::optional<Value>& optional_value) {
    bool is_present = optional_value.has_value();
    archive(key, is_present);
    if (is_present && !optional_value) optional_value.emplace();
    return optional_value ? &*optional_value : nullptr;
  }
};

}  // namespace askwhen
