#include "rule/posterior_conditioner.h"

#include <algorithm>
#include <cmath>

namespace askwhen {

void PosteriorConditioner::add_item(const ItemPosterior& item_posterior) {
  const double label_stddev = std::sqrt(item_posterior.variance + 1);
  cholesky_lower_triangle_.insert(cholesky_lower_triangle_.end(), item_posterior.cholesky_row.begin(),
                                  item_posterior.cholesky_row.end());
  cholesky_diagonal_.push_back(label_stddev);
  whitened_cross_covariance_.resize(size(), item_posterior.covariances.size());
  add_scaled(whitened_cross_covariance_.get_row(size() - 1), static_cast<float>(1 / label_stddev),
             item_posterior.covariances);
}

void PosteriorConditioner::update_posterior(ItemPosterior& item_posterior, FloatView added_item_covariances) const {
  const std::size_t start_index = item_posterior.cholesky_row.size();
  if (start_index == size()) return;
  for (std::size_t j = start_index; j < size(); ++j) {
    const FloatView factor_row = FloatView(cholesky_lower_triangle_).subspan((j * j - j) / 2, j);
    // The clamp limits the variance reduction to that of a label at the item itself, so that rounding errors cannot
    // accumulate.
    const double max_magnitude = item_posterior.variance / std::sqrt(item_posterior.variance + 1);
    const double residual_covariance =
        added_item_covariances[j - start_index] - compute_dot_product(factor_row, item_posterior.cholesky_row);
    const double factor_element =
        std::clamp(residual_covariance / cholesky_diagonal_[j], -max_magnitude, max_magnitude);
    item_posterior.variance -= factor_element * factor_element;
    item_posterior.cholesky_row.push_back(static_cast<float>(factor_element));
  }
  add_product(make_row_view(item_posterior.covariances), -1.0F,
              make_row_view(FloatView(item_posterior.cholesky_row).subspan(start_index)),
              make_view(whitened_cross_covariance_)
                  .get_submatrix(start_index, 0, size() - start_index, whitened_cross_covariance_.get_column_count()));
}

void PosteriorConditioner::archive(Archive& archive) {
  archive("cholesky_lower_triangle", cholesky_lower_triangle_)("cholesky_diagonal", cholesky_diagonal_);
  archive("whitened_cross_covariance", whitened_cross_covariance_);
}

}  // namespace askwhen
