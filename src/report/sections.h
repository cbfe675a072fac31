#pragma once

#include <span>
#include <string>
#include <vector>

#include "askwhen/compare.h"
#include "learner/cascade.h"
#include "report/report.h"
#include "study/permutation_importance.h"
#include "study/query_histogram.h"

// Sections that are common to the reports of compare and status. Each function appends to `blocks`, or leaves it
// unchanged if there is insufficient data. `source_note` is a sentence that states the origin of the data.
namespace askwhen {

using Blocks = std::vector<Report::Block>;

/// Appends the distribution of the queries over the stream and over groups of items.
void add_query_section(Blocks& blocks, const QueryHistogram& histogram, const std::string& source_note);

/// Appends the increase in test loss for each permuted column, with intervals over at least two `trial_importances`.
void add_loss_importance_section(Blocks& blocks, std::span<const PermutationImportance> trial_importances,
                                 const Problem& problem, double confidence, const std::string& source_note);

/// Appends the change in the decisions for each permuted column. Unlike the loss, it is meaningful on training items.
void add_decision_importance_section(Blocks& blocks, const PermutationImportance& importance, const Problem& problem,
                                     const std::string& source_note);

/// Appends the chart of the near-degeneracy function `curve`.
void add_degeneracy_section(Blocks& blocks, const NearDegeneracy& curve, const Problem& problem,
                            const std::string& source_note);

/// Formats a sentence with the fraction of teacher calls saved and the status of the loss guarantee.
std::string format_cascade_sentence(const CascadeSummary& cascade);

/// Appends the served loss and its bound, in total and for each group.
void add_cascade_section(Blocks& blocks, const CascadeSummary& cascade, const std::string& source_note);

}  // namespace askwhen
