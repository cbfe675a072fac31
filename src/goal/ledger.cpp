#include "goal/ledger.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/option_name.h"
#include "math/euclidean_distance.h"

namespace askwhen {
namespace {

/// At a multiplier κ of 1 a context has an expected balance of zero. The excess covers the variance of a single
/// run.
constexpr double base_rate_multiplier = 1.3;
/// The range of a context's noise relative to the mean, which limits the effect of an inaccurate noise estimate on κ.
constexpr double min_relative_noise = 0.02;
constexpr double max_relative_noise = 10;
/// A noise estimate from fewer than this many losses is too inaccurate to set κ.
constexpr double min_noise_sample_count = 10;
/// The window of the noise average grows with the sample count, so the large losses of the early fits are discounted.
constexpr double min_noise_window = 10;
constexpr double noise_window_growth = 0.25;
/// Above this query probability, the loss mostly measures the error of the fit instead of the noise.
constexpr double max_noise_sample_probability = 0.7;
/// Probabilities above this threshold are rounded to 1. A query with probability 1 cannot lower the balance, so it
/// needs no row in the worst-case fit.
constexpr double max_randomized_probability = 0.95;
/// Factors on the leverage. At a row weight of 1/leverage the worst-case fit has no minimum, so a second pending query
/// would be impossible. The wide margin applies when labels are delayed, and also restores a negative balance.
constexpr double narrow_leverage_margin = 1.01;
constexpr double wide_leverage_margin = 1.5;
/// The worst-case cost of one query is at most the balance's lower bound over this divisor, which leaves capacity for
/// further queries.
constexpr double query_cost_divisor = 4;
/// A negative balance within this fraction of the served loss is attributed to rounding error.
constexpr double balance_tolerance = 1e-9;

/// Returns the minimum p with z·p·(p + h) ≥ h, for leverage h. A label with loss ℓ changes the balance by
/// ℓ·(1 − h/(p·(p + h))), so at this p the balance decreases by at most (z − 1)·ℓ.
double compute_break_even_probability(double leverage, double z = 1) {
  return 2 / (z + std::sqrt(z * z + 4 * z / leverage));
}

}  // namespace

double LedgerRule::compute_balance() const {
  double balance = 0;
  for (std::size_t i = 0; i < accounts_.size(); ++i)
    balance += model_.get_contexts().at(i).get_stream_objective() - accounts_[i].served_loss;
  return balance;
}

double LedgerRule::compute_query_rate_multiplier(const Account& account) const {
  const double relative_noise = account.noise / (weighted_noise_sum_ / context_weight_sum_);
  if (account.noise_sample_count < min_noise_sample_count || !std::isfinite(relative_noise))
    return base_rate_multiplier;
  return base_rate_multiplier * std::clamp(relative_noise, min_relative_noise, max_relative_noise);
}

double LedgerRule::compute_min_probability(double leverage, bool can_use_balance) {
  WorstCaseFit& worst_case = accounts_[proposal_.context_index].worst_case;
  double squared_prediction_gap = 0;
  if (!worst_case.empty()) {
    has_delayed_labels_ = true;
    const LeastSquares& fit = model_.get_contexts().at(proposal_.context_index).fit;
    const LeastSquares* worst_case_fit = worst_case.get_worst_case_fit(fit);
    if (worst_case_fit == nullptr) return 1;
    fit.predict_targets(proposal_.inputs, prediction_);
    leverage = worst_case_fit->predict_targets(proposal_.inputs, worst_case_prediction_);
    squared_prediction_gap = compute_squared_distance(prediction_, worst_case_prediction_);
  }
  proposal_.leverage_bound =
      (has_delayed_labels_ || balance_lower_bound_ < 0 ? wide_leverage_margin : narrow_leverage_margin) * leverage;
  proposal_.worst_case_cost = 0;
  if (squared_prediction_gap > 0) {
    if (!(balance_lower_bound_ > 0)) return 1;
    proposal_.leverage_bound += query_cost_divisor * squared_prediction_gap / balance_lower_bound_;
    proposal_.worst_case_cost = squared_prediction_gap / (proposal_.leverage_bound - leverage);
  }
  const double available_balance = balance_lower_bound_ - proposal_.worst_case_cost;
  const bool uses_balance = can_use_balance && available_balance > 0 && proposal_.max_loss > 0;
  return compute_break_even_probability(proposal_.leverage_bound,
                                        uses_balance ? 1 + available_balance / proposal_.max_loss : 1);
}

QueryScore LedgerRule::assess(const QueryContext& query_context) {
  update_balance_lower_bound();
  proposal_.context_index = model_.get_context_index(query_context.item);
  accounts_.resize(model_.get_contexts().size());
  Account& account = accounts_[proposal_.context_index];
  // Unqueried items that were lost in a crash are attributed to the context of the next query.
  account.item_count += query_context.item_number - std::exchange(item_count_, query_context.item_number);
  const VectorView inputs = ContextRidge::get_inputs(query_context.prediction);
  const double leverage = ContextRidge::get_leverage(query_context.prediction);
  proposal_.inputs.assign(inputs.begin(), inputs.end());
  proposal_.max_loss = model_.compute_max_loss(query_context.prediction.mean);
  const double rate_multiplier = compute_query_rate_multiplier(account);
  // Using the balance assumes that labels stay within their observed range, so it is restricted to the low-noise
  // contexts, which benefit most.
  const double probability = std::max(compute_min_probability(leverage, rate_multiplier < 1),
                                      compute_break_even_probability(rate_multiplier * leverage));
  proposal_.probability = probability < max_randomized_probability ? probability : 1;
  return {.score = proposal_.probability};
}

void LedgerRule::on_query_issued(const PendingQuery& query) {
  Account& account = accounts_[proposal_.context_index];
  ++account.query_count;
  // During crash recovery this is the journaled probability, which may differ slightly from `proposal_.probability`.
  const double probability = query.probability;
  if (probability == 1 || proposal_.probability == 1) return;
  const double reserve =
      std::max(1 / probability - 1 - 1 / (probability + proposal_.leverage_bound), 0.0) * proposal_.max_loss;
  const double row_weight = std::min((1 - probability) / (probability * probability), 1 / proposal_.leverage_bound);
  model_.get_contexts().at(proposal_.context_index).fit.predict_targets(proposal_.inputs, prediction_);
  account.worst_case.add_pending_row({query.ticket, proposal_.inputs, prediction_, row_weight, reserve});
  account.balance_lower_bound -= proposal_.worst_case_cost + reserve;
  balance_lower_bound_ -= proposal_.worst_case_cost + reserve;
}

void LedgerRule::on_item_skipped(double probability) {
  if (probability >= proposal_.probability) return;
  accounts_[proposal_.context_index].is_invalidated = true;
  ++overridden_item_count_;
}

void LedgerRule::on_query_canceled(const PendingQuery& query) {
  const std::size_t context_index = model_.get_context_index(query.item);
  accounts_[context_index].is_invalidated = true;
  ++canceled_query_count_;
  remove_pending_query(context_index, query.ticket);
}

void LedgerRule::on_label_received(const PendingQuery& query, VectorView target, double /*loss*/) {
  const std::size_t context_index = model_.get_context_index(query.item);
  const double loss = compute_squared_distance(query.prediction, target);
  const double probability = query.probability;
  accounts_[context_index].served_loss += (1 / probability - 1) * loss;
  if (probability < max_noise_sample_probability)
    update_noise_estimate(accounts_[context_index], loss * (1 - probability));
  remove_pending_query(context_index, query.ticket);
}

// S cannot be recomputed, because the predictions that were scored against the old labels are not stored. Any increase
// in M is therefore also added to S, so that a correction never increases the balance.
void LedgerRule::on_model_replaced(const Model& corrected_model) {
  const auto& corrected_contexts = dynamic_cast<const ContextRidge&>(corrected_model).get_contexts();
  for (std::size_t i = 0; i < accounts_.size(); ++i) {
    accounts_[i].served_loss += std::max(
        corrected_contexts.at(i).get_stream_objective() - model_.get_contexts().at(i).get_stream_objective(), 0.0);
    stale_context_indices_.push_back(i);
  }
}

// A context's query count grows as √(item count·κ), and κ is proportional to its noise, which gives `context_weight`.
void LedgerRule::update_noise_estimate(Account& account, double loss) {
  context_weight_sum_ -= account.context_weight;
  weighted_noise_sum_ -= account.context_weight * account.noise;
  account.noise_sample_count += 1;
  const double window_size = min_noise_window + account.noise_sample_count * noise_window_growth;
  account.noise += (loss - account.noise) / std::min(account.noise_sample_count, window_size);
  if (account.noise_sample_count >= min_noise_sample_count)
    account.context_weight = std::sqrt(static_cast<double>(account.item_count) * account.noise);
  context_weight_sum_ += account.context_weight;
  weighted_noise_sum_ += account.context_weight * account.noise;
}

void LedgerRule::remove_pending_query(std::size_t context_index, Ticket ticket) {
  accounts_[context_index].worst_case.remove_pending_row(ticket);
  stale_context_indices_.push_back(context_index);
}

void LedgerRule::update_balance_lower_bound() {
  if (stale_context_indices_.empty()) return;
  for (const std::size_t context_index : stale_context_indices_) {
    Account& account = accounts_[context_index];
    const ContextRidge::ContextFit& context = model_.get_contexts().at(context_index);
    const std::optional<double> max_decrease = account.worst_case.compute_max_balance_decrease(context.fit);
    // A label never lowers the worst-case balance, so the previous lower bound remains valid.
    if (!max_decrease) continue;
    const double lower_bound = context.get_stream_objective() - account.served_loss - *max_decrease;
    balance_lower_bound_ += lower_bound - std::exchange(account.balance_lower_bound, lower_bound);
  }
  incremental_update_count_ += stale_context_indices_.size();
  stale_context_indices_.clear();
  // Recomputing the sums removes accumulated rounding error, in amortized constant time.
  if (incremental_update_count_ < accounts_.size()) return;
  incremental_update_count_ = 0;
  balance_lower_bound_ = context_weight_sum_ = weighted_noise_sum_ = 0;
  for (const Account& account : accounts_) {
    balance_lower_bound_ += account.balance_lower_bound;
    context_weight_sum_ += account.context_weight;
    weighted_noise_sum_ += account.context_weight * account.noise;
  }
}

Metrics LedgerRule::get_metrics() const {
  return {{"balance", compute_balance()},
          {"overruled_items", static_cast<double>(overridden_item_count_)},
          {"cancelled_questions", static_cast<double>(canceled_query_count_)}};
}

// All contexts use one balance, so a context's bound is its term of M plus the balance of the other contexts.
std::vector<GuaranteeStatus> LedgerRule::get_statuses() const {
  const double balance = compute_balance();
  double total_served_loss = 0;
  GuaranteeStatus total_status;
  for (const Account& account : accounts_) {
    total_served_loss += account.served_loss;
    total_status.item_count += account.item_count;
    total_status.query_count += account.query_count;
  }
  const bool is_balance_nonnegative = balance >= -balance_tolerance * total_served_loss;
  total_status.is_satisfied = is_balance_nonnegative && overridden_item_count_ == 0 && canceled_query_count_ == 0;
  const auto add_loss_estimates = [&](GuaranteeStatus status, double served_loss) {
    // The served loss cannot be estimated if the budget has set any item's query probability to 0.
    if (status.item_count == 0 || overridden_item_count_ > 0) return status;
    status.served_loss = served_loss / static_cast<double>(status.item_count);
    status.loss_bound = std::max(served_loss + balance, 0.0) / static_cast<double>(status.item_count);
    return status;
  };
  std::vector<GuaranteeStatus> statuses{add_loss_estimates(total_status, total_served_loss)};
  for (std::size_t i = 0; i < accounts_.size(); ++i) {
    const Account& account = accounts_[i];
    const std::string& name = model_.get_contexts().get_names()[i];
    if (account.item_count == 0 || (name.empty() && accounts_.size() == 1)) continue;
    const GuaranteeStatus context_status{.group = name,
                                         .item_count = account.item_count,
                                         .query_count = account.query_count,
                                         .is_satisfied = is_balance_nonnegative && !account.is_invalidated};
    statuses.push_back(add_loss_estimates(context_status, account.served_loss));
  }
  return statuses;
}

void LedgerRule::Account::archive(Archive& archive) {
  archive("item_count", item_count)("query_count", query_count);
  archive("served_loss", served_loss)("balance_lower_bound", balance_lower_bound);
  archive("noise", noise)("noise_sample_count", noise_sample_count)("context_weight", context_weight);
  archive("is_invalidated", is_invalidated)("worst_case", worst_case);
}

void LedgerRule::archive(Archive& archive) {
  archive("accounts", accounts_)("stale_context_indices", stale_context_indices_);
  archive("canceled_query_count", canceled_query_count_)("overridden_item_count", overridden_item_count_);
  archive("has_delayed_labels", has_delayed_labels_)("balance_lower_bound", balance_lower_bound_);
  archive("context_weight_sum", context_weight_sum_)("weighted_noise_sum", weighted_noise_sum_);
  archive("incremental_update_count", incremental_update_count_)("origin", origin_);
  item_count_ = origin_;
  for (const Account& account : accounts_) item_count_ += account.item_count;
}

RuleDescriptor describe_ledger_rule() {
  const auto create_components = [](const MethodContext& context) -> ModelAndRule {
    const ModelSettings& settings = context.settings.model;
    if (context.problem->is_optimization()) {
      throw InputError(
          std::format("the ledger rule breaks even in squared error, and this problem's loss is regret; use {} with "
                      "{}, or predict the costs as a regression",
                      format_option("max_loss"), format_option("loss_cap")));
    }
    if (settings.name != "linear" || settings.loss.value_or("squared") != "squared") {
      throw InputError(std::format(
          "the ledger rule requires the exact change in a ridge fit's loss, which only the linear model with "
          "the squared loss provides; remove {} and {}, or use {}",
          format_option("model"), format_option("loss"), format_option("max_loss")));
    }
    auto model = std::make_unique<ContextRidge>(context.schema, context.get_output_count(), settings.ridge);
    auto rule = std::make_unique<LedgerRule>(*model);
    return {std::move(model), std::move(rule)};
  };
  return {.name = "ledger",
          .help = "for --break-even",
          .model_name = "linear",
          .create_with_model = create_components,
          .guarantee = GuaranteeKind::break_even};
}

}  // namespace askwhen
