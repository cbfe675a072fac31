#include "study/abstention_run.h"

#include <cmath>
#include <memory>
#include <optional>

#include "askwhen/learner.h"
#include "goal/budget.h"
#include "goal/epoch.h"
#include "math/random.h"
#include "math/vectors.h"
#include "model/ogd.h"

namespace askwhen {
namespace {

/// Generates the items and labels of one `ContextDistribution`.
class ContextItemGenerator {
 public:
  static constexpr std::size_t feature_count = 9;

  ContextItemGenerator(const ContextDistribution& distribution, std::uint64_t seed)
      : distribution_(distribution),
        random_(seed, random_stream_id),
        weights_(distribution.context_probabilities.size(), feature_count + 1) {
    for (std::size_t i = 0; i < weights_.get_row_count(); ++i) {
      const std::span<double> row = weights_.get_row(i);
      for (double& weight : row) weight = random_.draw_normal();
      const double scale_factor =
          distribution.weight_norm / std::sqrt(compute_dot_product(row, row) * (feature_count + 1));
      for (double& weight : row) weight *= scale_factor;
    }
  }

  static std::string get_context_name(std::size_t context_index) {
    return std::string(1, static_cast<char>('a' + context_index));
  }

  /// Draws the next `item` and `label`, and adds the competitor's squared error to `competitor_losses` at the index of
  /// the item's context.
  void draw_example(Item& item, double& label, Vector& competitor_losses) {
    const std::size_t context_index = draw_context_index();
    const auto get_sign = [bits = random_.draw_bits()](std::size_t bit_index) {
      return 2 * static_cast<double>((bits >> bit_index) & 1U) - 1;
    };
    item.context = get_context_name(context_index);
    item.numbers.resize(feature_count);
    for (std::size_t j = 0; j < feature_count; ++j) item.numbers[j] = get_sign(j);
    const double residual =
        distribution_.noise_stddevs[context_index] * (0.6 * get_sign(0) * get_sign(1) + 0.8 * get_sign(feature_count));
    label = weights_(context_index, feature_count) +
            compute_dot_product(weights_.get_row(context_index).first(feature_count), item.numbers) + residual;
    competitor_losses[context_index] += residual * residual;
  }

 private:
  static constexpr std::uint64_t random_stream_id = 0x636f6e74657874;

  /// Samples the categorical distribution of contexts by inverting its CDF.
  std::size_t draw_context_index() {
    const Vector& probabilities = distribution_.context_probabilities;
    std::size_t index = 0;
    for (double mass = random_.draw_uniform(); index + 1 < probabilities.size() && mass >= probabilities[index];
         ++index) {
      mass -= probabilities[index];
    }
    return index;
  }

  const ContextDistribution& distribution_;
  Random random_;
  Matrix weights_;  ///< One row per context. The last column is the intercept.
};

Schema make_context_schema() {
  Schema schema = Schema::numeric(ContextItemGenerator::feature_count, 1);
  schema.context = "context";
  return schema;
}

/// A learner with the epoch rule, and typed references to the model and rule that `learner` owns.
struct EpochLearner {
  const OgdModel& model;
  const EpochRule& rule;
  Learner learner;
};

/// Creates the paper's Algorithm 1, with known context probabilities and without the tight form of program (4).
EpochLearner make_epoch_learner(const ContextDistribution& distribution, std::uint64_t seed) {
  // D in the paper: gradient descent projects the weights onto the unit ball.
  constexpr double weight_ball_diameter = 2;
  Settings settings;
  settings.model.diameter = weight_ball_diameter;
  settings.rule.tight = false;
  for (std::size_t i = 0; i < distribution.context_probabilities.size(); ++i) {
    settings.rule.shares.emplace_back(ContextItemGenerator::get_context_name(i), distribution.context_probabilities[i]);
  }
  const Schema schema = make_context_schema();
  auto model = std::make_unique<OgdModel>(schema, schema.labels.size(), settings.model);
  auto rule = std::make_unique<EpochRule>(*model, settings.rule, std::nullopt);
  const OgdModel* const model_pointer = model.get();
  const EpochRule* const rule_pointer = rule.get();
  return {*model_pointer, *rule_pointer,
          Learner(schema, problems::regression(),
                  LearnerComponents{std::move(model), std::move(rule), std::make_unique<UnconstrainedGoal>()}, seed)};
}

Learner make_ledger_learner(std::uint64_t seed) {
  Settings settings;
  settings.seed = seed;
  settings.goal.break_even = true;
  return {make_context_schema(), problems::regression(), settings};
}

/// Passes `item` to `learner` and updates `record`. The loss counts as regret only if the item is not queried.
void serve_item(Learner& learner, const Item& item, const Label& label, EpochRecord& record) {
  const Step& step = learner.observe(item);
  record.item_count += 1;
  record.expected_call_count += step.probability;
  if (step.ticket) {
    record.call_count += 1;
    learner.answer(*step.ticket, label);
  } else {
    record.regret += learner.compute_loss(step.solution, label);
  }
}

/// Completes the last records in `run` with the competitor's loss and the call count of the benchmark p*, which solves
/// program (3) for the true `competitor_losses`.
void finalize_epoch(const ContextDistribution& distribution, const OgdModel& model, const EpochRule& rule,
                    VectorView competitor_losses, AbstentionRun& run) {
  std::vector<ContextForecast> context_losses;
  double total_loss = 0;
  for (std::size_t i = 0; i < competitor_losses.size(); ++i) {
    const double loss = competitor_losses[i];
    context_losses.push_back(
        {distribution.context_probabilities[i], {loss / model.get_loss_scale(), loss / model.get_loss_scale()}});
    total_loss += loss;
    const std::optional<LossBounds> bounds = rule.get_competitor_bounds(ContextItemGenerator::get_context_name(i));
    if (bounds && (loss < bounds->lower_bound || loss > bounds->upper_bound))
      run.epoch_rule_records.back().is_within_bounds = false;
  }
  const Vector query_rates = solve_rate_program(context_losses, {model.get_diameter(), model.get_smoothness()}, false)
                                 .value_or(Vector(competitor_losses.size(), 1));
  for (EpochRecord* record : {&run.epoch_rule_records.back(), &run.ledger_rule_records.back()}) {
    record->competitor_loss = total_loss;
    record->regret -= total_loss;
    record->benchmark_call_count =
        record->item_count * compute_dot_product(query_rates, distribution.context_probabilities);
  }
}

}  // namespace

AbstentionRun run_abstention(const ContextDistribution& distribution, std::size_t epoch_count, std::uint64_t seed,
                             const std::function<void(double)>& report_increment) {
  constexpr std::uint64_t batch_size = EpochRule::default_first_epoch_length;
  ContextItemGenerator generator(distribution, seed);
  auto [model, rule, epoch_learner] = make_epoch_learner(distribution, seed);
  Learner ledger_learner = make_ledger_learner(seed);
  AbstentionRun run;
  Item item;
  Label label = Vector(1);
  const double batch_count = std::ldexp(1, static_cast<int>(epoch_count)) - 1;
  for (std::size_t epoch_index = 0; epoch_index < epoch_count; ++epoch_index) {
    run.epoch_rule_records.emplace_back();
    run.ledger_rule_records.emplace_back();
    Vector competitor_losses(distribution.context_probabilities.size());
    for (std::uint64_t i = 1; i <= batch_size << epoch_index; ++i) {
      generator.draw_example(item, std::get<Vector>(label).front(), competitor_losses);
      serve_item(epoch_learner, item, label, run.epoch_rule_records.back());
      serve_item(ledger_learner, item, label, run.ledger_rule_records.back());
      if (i % batch_size == 0) report_increment(1 / batch_count);
    }
    finalize_epoch(distribution, model, rule, competitor_losses, run);
  }
  return run;
}

}  // namespace askwhen
