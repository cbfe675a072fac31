#include "model/auto/model.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "math/probabilities.h"
#include "model/auto/drift.h"
#include "model/auto/prediction_cache.h"

namespace askwhen {
namespace {

/// A larger reservoir estimates the feature scales more precisely, but slows each fit of the encoder.
constexpr std::size_t encoder_reservoir_capacity = 1024;
constexpr std::uint64_t encoder_reservoir_stream_id = 0x5a3;

/// Bounds the memory for stored examples and the duration of a refit.
constexpr std::size_t max_stored_example_count = 65'536;
/// At capacity, every n-th example is evicted, except among the newest examples. A smaller stride makes evictions less
/// frequent, but discards more labels each time.
constexpr std::size_t eviction_stride = 7;

// The refit schedule trades fitting time against accuracy. Each fraction is of the stored examples.
/// The fraction of new labels that triggers a full hyperparameter tuning.
constexpr double full_tuning_label_fraction = 0.25;
/// Below this example count, fits are fast, so they are more frequent and are never deferred.
constexpr std::size_t small_fit_example_limit = 512;
/// The fraction of new labels that triggers a refit below `small_fit_example_limit`.
constexpr double small_fit_label_fraction = 0.09;

// A class triggers a refit when its label count reaches factor · (count at the last fit) + offset, provided that the
// new labels are at least 1/divisor of the examples. Lower values learn a new class sooner, but refit more often.
constexpr double class_growth_factor = 3;
constexpr double class_growth_offset = 8;
constexpr std::uint64_t class_refit_divisor = 64;

// A projected process is flushed when its buffered labels reach a fraction of the examples. A smaller fraction applies
// labels sooner, but solves the linear system more often.
constexpr double early_flush_label_fraction = 1.0 / 16;
constexpr double late_flush_label_fraction = 1.0 / 32;
constexpr std::size_t late_flush_example_count = 8192;

/// Below this example count, residuals mostly reflect the lack of training data, and would dominate the bias estimate.
constexpr std::size_t min_bias_example_count = 16;
/// A run of one class with this length indicates sorted input, whose residuals do not predict those of later items.
constexpr std::uint64_t sorted_input_run_length = 24;

/// A decay factor closer to 1 reduces the variance of the forest weight, but adapts more slowly.
constexpr double forest_weight_decay_factor = 1 - 1.0 / 2048;
/// Below this effective sample size, the online estimate is too noisy to replace the fitted forest weight.
constexpr double min_forest_weight_sample_count = 200;
/// A weight of 0 would stop the evaluation of the forest, and therefore the updates of the weight.
constexpr double min_online_forest_weight = 0.01;

// The noise variance is scaled by a weighted mean of 1 and the local normalized squared residual. The first weight
// keeps the noise positive where the local residuals are zero.

/// Returns the number of queried labels between drift tests. A shorter period detects drift sooner, but a test is more
/// expensive with more examples.
constexpr std::uint64_t get_drift_test_period(std::size_t example_count) {
  return example_count < 128 ? 8 : example_count < 1024 ? 16 : 32;
}

}  // namespace

AutoModel::AutoModel(const Schema& schema, const ProblemPointer& problem, std::uint64_t seed)
    : OutlierFilteredModel(problem->get_form()),
      is_classification_(problem->get_form() == Problem::Form::classification),
      reservoir_(encoder_reservoir_capacity, Random(seed, encoder_reservoir_stream_id)),
      encoder_(schema),
      fitter_(problem, seed) {
  examples_.targets = {0, is_classification_ ? 0 : schema.labels.size()};
  refit_model(false);
}

void AutoModel::refit_model(bool is_full_tuning) {
  std::vector<const Item*> items;
  for (const Item& item : reservoir_.get_items()) items.push_back(&item);
  // The encoder also receives the newest labeled items, whose categories or ranges may be absent from the reservoir.
  const std::size_t labeled_item_count = reservoir_.get_observed_count() > encoder_reservoir_capacity
                                             ? std::min(examples_.size(), encoder_reservoir_capacity / 2)
                                             : 0;
  for (const Item& item : std::span(examples_.items).last(labeled_item_count)) items.push_back(&item);
  encoder_.fit_items(items);
  fitter_.fit_model(encoder_, examples_, is_full_tuning, fitted_model_);
  label_count_at_fit_ = label_count_at_flush_ = label_count_;
  class_counts_at_fit_ = class_counts_;
  has_evicted_examples_ = is_fit_pending_ = false;
  item_count_at_fit_ = reservoir_.get_observed_count();
  if (is_full_tuning) label_count_at_tuning_ = label_count_;
}

void AutoModel::update_feature_statistics(const Item& item) {
  reservoir_.observe_item(item);
  if (item_count_at_fit_ < encoder_reservoir_capacity && reservoir_.get_observed_count() >= 2 * item_count_at_fit_)
    refit_model(false);
}

void AutoModel::initialize_from_history(std::span<const Item> sample, std::uint64_t unlabeled_count) {
  reservoir_.initialize(sample, unlabeled_count);
  refit_model(false);
}

void AutoModel::predict_without_bias(const Item& item, Prediction& prediction) const {
  auto* cache = std::any_cast<PredictionCache>(&prediction.model_cache);
  if (cache == nullptr) cache = &prediction.model_cache.emplace<PredictionCache>();
  encoder_.encode_item(item, cache->point);
  fitted_model_.process.compute_kernel_row(cache->point, cache->kernel_row);
  fitted_model_.process.compute_mean(cache->kernel_row, prediction.mean);
  prediction.mean.resize(examples_.targets.get_column_count());
  fitted_model_.link.invert_target(prediction.mean);
  if (fitted_model_.forest_weight > 0) {
    for (double& mean : prediction.mean) mean *= 1 - fitted_model_.forest_weight;
    fitted_model_.forest.add_prediction(cache->point.ranks, fitted_model_.forest_weight, prediction.mean);
  }
}

void AutoModel::predict(const Item& item, Prediction& prediction) const {
  predict_without_bias(item, prediction);
  bias_tracker_.add_bias(reservoir_.get_observed_count(), prediction.mean);
  convert_scores_to_probabilities(prediction);
}

void AutoModel::predict_outside_stream(const Item& item, Prediction& prediction) const {
  predict_without_bias(item, prediction);
  convert_scores_to_probabilities(prediction);
}

void AutoModel::convert_scores_to_probabilities(Prediction& prediction) const {
  if (!is_classification_) return;
  for (double& score : prediction.mean) score *= fitted_model_.inverse_temperature;
  apply_softmax(prediction.mean);
}

void AutoModel::update_bias_tracker(const Example& example) {
  if (examples_.size() < min_bias_example_count) return;
  Prediction prediction;
  predict_without_bias(example.item, prediction);
  Vector residual(example.target.begin(), example.target.end());
  add_scaled(std::span(residual).first(prediction.mean.size()), -1, prediction.mean);
  bias_tracker_.add_residual(reservoir_.get_observed_count(), residual);
  if (!is_classification_) return;
  const bool is_same_class = std::ranges::equal(example.target, examples_.targets.get_row(examples_.size() - 1));
  class_run_length_ = is_same_class ? class_run_length_ + 1 : 0;
  if (class_run_length_ >= sorted_input_run_length) bias_tracker_.clear();
}

void AutoModel::append_example(const Example& example) {
  if (examples_.size() == max_stored_example_count) {
    // Strided eviction retains examples of every class and region, which evicting the oldest examples would not.
    std::vector<bool> removal_mask(max_stored_example_count);
    constexpr std::size_t end_index = max_stored_example_count * eviction_stride / (eviction_stride + 1);
    for (std::size_t i = 0; i < end_index; i += eviction_stride) removal_mask[i] = true;
    remove_examples(removal_mask);
    has_evicted_examples_ = true;
  }
  if (is_classification_) {
    class_counts_.resize(example.target.size());
    add_scaled(class_counts_, 1, example.target);
  }
  examples_.is_queried.push_back(example.is_queried ? 1 : 0);
  examples_.items.push_back({example.item.numbers, example.item.string_features, {}, {}});
  examples_.targets.resize(examples_.targets.get_row_count(), example.target.size());
  examples_.targets.append_row(example.target);
  ++label_count_;
}

void AutoModel::remove_examples(const std::vector<bool>& removal_mask) {
  TrainingExamples retained_examples;
  for (std::size_t i = 0; i < examples_.size(); ++i) {
    if (removal_mask[i]) continue;
    retained_examples.items.push_back(std::move(examples_.items[i]));
    retained_examples.targets.append_row(examples_.targets.get_row(i));
    retained_examples.is_queried.push_back(examples_.is_queried[i]);
  }
  examples_ = std::move(retained_examples);
}

bool AutoModel::remove_drifted_examples() {
  const std::uint64_t test_period = get_drift_test_period(examples_.size());
  if (++queried_label_count_ % test_period != 0) return false;
  // The stride sequence 1, 2, 1, 4, 1, 2, 1, 8, ... tests frequently for abrupt drift, and rarely for gradual drift.
  const std::size_t max_stride = std::bit_ceil((examples_.size() + max_drift_sample_size - 1) / max_drift_sample_size);
  const std::size_t stride =
      std::min(max_stride, std::size_t{1} << std::countr_zero(queried_label_count_ / test_period));
  const std::vector<bool> removal_mask =
      find_drifted_examples(examples_, encoder_, fitted_model_, is_classification_, stride);
  if (removal_mask.empty()) return false;
  remove_examples(removal_mask);
  return true;
}

bool AutoModel::has_new_label_fraction(std::uint64_t previous_label_count, double min_fraction) const {
  return static_cast<double>(label_count_ - previous_label_count) >=
         min_fraction * static_cast<double>(examples_.size());
}

// The basis and the forest contain only the examples of a class that existed at the last fit.
bool AutoModel::has_underrepresented_class() const {
  if (examples_.size() < small_fit_example_limit) return false;
  if (class_refit_divisor * (label_count_ - label_count_at_fit_) < examples_.size()) return false;
  for (std::size_t k = 0; k < class_counts_.size(); ++k) {
    const double count_at_fit = k < class_counts_at_fit_.size() ? class_counts_at_fit_[k] : 0;
    if (class_counts_[k] >= class_growth_offset + class_growth_factor * count_at_fit) return true;
  }
  return false;
}

void AutoModel::flush_buffered_labels() {
  if (label_count_at_flush_ != label_count_) fitted_model_.process.flush_labels();
  label_count_at_flush_ = label_count_;
}

// A fit estimates the forest weight from the basis only, but a projected process continues to learn from every label.
void AutoModel::update_forest_weight(const Point& point, VectorView label) {
  std::vector<float> kernel_row;
  Vector process_mean;
  fitted_model_.process.compute_kernel_row(point, kernel_row);
  fitted_model_.process.compute_mean(kernel_row, process_mean);
  process_mean.resize(label.size());
  fitted_model_.link.invert_target(process_mean);
  Vector correction(label.size());
  fitted_model_.forest.add_prediction(point.ranks, 1, correction);
  add_scaled(correction, -1, process_mean);
  Vector& sums = forest_weight_sums_;
  for (double& sum : sums) sum *= forest_weight_decay_factor;
  add_scaled(sums, 1,
             Vector{compute_dot_product(correction, label) - compute_dot_product(correction, process_mean),
                    compute_dot_product(correction, correction), 1});
  if (sums[sample_count_index] < min_forest_weight_sample_count || sums[squared_correction_index] <= 0) return;
  fitted_model_.forest_weight =
      std::clamp(sums[cross_product_index] / sums[squared_correction_index], min_online_forest_weight, 1.0);
}

void AutoModel::update_process(const Example& example) {
  GaussianProcess& process = fitted_model_.process;
  Point point;
  Vector target;
  encoder_.encode_item(example.item, point);
  fitted_model_.link.transform_label(example.target, target);
  if (process.is_projected() && fitted_model_.forest_weight > 0) update_forest_weight(point, example.target);
  if (!process.add_label(point, target, process.get_label_noise())) refit_model(false);
  const double flush_fraction =
      examples_.size() < late_flush_example_count ? early_flush_label_fraction : late_flush_label_fraction;
  if (process.is_projected() && has_new_label_fraction(label_count_at_flush_, flush_fraction)) flush_buffered_labels();
}

// The next example starts a full tuning, which replaces `fitted_model_`.
void AutoModel::discard_examples() {
  examples_ = {.items = {}, .targets = {0, examples_.targets.get_column_count()}, .is_queried = {}};
  fitter_.clear_warm_start();
  bias_tracker_ = {};
  label_count_ = queried_label_count_ = label_count_at_flush_ = label_count_at_fit_ = label_count_at_tuning_ = 0;
}

void AutoModel::learn_inlier(const Example& example) {
  if (is_fit_pending_ && (example.is_queried || examples_.size() == max_stored_example_count)) refit_model(true);
  if (example.is_queried) update_bias_tracker(example);
  append_example(example);
  if (is_fit_pending_) return;
  const bool is_in_warp_domain = fitted_model_.link.warp.is_in_domain(example.target);
  if (is_in_warp_domain && example.is_queried && remove_drifted_examples()) {
    bias_tracker_.clear();
    refit_model(true);
    return;
  }

  const bool is_small_fit = examples_.size() < small_fit_example_limit;
  const bool exceeds_basis_size =
      !fitted_model_.process.is_projected() && examples_.size() > ModelFitter::max_basis_size;
  const bool is_tuning_due =
      !has_evicted_examples_ && has_new_label_fraction(label_count_at_tuning_, full_tuning_label_fraction);
  if (is_tuning_due || exceeds_basis_size || !is_in_warp_domain || has_underrepresented_class() ||
      (is_small_fit && has_new_label_fraction(label_count_at_fit_, small_fit_label_fraction))) {
    // Small fits are not deferred, because each one warm-starts the tuning of the next.
    is_fit_pending_ = is_fit_deferred_ && !example.is_queried && !has_evicted_examples_ && !is_small_fit;
    if (!is_fit_pending_) refit_model(is_tuning_due);
    return;
  }
  update_process(example);
}

void AutoModel::set_fit_deferred(bool is_deferred) {
  is_fit_deferred_ = is_deferred;
  if (is_fit_pending_) refit_model(true);
}

void AutoModel::finalize_fit() {
  if (fitted_model_.process.is_projected()) {
    flush_buffered_labels();
  } else if (label_count_at_tuning_ != label_count_) {
    refit_model(true);
  }
}

// Predictions read the column count of `examples_.targets`.
void AutoModel::discard_training_data() {
  OutlierFilteredModel::discard_training_data();
  reservoir_.discard_items();
  examples_ = {.items = {}, .targets = {0, examples_.targets.get_column_count()}, .is_queried = {}};
}

void AutoModel::archive(Archive& archive) {
  archive_outlier_filter(archive);
  archive("reservoir", reservoir_)("encoder", encoder_)("fitter", fitter_)("fitted_model", fitted_model_);
  archive_features(archive, "example_items", examples_.items);
  archive("example_targets", examples_.targets)("example_is_queried", examples_.is_queried);
  archive("bias_tracker", bias_tracker_)("forest_weight_sums", forest_weight_sums_);
  archive("class_counts", class_counts_)("class_counts_at_fit", class_counts_at_fit_);
  archive("has_evicted_examples", has_evicted_examples_)("class_run_length", class_run_length_);
  archive("label_count", label_count_)("queried_label_count", queried_label_count_);
  archive("label_count_at_flush", label_count_at_flush_)("label_count_at_fit", label_count_at_fit_);
  archive("label_count_at_tuning", label_count_at_tuning_)("item_count_at_fit", item_count_at_fit_);
}

ModelDescriptor describe_auto_model() {
  const auto create_model = [](const MethodContext& context) {
    return std::make_unique<AutoModel>(context.schema, context.problem, context.settings.seed);
  };
  return {.name = "auto", .help = "the default", .create = create_model, .default_rule = "value"};
}

}  // namespace askwhen
