#include "rule/pending_query_conditioner.h"

#include <algorithm>

#include "features/item_reservoir.h"

namespace askwhen {

void PendingQueryConditioner::add_query(const PendingQuery& query) {
  if (tickets_.size() == max_query_count) remove_query(tickets_.front());
  tickets_.push_back(query.ticket);
  items_.push_back({query.item.numbers, query.item.string_features, {}, {}});
  pending_item_cache_.reset();
  invalidate_factorization();
}

void PendingQueryConditioner::remove_query(Ticket ticket) {
  invalidate_factorization();
  const auto ticket_iterator = std::ranges::find(tickets_, ticket);
  if (ticket_iterator == tickets_.end()) return;
  items_.erase(items_.begin() + (ticket_iterator - tickets_.begin()));
  tickets_.erase(ticket_iterator);
  pending_item_cache_.reset();
}

void PendingQueryConditioner::rebuild_factorization(CrossCovarianceCache& reference_cache) {
  remaining_use_count_ = max_use_count;
  conditioner_ = {};
  Prediction prediction;
  PointPosterior point_posterior;
  for (const Item& item : items_) {
    model_.predict(item, prediction);
    model_.get_posterior()->compute_point_posterior(prediction, point_posterior);
    item_posterior_.variance = point_posterior.variance;
    item_posterior_.cholesky_row.clear();
    reference_cache.compute_covariances(prediction, point_posterior, item_posterior_.covariances);
    pending_item_cache_->compute_covariances(prediction, point_posterior, pending_item_covariances_);
    conditioner_.update_posterior(item_posterior_, pending_item_covariances_);
    conditioner_.add_item(item_posterior_);
  }
}

double PendingQueryConditioner::condition_posterior(const Prediction& prediction, const PointPosterior& point_posterior,
                                                    CrossCovarianceCache& reference_cache,
                                                    std::vector<float>& covariances) {
  if (items_.empty()) return point_posterior.variance;
  if (!pending_item_cache_) pending_item_cache_ = model_.get_posterior()->make_cross_covariance_cache(items_);
  if (remaining_use_count_ == 0) rebuild_factorization(reference_cache);
  --remaining_use_count_;
  pending_item_cache_->compute_covariances(prediction, point_posterior, pending_item_covariances_);
  item_posterior_.variance = point_posterior.variance;
  item_posterior_.cholesky_row.clear();
  item_posterior_.covariances.swap(covariances);
  conditioner_.update_posterior(item_posterior_, pending_item_covariances_);
  item_posterior_.covariances.swap(covariances);
  return item_posterior_.variance;
}

void PendingQueryConditioner::archive(Archive& archive) {
  archive("tickets", tickets_)("conditioner", conditioner_)("remaining_use_count", remaining_use_count_);
  archive_features(archive, "items", items_);
  if (archive.is_loading()) pending_item_cache_.reset();
}

}  // namespace askwhen
