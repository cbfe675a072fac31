#include "base/format.h"
#include "learner/decision_value.h"
#include "learner/outlier_notices.h"
#include "math/random.h"
#include "report/number_format.h"
#include "report/sections.h"
#include "report/status.h"
#include "report/status_values.h"
#include "session/notes.h"
#include "study/degeneracy.h"

namespace askwhen {
namespace {

std::string format_page_headline(const State& state, const Status& status) {
  if (const auto cascade = get_cascade_summary(state)) return format_cascade_sentence(*cascade);
  const std::string_view loss_text = get_loss_name(state.get_learner().get_problem());
  if (status.label_count == 0) return std::format("There are no labels yet, so the {} cannot be told.", loss_text);
  const std::string label_count_text = format_noun_count(status.label_count, "label");
  if (status.recent_loss) {
    return std::format("After {} and {}, the recent {} is between {} and {}, with 95% confidence.",
                       format_noun_count(status.item_count, "item"), label_count_text, loss_text,
                       format_significant(status.recent_loss->lower_bound),
                       format_significant(status.recent_loss->upper_bound));
  }
  if (const auto loss_reduction = forecast_loss_reduction(state, status, Status::forecast_label_count)) {
    return std::format("With {} the {} cannot yet be told, but {} more are expected to lower it by {}.",
                       label_count_text, loss_text, Status::forecast_label_count, format_significant(*loss_reduction));
  }
  return std::format("With {}, neither the {} nor the benefit of more labels can yet be told.", label_count_text,
                     loss_text);
}

Report::KeyValueList make_status_counts(const Status& status) {
  return {{{"labels held", format_integer(status.label_count)},
           {"tickets issued", format_integer(status.query_count)},
           {"tickets pending", format_integer(status.pending_count)},
           {"items observed", format_integer(status.item_count)}}};
}

void add_loss_estimate_section(Blocks& blocks, const State& state, const Status& status) {
  if (status.label_count == 0) {
    blocks.emplace_back(Report::Paragraph{"Labels are added with askwhen teach, run or serve."});
    return;
  }
  const std::string_view loss_text = get_loss_name(state.get_learner().get_problem());
  std::string text = std::format("There is no estimate of the {}, because {}.", loss_text,
                                 status.item_count == 0 ? "picked rows and history are not a random sample"
                                                        : "too few recent items were labelled at random");
  if (const auto& loss = status.recent_loss) {
    const std::string population =
        state.get_task().settings.goal.cascade == true
            ? std::format("the model alone on the last {}, including those sent to the teacher,",
                          format_noun_count(loss->item_count, "item"))
            : "the last " + format_noun_count(loss->item_count, "local decision");
    text = std::format("The {} of {} is estimated at {}, with a 95% interval of {} to {}.", loss_text, population,
                       format_significant(loss->mean), format_significant(loss->lower_bound),
                       format_significant(loss->upper_bound));
  }
  if (const auto import_loss = read_import_loss(state)) {
    text += std::format(
        " On the {} last taught, it was {} before training on them. Picked rows tend to be harder than "
        "the rest.",
        format_noun_count(import_loss->row_count, "row"), format_significant(import_loss->mean_loss));
  }
  blocks.insert(blocks.end(), {Report::Heading{"The loss of the local decisions"}, Report::Paragraph{text}});
}

void add_forecast_section(Blocks& blocks, const State& state, const Status& status) {
  Report::BarChart chart;
  chart.name = std::format("expected reduction in the {}", get_loss_name(state.get_learner().get_problem()));
  chart.caption =
      "This is the model’s own forecast, with no interval. It assumes that the reducible loss is inversely "
      "proportional to the number of labels, and cannot detect a pattern that the model is unable to learn.";
  for (const double label_count : {25, 50, Status::forecast_label_count, 200, 400}) {
    const std::optional<double> loss_reduction = forecast_loss_reduction(state, status, label_count);
    if (!loss_reduction) return;
    chart.bars.push_back({.name = format_integer(label_count) + " more labels",
                          .value = *loss_reduction,
                          .text = format_significant(*loss_reduction)});
  }
  blocks.insert(blocks.end(), {Report::Heading{"What more labels would save"}, chart});
}

/// The query histogram and a uniform sample of a state's labelled records, computed in one pass with bounded memory.
struct RecordSummary {
  explicit RecordSummary(const State& state)
      : histogram(state.get_learner().get_schema(), state.get_learner().get_problem(),
                  state.get_learner().get_item_count()) {
    std::vector<Record> reservoir;
    Random random(0);
    state.for_each_record([&](const Record& record) {
      // Another process may have appended records since the learner was loaded.
      if (record.item_number > histogram.item_count) return;
      if (record.item_number > 0) histogram.add_query(record.item_number);
      if (!record.label) return;
      if (record.ticket && histogram.grouping == QueryHistogram::Grouping::context)
        ++histogram.groups[record.item.context].label_count;
      if (record.ticket && histogram.grouping == QueryHistogram::Grouping::label_class) {
        ++histogram.groups[std::get<std::string>(*record.label)].label_count;
      }
      // Reservoir sampling selects each labelled record with equal probability.
      if (++labelled_count <= max_sample_size) {
        reservoir.push_back(record);
      } else if (const std::size_t index = random.draw_index(labelled_count); index < max_sample_size) {
        reservoir[index] = record;
      }
    });
    random.shuffle_range(reservoir);
    for (Record& record : reservoir) {
      if (record.ticket && histogram.grouping == QueryHistogram::Grouping::decision) {
        const Vector optimal_solution = state.get_learner().get_problem().solve(std::get<Vector>(*record.label));
        ++histogram.groups[format_decision(state.get_learner(), optimal_solution)].label_count;
      }
      sample.items.push_back(std::move(record.item));
      sample.labels.push_back(std::move(*record.label));
    }
  }

  /// The sample size trades the precision of the feature and tie sections against the time to write the report.
  static constexpr std::size_t max_sample_size = 1200;
  QueryHistogram histogram;
  std::size_t labelled_count = 0;
  Dataset sample;  ///< The sampled records, in random order.
};

/// Measures near-degeneracy on a holdout part of `sample` with a new model, because the state's model is overconfident
/// on its training items.
void add_holdout_degeneracy_section(Blocks& blocks, const State& state, const Dataset& sample) {
  // A quarter of the sample is the test set, which must have five items for the near-degeneracy chart.
  constexpr std::size_t min_sample_label_count = 20;
  constexpr std::size_t holdout_divisor = 4;
  if (sample.size() < min_sample_label_count) return;
  Trial trial;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    Dataset& subset = i < sample.size() / holdout_divisor ? trial.test_set : trial.training_set;
    subset.items.push_back(sample.items[i]);
    subset.labels.push_back(sample.labels[i]);
  }
  const Learner& learner = state.get_learner();
  const ProblemPointer non_owning_problem(ProblemPointer(), &learner.get_problem());
  const auto degeneracy =
      compute_near_degeneracy({learner.get_schema(), non_owning_problem, {}}, trial, state.get_task().settings);
  if (!degeneracy) return;
  add_degeneracy_section(
      blocks, *degeneracy, learner.get_problem(),
      std::format("These are {}, decided by a new model that was trained on {} of the other labels. They are not a "
                  "random sample: hard items are more likely to be queried.",
                  format_noun_count(trial.test_set.size(), "labelled item"),
                  format_integer(trial.training_set.size())));
}

}  // namespace

Report make_status_report(const State& state) {
  const Learner& learner = state.get_learner();
  const Status status = learner.get_status();
  Report report;
  report.title = "askwhen status";
  report.headline = format_page_headline(state, status);
  report.blocks = {make_status_counts(status)};
  if (const auto cascade = get_cascade_summary(state)) add_cascade_section(report.blocks, *cascade, "");
  add_loss_estimate_section(report.blocks, state, status);
  add_forecast_section(report.blocks, state, status);
  for (const std::string& notice : format_new_outlier_notices(learner, {}))
    report.blocks.emplace_back(Report::Paragraph{"Warning: " + notice});
  report.details = {
      Report::Heading{"The method"},
      Report::Paragraph{std::format(
          "{} Items have {}. A state stores only the supplied labels, so the label count that random labelling "
          "would require is unknown. askwhen compare measures it on a labelled file.",
          describe_task_components(state.get_task()),
          format_noun_count(learner.get_schema().features.size(), "feature column"))}};
  return report;
}

void add_status_diagnostics(Report& report, const State& state, const std::function<void(double)>& on_progress) {
  const Learner& learner = state.get_learner();
  const RecordSummary summary(state);
  Blocks blocks;
  std::string source_note = "These are the labels that were requested or picked; history is excluded.";
  if (summary.histogram.grouping == QueryHistogram::Grouping::decision) {
    source_note += std::format(" Each is counted under the best decision for it{}.",
                               summary.labelled_count > RecordSummary::max_sample_size ? ", in a sample" : "");
  }
  add_query_section(blocks, summary.histogram, source_note);
  add_decision_importance_section(
      blocks,
      compute_permutation_importance(learner, summary.sample, get_max_decision_count(learner.get_problem()),
                                     on_progress),
      learner.get_problem(), "They are labelled items, which are not a random sample of the stream.");
  add_holdout_degeneracy_section(blocks, state, summary.sample);
  report.details.insert_range(report.details.begin(), blocks);
}

}  // namespace askwhen
