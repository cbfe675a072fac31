#include <bit>
#include <cmath>
#include <map>

#include "askwhen/iwal.h"
#include "features/feature_hashing.h"
#include "math/moments.h"
#include "math/random.h"
#include "rule/iwal_score.h"
#include "rule/rule_options.h"

namespace askwhen {
namespace {

/// Keeps the score finite if the density is zero or NaN.
constexpr double min_density = 1e-100;
// Larger capacities keep exact counts for more distinct keys, but increase the size of the state.
constexpr std::size_t marginal_counter_capacity = 4096;
constexpr std::size_t joint_counter_capacity = 65'536;

/// Returns √(1/μ) for μ = `density`.
double compute_density_score(double density) { return 1 / std::sqrt(density > min_density ? density : min_density); }

/// Counts keys in bounded memory. The counts are exact until there are `capacity` distinct keys. Every count is then
/// halved, which evicts the keys that occurred once.
class FrequencyCounter {
 public:
  explicit FrequencyCounter(std::size_t capacity = marginal_counter_capacity) : capacity_(capacity) {}

  /// Increments the count of `key`, and returns the new count.
  double increment_count(std::uint64_t key) {
    while (counts_.size() >= capacity_) {
      for (auto& entry : counts_) entry.second /= 2;
      std::erase_if(counts_, [](const auto& entry) { return entry.second < 1; });
      total_count_ /= 2;
    }
    total_count_ += 1;
    return counts_[key] += 1;
  }
  double get_total_count() const { return total_count_; }
  std::size_t size() const { return counts_.size(); }
  void clear() { *this = FrequencyCounter(capacity_); }

  void archive(Archive& archive) {
    std::vector<std::uint64_t> keys;
    Vector counts;
    for (const auto& [key, count] : counts_) {
      keys.push_back(key);
      counts.push_back(count);
    }
    archive("keys", keys)("counts", counts)("total_count", total_count_);
    counts_.clear();
    for (std::size_t i = 0; i < keys.size(); ++i) counts_[keys[i]] = counts.at(i);
  }

 private:
  std::size_t capacity_;
  std::map<std::uint64_t, double> counts_;
  double total_count_ = 0;
};

/// The marginal distribution of one feature.
struct MarginalHistogram {
  /// A numeric feature with more distinct values is treated as continuous, and is binned.
  static constexpr std::size_t max_distinct_value_count = 32;
  /// More bins resolve the density better, but make each count noisier.
  static constexpr double bins_per_stddev = 2;
  /// Prevents division by zero when the variance is zero.
  static constexpr double variance_epsilon = 1e-300;
  static constexpr std::uint64_t missing_value_key = ~std::uint64_t{0};

  FrequencyCounter counter;
  Moments moments;
  bool is_binned = false;

  /// Adds `feature` to `moments`, and returns the key of its value or of its bin.
  std::uint64_t assign_key(double feature) {
    if (std::isnan(feature)) return missing_value_key;
    moments.add_sample(feature);
    if (is_binned) {
      feature =
          std::round(bins_per_stddev * (feature - moments.mean) / std::sqrt(moments.get_variance() + variance_epsilon));
    }
    return std::bit_cast<std::uint64_t>(feature + 0.0);  // Adding 0.0 converts −0 to +0.
  }
  void archive(Archive& archive) { archive("counter", counter)("moments", moments)("is_binned", is_binned); }
};

/// Estimates μ(x) as the fraction of the observed items with the same features as x. At the first occurrence of x, that
/// fraction overestimates μ, so the product of the marginal frequencies is used if smaller. Text columns are ignored.
class EstimatedDensityRule : public IwalScoreRule {
 public:
  EstimatedDensityRule(const Schema& schema, const RuleSettings& settings)
      : IwalScoreRule(settings), marginals_(schema.features.size()) {
    for (const Column& column : schema.features) {
      if (!column.is_numeric()) is_category_.push_back(column.type == ColumnType::category);
    }
  }

  void archive(Archive& archive) override { archive("marginals", marginals_)("joint_counter", joint_counter_); }
  ArchiveLayout get_layout() const override { return {StorageTier::cache, 1}; }

 private:
  double compute_score(const Item& item) override {
    std::uint64_t joint_key = 0;
    double marginal_product = 1;
    const auto count_feature = [&](FrequencyCounter& counter, std::uint64_t key) {
      const double key_count = counter.increment_count(key);
      marginal_product *= key_count / counter.get_total_count();
      joint_key = mix_bits(joint_key + 1) ^ mix_bits(key);
    };
    for (std::size_t j = 0; j < item.numbers.size(); ++j) {
      MarginalHistogram& marginal = marginals_[j];
      if (!marginal.is_binned && marginal.counter.size() > MarginalHistogram::max_distinct_value_count) {
        marginal.is_binned = true;
        marginal.counter.clear();
        joint_counter_.clear();
      }
      count_feature(marginal.counter, marginal.assign_key(item.numbers[j]));
    }
    for (std::size_t j = 0; j < item.string_features.size(); ++j) {
      if (is_category_[j])
        count_feature(marginals_[item.numbers.size() + j].counter, hash_category(item.string_features[j], j));
    }
    const double joint_count = joint_counter_.increment_count(joint_key);
    const double joint_frequency = joint_count / joint_counter_.get_total_count();
    return compute_density_score(joint_count > 1 ? joint_frequency : std::min(joint_frequency, marginal_product));
  }

  std::vector<bool> is_category_;
  std::vector<MarginalHistogram> marginals_;  ///< The numeric features precede the string features.
  FrequencyCounter joint_counter_{joint_counter_capacity};
};

/// Uses a density function μ that the caller supplies.
class FixedDensityRule : public IwalScoreRule {
 public:
  FixedDensityRule(const RuleSettings& settings, std::function<double(const Item&)> density)
      : IwalScoreRule(settings), density_function_(std::move(density)) {}

 private:
  double compute_score(const Item& item) override { return compute_density_score(density_function_(item)); }

  std::function<double(const Item&)> density_function_;
};

}  // namespace

std::unique_ptr<Rule> rules::iwal_density(const Schema& schema, const RuleSettings& settings) {
  return std::make_unique<EstimatedDensityRule>(schema, settings);
}

std::unique_ptr<Rule> rules::iwal_density(const RuleSettings& settings, std::function<double(const Item&)> density) {
  return std::make_unique<FixedDensityRule>(settings, std::move(density));
}

RuleDescriptor describe_iwal_density_rule() {
  return {.name = "iwal-density",
          .help = "by feature rarity",
          .options = {define_slack_option(), define_floor_option()},
          .create = [](const MethodContext& context,
                       Model&) { return rules::iwal_density(context.schema, context.settings.rule); },
          .sets_query_rate = has_slack};
}

}  // namespace askwhen
