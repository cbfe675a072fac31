#include "askwhen/picker.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "askwhen/row_key.h"
#include "math/parallel.h"
#include "rule/loss_sensitivity.h"
#include "rule/point_posteriors.h"
#include "rule/posterior_conditioner.h"
#include "rule/reference_set.h"

namespace askwhen {
namespace {

/// The size of the reference set, which trades the accuracy of the label values against the scoring time per row.
constexpr std::size_t max_reference_count = 128;
/// Conditioning is quadratic in the number of selected rows, so a larger batch is split into sub-batches of this size.
constexpr std::size_t max_sub_batch_size = 512;
/// Only the latest pending queries are conditioned on, which bounds the quadratic cost.
constexpr std::size_t max_pending_item_count = 2 * max_sub_batch_size;
constexpr std::size_t max_conditioned_item_count = 4 * max_sub_batch_size;
/// Below this label count the auto model scores the rows, because only its prior distinguishes rows without labels.
constexpr std::uint64_t min_labels_for_task_model = 16;
/// A sampled loss sensitivity needs several solves per item, so it uses a smaller sample.
constexpr std::size_t max_solver_sample_size = Picker::max_sample_size / 4;
// The top-valued half of a shortlist has max(min_shortlist_half, shortlist_rows_per_pick * batch size) rows. Larger
// values give greedy selection more diverse candidates, at a proportional cost.
constexpr std::size_t min_shortlist_half = 2048;
constexpr std::size_t shortlist_rows_per_pick = 4;
/// Keeps the value of an exact duplicate positive, so duplicates are still ranked among themselves.
constexpr double min_novelty_weight = 1e-9;
/// The rows in one parallel scoring task, which amortizes the construction of a ThreadWorkspace.
constexpr std::size_t rows_per_task = 4096;
/// Separates the reference set's random stream from the other streams of the same seed.
constexpr std::uint64_t reference_stream_id = 0x91c;

/// Returns a copy of the state's model if that model has a posterior and enough labels. Otherwise trains an auto or
/// linear model on the stored labels.
std::unique_ptr<Model> make_scoring_model(const State& state) {
  const Learner& learner = state.get_learner();
  const ProblemPointer problem(ProblemPointer(), &learner.get_problem());
  const bool needs_auto =
      learner.get_status().label_count < min_labels_for_task_model && state.get_task().settings.model.name != "auto";
  if (learner.get_model().get_posterior() != nullptr && !needs_auto) {
    std::unique_ptr<Model> model_copy = make_parts(learner.get_schema(), problem, state.get_task().settings).model;
    Snapshot snapshot;
    // `archive` is non-const because it also loads. Saving does not modify the model.
    Archive::make_writer(snapshot)("model", const_cast<Model&>(learner.get_model()));
    Archive::make_reader(snapshot)("model", *model_copy);
    return model_copy;
  }
  Settings settings;
  settings.model.name = needs_auto ? "auto" : "linear";
  std::unique_ptr<Model> model = make_parts(learner.get_schema(), problem, settings).model;
  std::unordered_map<std::string, std::size_t> class_indices;
  state.for_each_record([&](const Record& record) {
    if (!record.label) return;
    Vector target;
    if (const auto* name = std::get_if<std::string>(&*record.label)) {
      const std::size_t index = class_indices.try_emplace(*name, class_indices.size()).first->second;
      target.resize(class_indices.size());
      target[index] = 1;
    } else {
      target = std::get<Vector>(*record.label);
    }
    model->update_feature_statistics(record.item);
    model->learn({record.item, target});
  });
  return model;
}

}  // namespace

class Picker::Impl {
 public:
  /// A row's posterior, conditioned on the rows selected so far.
  struct BatchCandidate {
    PosteriorConditioner::ItemPosterior view;
    double loss_sensitivity = 0;
    double initial_variance = 0;
    /// The maximum posterior correlation with a selected row.
    double max_correlation = 0;
    bool is_selected = false;
  };

  /// Per-thread scratch buffers.
  struct ThreadWorkspace {
    std::unique_ptr<CrossCovarianceCache> reference_covariances;
    Prediction prediction{};
    PointPosterior point_posterior{};
    Vector solution{};
    Vector noise_stddev{};
  };

  Impl(const State& state, std::span<const Item> sample, std::size_t requested_count)
      : problem(state.get_learner().get_problem()),
        model(make_scoring_model(state)),
        label_count(state.get_learner().get_status().label_count),
        seed(mix_bits(state.get_task().settings.seed) + state.get_learner().get_status().query_count),
        batch_size(requested_count) {
    for (const Item& item : sample) {
      state.get_learner().validate_input(item);
      model->update_feature_statistics(item);
    }
    if (is_sensitivity_sampled(problem)) sample = sample.first(std::min(sample.size(), max_solver_sample_size));
    sample_count = std::max<std::size_t>(sample.size(), 1);
    Random random(seed, reference_stream_id);
    reference_set.select_references(*model, problem, sample, max_reference_count, label_count, random);
    const auto& pending_queries = state.get_learner().get_pending_queries();
    for (auto query_entry = pending_queries.rbegin();
         query_entry != pending_queries.rend() && pending_items.size() < max_pending_item_count; ++query_entry) {
      pending_items.push_back(query_entry->second.item);
    }
  }

  ThreadWorkspace make_workspace() const {
    return {model->get_posterior()->make_cross_covariance_cache(reference_set.references)};
  }

  void initialize_candidate(const Prediction& prediction, const PointPosterior& point_posterior,
                            std::uint64_t row_number, ThreadWorkspace& workspace, BatchCandidate& candidate) const {
    candidate.initial_variance = candidate.view.variance = point_posterior.variance;
    if (!reference_set.references.empty())
      workspace.reference_covariances->compute_covariances(prediction, point_posterior, candidate.view.covariances);
    candidate.loss_sensitivity = reference_set.mean_sensitivity;
    if (is_sensitivity_sampled(problem)) return;
    problem.solve(prediction.mean, workspace.solution);
    model->get_posterior()->compute_noise_stddev(prediction, workspace.noise_stddev);
    Random random(seed, row_number);
    candidate.loss_sensitivity =
        reference_set.shrink_weight(compute_loss_sensitivity(problem, prediction.mean, workspace.solution,
                                                             workspace.noise_stddev, point_posterior.variance, random),
                                    label_count);
  }

  // With noisy labels a second label for the same row has a positive value, but a teacher tends to repeat its answer.
  // The factor 1 − correlation⁴ therefore removes the value of near duplicates.
  double compute_label_value(const BatchCandidate& candidate) const {
    const double value = reference_set.compute_label_value(candidate.view.covariances, candidate.view.variance,
                                                           candidate.loss_sensitivity, sample_count);
    const double squared_correlation = candidate.max_correlation * candidate.max_correlation;
    return value > 0 ? value * std::max(1 - squared_correlation * squared_correlation, min_novelty_weight) : 0;
  }

  // Keeps the `half_size` highest-valued rows. Those rows can all be similar, so `half_size` rows are also drawn by
  // priority sampling, with the values as weights.
  void trim_shortlist(std::vector<PoolRow>& rows) const {
    const std::size_t half_size = std::max<std::size_t>(min_shortlist_half, shortlist_rows_per_pick * batch_size);
    if (rows.size() <= half_size) return;
    std::vector<bool> is_retained(rows.size());
    std::vector<std::tuple<double, std::uint64_t, std::size_t>> sort_keys(rows.size());
    for (const bool is_randomized : {false, true}) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        Random random(~seed, rows[i].row_number);
        const std::uint64_t tie_break = random.draw_bits();
        sort_keys[i] = {-rows[i].value / (is_randomized ? 1 - random.draw_uniform() : 1), tie_break, i};
      }
      std::ranges::nth_element(sort_keys, sort_keys.begin() + static_cast<std::ptrdiff_t>(half_size));
      for (const auto& entry : std::span(sort_keys).first(half_size)) is_retained[std::get<2>(entry)] = true;
    }
    std::vector<PoolRow> retained_rows;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (is_retained[i]) retained_rows.push_back(std::move(rows[i]));
    }
    rows = std::move(retained_rows);
  }

  std::vector<PoolRow> select_greedily(const std::vector<PoolRow>& rows, std::size_t requested_count) const {
    std::vector<Item> items = pending_items;
    for (const PoolRow& row : rows) items.push_back(row.item);
    ThreadWorkspace workspace = make_workspace();
    std::vector<BatchCandidate> candidates(items.size());
    const auto get_item = [&](std::size_t i) -> const Item& { return items[i]; };
    for_each_point_posterior(*model, items.size(), get_item,
                             [&](std::size_t i, const Prediction& prediction, const PointPosterior& point_posterior) {
                               initialize_candidate(
                                   prediction, point_posterior,
                                   i < pending_items.size() ? i : rows[i - pending_items.size()].row_number, workspace,
                                   candidates[i]);
                             });
    const std::unique_ptr<CrossCovarianceCache> candidate_covariances =
        model->get_posterior()->make_cross_covariance_cache(items);
    PosteriorConditioner conditioner;
    std::vector<float> covariances;
    const auto condition_on_candidate = [&](std::size_t selected_index) {
      candidates[selected_index].is_selected = true;
      if (conditioner.size() >= max_conditioned_item_count) return;
      model->predict(items[selected_index], workspace.prediction);
      model->get_posterior()->compute_point_posterior(workspace.prediction, workspace.point_posterior);
      candidate_covariances->compute_covariances(workspace.prediction, workspace.point_posterior, covariances);
      conditioner.add_item(candidates[selected_index].view);
      for (std::size_t i = 0; i < items.size(); ++i) {
        BatchCandidate& candidate = candidates[i];
        if (candidate.is_selected) continue;
        conditioner.update_posterior(candidate.view, FloatView(covariances).subspan(i, 1));
        const double stddev_product = std::sqrt(candidate.initial_variance * workspace.point_posterior.variance);
        if (stddev_product > 0)
          candidate.max_correlation = std::max(candidate.max_correlation, covariances[i] / stddev_product);
      }
    };
    for (std::size_t i = 0; i < pending_items.size(); ++i) condition_on_candidate(i);

    std::vector<PoolRow> selected_rows;
    std::vector<std::optional<double>> values(items.size());
    while (selected_rows.size() < requested_count) {
      // A selected row gets std::nullopt, which compares less than every value.
      for (std::size_t i = 0; i < items.size(); ++i) {
        values[i] = candidates[i].is_selected ? std::nullopt : std::optional(compute_label_value(candidates[i]));
      }
      const auto best_index = static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
      selected_rows.push_back(rows[best_index - pending_items.size()]);
      condition_on_candidate(best_index);
    }
    return selected_rows;
  }

  const Problem& problem;
  std::unique_ptr<Model> model;
  std::uint64_t label_count;
  std::uint64_t seed;
  std::size_t batch_size;
  std::size_t sample_count = 1;
  ReferenceSet reference_set;
  std::vector<Item> pending_items;
};

Picker::Picker(const State& state, std::span<const Item> sample, std::size_t batch_size)
    : impl_(std::make_unique<Impl>(state, sample, batch_size)) {}
Picker::Picker(Picker&&) noexcept = default;
Picker& Picker::operator=(Picker&&) noexcept = default;
Picker::~Picker() = default;

double Picker::get_excess_loss() const { return impl_->reference_set.excess_loss; }

std::vector<PoolRow> Picker::make_shortlist(std::vector<PoolRow> chunk, unsigned thread_count) const {
  parallel_for((chunk.size() + rows_per_task - 1) / rows_per_task, thread_count, [&](std::size_t task_index) {
    Impl::ThreadWorkspace workspace = impl_->make_workspace();
    Impl::BatchCandidate candidate;
    const auto rows = std::span(chunk).subspan(task_index * rows_per_task,
                                               std::min(rows_per_task, chunk.size() - task_index * rows_per_task));
    const auto get_item = [&](std::size_t i) -> const Item& { return rows[i].item; };
    const auto score_row = [&](std::size_t i, const Prediction& prediction, const PointPosterior& point_posterior) {
      impl_->initialize_candidate(prediction, point_posterior, rows[i].row_number, workspace, candidate);
      rows[i].value = impl_->compute_label_value(candidate);
    };
    for_each_point_posterior(*impl_->model, rows.size(), get_item, score_row);
  });
  impl_->trim_shortlist(chunk);
  return chunk;
}

void Picker::merge_shortlists(std::vector<PoolRow>& destination, std::vector<PoolRow> source) const {
  std::ranges::move(source, std::back_inserter(destination));
  impl_->trim_shortlist(destination);
}

std::vector<PoolRow> Picker::select_batch(std::vector<PoolRow> shortlist, unsigned thread_count) const {
  impl_->trim_shortlist(shortlist);
  // A random order breaks ties, so the first rows of a sorted pool are not favored.
  std::ranges::sort(shortlist, {},
                    [&](const PoolRow& row) { return Random(~impl_->seed, row.row_number).draw_bits(); });
  std::unordered_set<std::string> seen_ids;
  std::erase_if(shortlist,
                [&](const PoolRow& row) { return !row.item.id.empty() && !seen_ids.insert(row.item.id).second; });
  const std::size_t shortlist_size = shortlist.size();
  const std::size_t requested_count = std::min(impl_->batch_size, shortlist_size);
  if (requested_count == 0) return {};

  // Duplicates hash to the same partition, and each partition's sub-batch is proportional to its size.
  std::vector<std::vector<PoolRow>> partitions((requested_count + max_sub_batch_size - 1) / max_sub_batch_size);
  for (PoolRow& row : shortlist)
    partitions[compute_content_hash(row.item) % partitions.size()].push_back(std::move(row));
  std::vector<std::size_t> sub_batch_sizes;
  for (std::size_t preceding_row_count = 0; const auto& partition : partitions) {
    sub_batch_sizes.push_back(requested_count * (preceding_row_count + partition.size()) / shortlist_size -
                              requested_count * preceding_row_count / shortlist_size);
    preceding_row_count += partition.size();
  }
  parallel_for(partitions.size(), thread_count, [&](std::size_t k) {
    partitions[k] =
        sub_batch_sizes[k] == 0 ? std::vector<PoolRow>() : impl_->select_greedily(partitions[k], sub_batch_sizes[k]);
  });
  std::vector<PoolRow> selected_rows;
  for (std::size_t rank = 0; selected_rows.size() < requested_count; ++rank) {
    for (auto& partition : partitions) {
      if (rank < partition.size()) selected_rows.push_back(std::move(partition[rank]));
    }
  }
  return selected_rows;
}

}  // namespace askwhen
