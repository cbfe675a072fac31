#include <cmath>

#include "askwhen/error.h"
#include "askwhen/iwal.h"
#include "base/format.h"
#include "features/linear_encoder.h"
#include "math/linear_algebra.h"
#include "model/ridge.h"
#include "rule/iwal_score.h"
#include "rule/rule_options.h"

namespace askwhen {
namespace {

/// Estimates Ξ = (λS + Σ xxᵀ)/t from all t observed items. ‖x‖² in the Ξ⁻¹ norm is then t times the leverage of x in a
/// ridge regression on those items. The penalty λS makes Ξ invertible from the first item, and decays as 1/t.
class EstimatedDirectionRule : public IwalScoreRule {
 public:
  EstimatedDirectionRule(const Schema& schema, const RuleSettings& settings)
      : IwalScoreRule(settings), encoder_(schema) {}

  void archive(Archive& archive) override { archive("encoder", encoder_)("ridge_regression", ridge_regression_); }
  ArchiveLayout get_layout() const override { return {StorageTier::cache, 1}; }

 private:
  double compute_score(const Item& item) override {
    encoder_.update_feature_statistics(item);
    encoder_.add_indicators(item);
    encoder_.encode_item(item, dense_features_, token_hashes_);
    ridge_regression_.add_example(dense_features_, Vector{0}, 1);
    if (ridge_regression_.is_refit_due()) {
      Vector feature_stddevs(encoder_.size());
      for (std::size_t j = 0; j < feature_stddevs.size(); ++j) feature_stddevs[j] = encoder_.compute_stddev(j);
      ridge_regression_.refit_weights(feature_stddevs);
    }
    ridge_regression_.center_input(dense_features_);
    return std::pow(ridge_regression_.get_total_weight() * ridge_regression_.compute_leverage(dense_features_), 0.25);
  }

  /// λ, which gives the penalty the weight of one item.
  static constexpr double ridge_penalty = 1;

  LinearEncoder encoder_;
  RidgeRegression ridge_regression_{ridge_penalty};
  Vector dense_features_;
  std::vector<std::uint32_t> token_hashes_;
};

/// Uses a second-moment matrix Ξ that the caller supplies.
class FixedDirectionRule : public IwalScoreRule {
 public:
  FixedDirectionRule(const RuleSettings& settings, VectorView feature_means, Matrix inverse_moments)
      : IwalScoreRule(settings),
        feature_means_(feature_means.begin(), feature_means.end()),
        inverse_moments_(std::move(inverse_moments)) {}

 private:
  double compute_score(const Item& item) override {
    Vector features{1};
    for (const double feature : item.numbers)
      features.push_back(std::isnan(feature) ? feature_means_[features.size()] : feature);
    Vector transformed_features;
    multiply_row_by_matrix(features, inverse_moments_, transformed_features);
    return std::pow(compute_dot_product(features, transformed_features), 0.25);
  }

  Vector feature_means_;
  Matrix inverse_moments_;
};

}  // namespace

std::unique_ptr<Rule> rules::iwal_direction(const Schema& schema, const RuleSettings& settings) {
  return std::make_unique<EstimatedDirectionRule>(schema, settings);
}

std::unique_ptr<Rule> rules::iwal_direction(const Schema& schema, const RuleSettings& settings,
                                            const Matrix& second_moments) {
  const std::size_t dimension = 1 + schema.count_numeric_columns();
  const bool has_expected_shape =
      second_moments.get_row_count() == dimension && second_moments.get_column_count() == dimension;
  const auto inverse_cholesky = has_expected_shape ? InverseCholesky::factorize_matrix(second_moments) : std::nullopt;
  if (!inverse_cholesky) {
    throw InputError(std::format(
        "second_moments must be a positive definite {0} by {0} matrix: the intercept, then each number column",
        dimension));
  }
  return std::make_unique<FixedDirectionRule>(settings, second_moments.get_row(0), inverse_cholesky->compute_inverse());
}

RuleDescriptor describe_iwal_direction_rule() {
  return {.name = "iwal-direction",
          .help = "by feature leverage",
          .options = {define_slack_option(), define_floor_option()},
          .create = [](const MethodContext& context,
                       Model&) { return rules::iwal_direction(context.schema, context.settings.rule); },
          .sets_query_rate = has_slack};
}

}  // namespace askwhen
