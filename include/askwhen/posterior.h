#pragma once

#include <memory>
#include <span>
#include <vector>

#include "askwhen/item.h"

namespace askwhen {

struct Prediction;

/// A model's posterior at one item x.
struct PointPosterior {
  /// The posterior variance k(x, x), in units of the label noise variance.
  double variance = 0;
  /// Model-specific coefficients from which `CrossCovarianceCache::compute_covariances` computes k(x, ·).
  std::vector<float> covariance_coefficients;
};

/// Computes posterior covariances between any item and a fixed set of reference items. The cache updates itself when
/// the model that created it learns, so that model must outlive the cache.
class CrossCovarianceCache {
 public:
  virtual ~CrossCovarianceCache() = default;

  /// Sets `covariances[i]` to k(x, reference item i), where `prediction` and `point_posterior` were computed at x.
  /// The result depends only on the model's current state, so a cache is rebuilt and never serialized.
  virtual void compute_covariances(const Prediction& prediction, const PointPosterior& point_posterior,
                                   std::vector<float>& covariances) = 0;
};

/// The posterior covariance of a model's predictions. The covariance of the expected labels at x and x′ is modeled as
/// k(x, x′)·Σ, where k is a scalar covariance function and Σ is the diagonal covariance matrix of the label noise.
class Posterior {
 public:
  virtual ~Posterior() = default;

  /// Writes the posterior at the item of `prediction` to `point_posterior`, whose storage is reused.
  virtual void compute_point_posterior(const Prediction& prediction, PointPosterior& point_posterior) const = 0;
  /// Applies `compute_point_posterior` to each of `predictions`. A model overrides this if batching is faster.
  virtual void compute_point_posteriors(std::span<const Prediction> predictions,
                                        std::span<PointPosterior> point_posteriors) const;
  /// Sets `noise_stddev` to the square roots of Σ's diagonal near `prediction`. For classification, these are the
  /// standard deviations of the log probabilities.
  virtual void compute_noise_stddev(const Prediction& prediction, Vector& noise_stddev) const = 0;
  /// Creates a cache that evaluates k between any item and each of `reference_items`.
  virtual std::unique_ptr<CrossCovarianceCache> make_cross_covariance_cache(
      std::vector<Item> reference_items) const = 0;
};

}  // namespace askwhen
