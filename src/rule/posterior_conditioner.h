#pragma once

#include <vector>

#include "askwhen/archive.h"
#include "math/covariance_functions.h"

namespace askwhen {

/// Conditions a Gaussian posterior on items whose labels are not yet available, by an incremental Cholesky
/// factorization. The conditional covariance is independent of the label values. Variances are in units of the label
/// noise variance.
///
/// For greedy batch selection, store an ItemPosterior for each row. Pass the best row to `add_item`, call
/// `update_posterior` on the other rows, and repeat. Each iteration costs O(references + added items) per row.
class PosteriorConditioner {
 public:
  /// The variance of an item, and its covariance with each of a fixed set of reference items.
  struct ItemPosterior {
    double variance = 0;
    std::vector<float> covariances;
    /// The item's row of the Cholesky factor, with one element per item that it is conditioned on. Initially empty.
    std::vector<float> cholesky_row;
  };

  std::size_t size() const { return cholesky_diagonal_.size(); }
  /// Treats an item as labeled. `item_posterior` must already be conditioned on all previously added items.
  void add_item(const ItemPosterior& item_posterior);
  /// Conditions `item_posterior` on the items added since its last update. `added_item_covariances` contains the
  /// model's unconditioned covariance between the item and each of those items.
  void update_posterior(ItemPosterior& item_posterior, FloatView added_item_covariances) const;

  void archive(Archive& archive);

 private:
  // The Cholesky factor L of the added labels' covariance matrix. The strict lower triangle is packed by rows.
  std::vector<float> cholesky_lower_triangle_;
  Vector cholesky_diagonal_;
  /// L⁻¹ times the covariances between the added items and the reference items.
  BasicMatrix<float> whitened_cross_covariance_;
};

}  // namespace askwhen
