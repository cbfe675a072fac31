// Small problems that satisfy the conditions of the paper's Example 1 and Propositions 1 to 3. The only unknown is θ,
// the intercept of the first label column. The hypothesis class is a finite set of values of θ with the true value.
#include <array>
#include <cmath>

#include "askwhen/learner.h"
#include "study/claims.h"
#include "study/estimate.h"
#include "study/experiments.h"
#include "study/run.h"
#include "study/trials.h"

namespace askwhen {
namespace {

/// The item counts at which the risk and label count are measured, evenly spaced on a logarithmic axis.
constexpr std::array<double, 6> rate_checkpoints{128, 256, 512, 1024, 2048, 4096};
/// Multiples of Theorem 1's slack.
constexpr std::array rate_slack_factors{1.0, 0.1, 0.01};
/// The number of quadrature points for the excess risk.
constexpr std::size_t rate_test_item_count = 1000;
/// With continuous noise, the hypothesis class is the multiples of 1 / `theta_step_count` in [-1, 1].
constexpr int theta_step_count = 50;
/// Λ in Example 1.
constexpr int max_integer_noise = 2;
/// κ in the low-noise condition of Proposition 3.
constexpr double low_noise_exponent = 2;
constexpr std::uint64_t rate_stream_id = 0x7261746573;

/// A problem and distribution whose expected label is `intercepts` + x·`slopes`, plus θ in the first column.
struct RateScenario {
  const char* name;
  ProblemPointer problem;
  Vector intercepts;
  Vector slopes;
  double risk_exponent;
  double label_exponent = 0.75;
  /// κ in P(|x + θ| ≤ b) = b^κ. The feature x is uniform for κ = 1.
  double kappa = 1;
  bool has_integer_noise = false;

  Matrix make_predictor(double theta) const {
    Matrix weights;
    weights.append_row(intercepts);
    weights.append_row(slopes);
    weights(0, 0) += theta;
    return weights;
  }

  double draw_noise(Random& random) const {
    return has_integer_noise ? static_cast<double>(random.draw_index(2 * max_integer_noise + 1)) - max_integer_noise
                             : random.draw_uniform(-1, 1);
  }

  /// Appends an item and its expected label to `data`. The feature x is at the quantile (`signed_quantile` + 1) / 2.
  void append_example(Dataset& data, double theta, double signed_quantile) const {
    const double x = std::copysign(std::pow(std::abs(signed_quantile), 1 / kappa), signed_quantile) - theta;
    Vector label = intercepts;
    label.front() += theta;
    for (std::size_t i = 0; i < label.size(); ++i) label[i] += x * slopes[i];
    data.items.emplace_back().numbers = {x};
    data.labels.emplace_back(std::move(label));
  }
};

std::vector<RateScenario> make_rate_scenarios() {
  return {
      {"Example 1, any noise", problems::regression(), {0}, {0}, -0.5},
      {"Example 1, whole noise", problems::regression(), {0}, {0}, -0.5, 0.5, 1, true},
      {"Prop. 1, polytope", problems::choose(), {0, 0, 0}, {1, -1, 0}, -0.25},
      // Proposition 2 requires costs bounded away from zero, so the second cost is at least 1 for any noise.
      {"Prop. 2, ball", problems::ball(2), {0, 2}, {1, 0}, -0.5},
      // The distance to degeneracy is |x + θ|/√2.
      {"Prop. 3, κ = 2", problems::choose(), {0, 0}, {1, 0}, -(low_noise_exponent + 1) / 4, 0.75, low_noise_exponent},
  };
}

/// With integer noise, θ is within Λ of any label, so the class is one random label plus the integers in [-Λ, Λ].
std::vector<Matrix> make_hypothesis_class(const RateScenario& scenario, double theta, Random& random) {
  const int max_step = scenario.has_integer_noise ? max_integer_noise : theta_step_count;
  const double offset = scenario.has_integer_noise ? scenario.draw_noise(random) : 0;
  std::vector<Matrix> predictors;
  for (int step = -max_step; step <= max_step; ++step) {
    const double candidate_theta =
        scenario.has_integer_noise ? theta + (offset + step) : static_cast<double>(step) / theta_step_count;
    predictors.push_back(scenario.make_predictor(candidate_theta));
  }
  return predictors;
}

/// The test items are at evenly spaced quantiles and their labels have no noise, so the test loss is the excess risk.
Trial make_rate_trial(const RateScenario& scenario, double theta, Random& random) {
  Trial trial;
  while (static_cast<double>(trial.training_set.size()) < rate_checkpoints.back()) {
    scenario.append_example(trial.training_set, theta, random.draw_uniform(-1, 1));
    for (double& value : std::get<Vector>(trial.training_set.labels.back())) value += scenario.draw_noise(random);
  }
  for (std::size_t i = 0; i < rate_test_item_count; ++i) {
    scenario.append_example(trial.test_set, theta, static_cast<double>(2 * i + 1) / rate_test_item_count - 1);
  }
  return trial;
}

/// One scenario at one slack. `risks` and `label_counts` have a row for each checkpoint and a column for each trial.
struct RateExperiment {
  const RateScenario* scenario;
  double slack;
  Matrix risks;
  Matrix label_counts;

  void measure_trial(std::size_t trial_index, std::uint64_t seed) {
    Random random(seed, rate_stream_id);
    const double theta =
        (static_cast<double>(random.draw_index(theta_step_count + 1)) - theta_step_count / 2.0) / theta_step_count;
    Settings settings;
    settings.model.name = "finite";
    settings.model.loss = scenario->problem->get_form() == Problem::Form::regression ? "squared" : "spo+";
    settings.model.candidates = make_hypothesis_class(*scenario, theta, random);
    settings.rule.name = "iwal";
    settings.rule.slack = slack;
    settings.rule.floor = 0;
    settings.seed = seed;
    const Trial trial = make_rate_trial(*scenario, theta, random);
    Learner learner(Schema::numeric(1, scenario->slopes.size()), scenario->problem, settings);
    for (std::size_t i = 0, checkpoint_index = 0; i < trial.training_set.size(); ++i) {
      const std::optional<Ticket> ticket = learner.observe(trial.training_set.items[i]).ticket;
      if (ticket) learner.answer(*ticket, trial.training_set.labels[i]);
      if (static_cast<double>(i + 1) < rate_checkpoints.at(checkpoint_index)) continue;
      risks(checkpoint_index, trial_index) = compute_mean_loss(learner, trial.test_set);
      label_counts(checkpoint_index++, trial_index) = static_cast<double>(learner.get_status().label_count);
    }
  }
};

/// Fits a power law to the row means of `samples`, which has one row per checkpoint.
PowerLawFit fit_checkpoint_means(const Matrix& samples, double exponent, double confidence) {
  std::vector<Estimate> means(samples.get_row_count());
  for (std::size_t i = 0; i < means.size(); ++i) means[i] = estimate_sample_mean(samples.get_row(i), confidence);
  return fit_power_law(rate_checkpoints, std::move(means), exponent);
}

}  // namespace

std::vector<ConvergenceRates> measure_convergence_rates(const ReproduceOptions& options) {
  const std::vector<RateScenario> scenarios = make_rate_scenarios();
  const Matrix zeros(rate_checkpoints.size(), options.trial_count);
  std::vector<RateExperiment> experiments;
  for (const double slack : rate_slack_factors) {
    for (const RateScenario& scenario : scenarios) experiments.push_back({&scenario, slack, zeros, zeros});
  }
  for_each_trial(options, [&](std::size_t trial_index, std::uint64_t seed) {
    for (RateExperiment& experiment : experiments) experiment.measure_trial(trial_index, seed);
  });

  std::vector<ConvergenceRates> rates;
  rates.reserve(experiments.size());
  for (const auto& [scenario, slack, risks, label_counts] : experiments) {
    rates.push_back(
        {.name = scenario->name,
         .slack = slack,
         .item_counts = {rate_checkpoints.begin(), rate_checkpoints.end()},
         .risk_fit = fit_checkpoint_means(risks, scenario->risk_exponent, options.confidence),
         .label_count_fit = fit_checkpoint_means(label_counts, scenario->label_exponent, options.confidence)});
  }
  return rates;
}

}  // namespace askwhen
