#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "askwhen/learner.h"
#include "askwhen/table.h"
#include "base/json_writer.h"
#include "session/run/live_run.h"

namespace askwhen {

/// Formats the output rows of `decide` and `run` as CSV or JSON Lines. A returned view is valid until the next call.
class DecisionRowFormatter {
 public:
  DecisionRowFormatter(const Learner& learner, bool is_json) : learner_(learner), is_json_(is_json) {}

  /// Returns an empty header for JSON Lines, as does `format_run_header`.
  std::string_view format_decide_header();
  std::string_view format_decide_row(std::uint64_t row_number, std::string_view id, const Decision& decision,
                                     DecisionSource source);

  std::string_view format_run_header();
  std::string_view format_run_row(const RowDecision& row);

 private:
  void begin_header();
  void begin_row(std::uint64_t row_number, std::string_view id, const Decision& decision);

  const Learner& learner_;
  bool is_json_;
  CsvWriter csv_;
  JsonWriter json_;
};

}  // namespace askwhen
