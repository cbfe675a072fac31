#include "study/abstention.h"

#include <algorithm>
#include <functional>
#include <span>

#include "askwhen/error.h"
#include "base/format.h"
#include "math/parallel.h"
#include "study/abstention_run.h"
#include "study/claims.h"
#include "study/estimate.h"
#include "study/run.h"
#include "study/shared_progress.h"

namespace askwhen {
namespace {

/// The records of one rule in one trial, indexed by epoch.
using EpochRecords = std::vector<EpochRecord>;
/// The records of one rule, indexed by trial.
using EpochRuns = std::vector<EpochRecords>;
using EpochField = double EpochRecord::*;

template <class Statistic>
Vector compute_per_trial(const EpochRuns& runs, Statistic compute_statistic) {
  Vector values(runs.size());
  std::ranges::transform(runs, values.begin(), compute_statistic);
  return values;
}

/// Estimates the mean over trials of `projection` applied to the record at `epoch_index`.
template <class Projection>
Estimate estimate_epoch_mean(const EpochRuns& runs, std::size_t epoch_index, Projection projection, double confidence) {
  const auto get_value = [&](const EpochRecords& records) { return std::invoke(projection, records[epoch_index]); };
  return estimate_sample_mean(compute_per_trial(runs, get_value), confidence);
}

EpochScore compute_epoch_score(const EpochRuns& runs, std::size_t epoch_index, double confidence) {
  return {estimate_epoch_mean(runs, epoch_index, &EpochRecord::call_count, confidence),
          estimate_epoch_mean(runs, epoch_index, &EpochRecord::regret, confidence),
          estimate_epoch_mean(runs, epoch_index, &EpochRecord::compute_excess_call_ratio, confidence)};
}

Vector sum_over_epochs(const EpochRuns& runs, EpochField field) {
  return compute_per_trial(runs, [&](const EpochRecords& records) {
    double total = 0;
    for (const EpochRecord& record : records) total += record.*field;
    return total;
  });
}

/// Counts the trailing epochs in which, in every trial, the rule skipped some items and made more calls than p*.
std::size_t count_subsampled_epochs(const EpochRuns& runs) {
  const auto is_subsampled = [](const EpochRecord& record) {
    return record.call_count < record.item_count && record.compute_excess_call_ratio() > 0;
  };
  return static_cast<std::size_t>(std::ranges::min(compute_per_trial(runs, [&](const EpochRecords& records) {
    return static_cast<double>(std::find_if_not(records.rbegin(), records.rend(), is_subsampled) - records.rbegin());
  })));
}

/// Tests Theorem 2's exponent, and sets `stream.subsampled_epoch_count` and `stream.decay_slope`.
Claim evaluate_decay_claim(AbstentionStream& stream, const EpochRuns& runs, double confidence) {
  const char* statement = "epoch: excess falls as fast as τ^−½";
  stream.subsampled_epoch_count = count_subsampled_epochs(runs);
  if (stream.subsampled_epoch_count < AbstentionStream::min_decay_epoch_count) {
    return {.statement = statement, .difference = {}};
  }
  const Vector slopes = compute_per_trial(runs, [&](const EpochRecords& records) {
    Vector item_counts;
    std::vector<Estimate> excess_ratios;
    for (const EpochRecord& record : std::span(records).last(stream.subsampled_epoch_count)) {
      item_counts.push_back(record.item_count);
      excess_ratios.push_back({record.compute_excess_call_ratio(), 0});
    }
    return fit_power_law(item_counts, excess_ratios, AbstentionStream::decay_exponent).slope.value();
  });
  stream.decay_slope = estimate_sample_mean(slopes, confidence);
  return test_lower_mean(statement, slopes, Vector(runs.size(), AbstentionStream::decay_exponent), confidence);
}

AbstentionStream evaluate_stream(const ContextDistribution& distribution, const EpochRuns& epoch_runs,
                                 const EpochRuns& ledger_runs, double confidence) {
  AbstentionStream stream;
  stream.name = distribution.name;
  stream.context_probabilities = distribution.context_probabilities;
  stream.noise_stddevs = distribution.noise_stddevs;
  for (std::size_t i = 0; i < epoch_runs.front().size(); ++i) {
    stream.epochs.push_back({static_cast<std::uint64_t>(epoch_runs.front()[i].item_count),
                             estimate_epoch_mean(epoch_runs, i, &EpochRecord::competitor_loss, confidence),
                             estimate_epoch_mean(epoch_runs, i, &EpochRecord::benchmark_call_count, confidence),
                             compute_epoch_score(epoch_runs, i, confidence),
                             compute_epoch_score(ledger_runs, i, confidence)});
  }
  for (const EpochRecords& records : epoch_runs) {
    stream.covered_trial_count += std::ranges::all_of(records, &EpochRecord::is_within_bounds) ? 1 : 0;
  }

  const Vector zeros(epoch_runs.size());
  const Vector max_regrets = compute_per_trial(epoch_runs, [](const EpochRecords& records) {
    return std::ranges::max(records, {}, &EpochRecord::regret).regret;
  });
  const Vector last_epoch_call_counts =
      compute_per_trial(epoch_runs, [](const EpochRecords& records) { return records.back().call_count; });
  stream.claims = {
      test_lower_mean("epoch: regret below 0 in its worst epoch", max_regrets, zeros, confidence),
      test_lower_mean("epoch: under half of the last epoch asked", last_epoch_call_counts,
                      Vector(epoch_runs.size(), epoch_runs.front().back().item_count / 2), confidence),
      evaluate_decay_claim(stream, epoch_runs, confidence),
      test_lower_mean("ledger: total regret below 0", sum_over_epochs(ledger_runs, &EpochRecord::regret), zeros,
                      confidence),
      test_lower_mean("ledger: fewer calls than p*", sum_over_epochs(ledger_runs, &EpochRecord::call_count),
                      sum_over_epochs(ledger_runs, &EpochRecord::benchmark_call_count), confidence),
  };
  return stream;
}

}  // namespace

AbstentionReproduction reproduce_abstention(const ReproduceOptions& options, std::size_t epoch_count) {
  if (options.trial_count < min_sample_size) {
    throw InputError(
        std::format("a confidence interval requires at least {} trials, not {}", min_sample_size, options.trial_count));
  }
  validate_confidence_level(options.confidence);
  if (epoch_count < 1 || epoch_count > AbstentionReproduction::max_epoch_count) {
    throw InputError(std::format("the number of epochs must be from 1 to {}, not {}",
                                 AbstentionReproduction::max_epoch_count, epoch_count));
  }
  const std::vector<ContextDistribution> distributions{
      {.name = "Two noisy contexts",
       .context_probabilities = {0.7, 0.3},
       .noise_stddevs = {0.7, 1},
       .weight_norm = 0.3},
      {.name = "Four contexts, mostly easy",
       .context_probabilities = {0.5, 0.3, 0.15, 0.05},
       .noise_stddevs = {0.05, 0.1, 0.25, 0.5},
       .weight_norm = 0.6},
  };
  const std::size_t job_count = distributions.size() * options.trial_count;
  std::vector<EpochRuns> epoch_runs(distributions.size(), EpochRuns(options.trial_count));
  std::vector<EpochRuns> ledger_runs = epoch_runs;

  SharedProgress progress(options.report_progress, job_count);
  const auto report_increment = [&](double increment) { progress.add_progress(increment); };
  parallel_for(job_count, options.thread_count, [&](std::size_t job_index) {
    const std::size_t stream_index = job_index / options.trial_count;
    const std::size_t trial_index = job_index % options.trial_count;
    AbstentionRun run = run_abstention(distributions[stream_index], epoch_count,
                                       derive_trial_seed(options.seed, trial_index), report_increment);
    epoch_runs[stream_index][trial_index] = std::move(run.epoch_rule_records);
    ledger_runs[stream_index][trial_index] = std::move(run.ledger_rule_records);
  });

  AbstentionReproduction reproduction{options.trial_count, options.confidence, {}};
  for (std::size_t i = 0; i < distributions.size(); ++i) {
    reproduction.streams.push_back(
        evaluate_stream(distributions[i], epoch_runs[i], ledger_runs[i], options.confidence));
  }
  return reproduction;
}

}  // namespace askwhen
