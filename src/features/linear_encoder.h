#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "askwhen/archive.h"
#include "askwhen/item.h"
#include "math/moments.h"

namespace askwhen {

/// Encodes items as unscaled inputs for a linear model.
///
/// The dense part contains the numeric features, with missing values imputed by the running mean, followed by a 0/1
/// indicator for each category and each missing numeric feature that has occurred in a labelled item. Indicators are
/// only appended, so earlier encodings remain valid when padded with zeros. Words, and indicators without a dense
/// input, are hashed into the sparse part.
class LinearEncoder {
 public:
  /// Bounds the dense dimension. Further indicators go to the sparse part.
  static constexpr std::size_t max_indicator_count = 256;

  explicit LinearEncoder(const Schema& schema);

  /// Updates the running means and variances with the numeric features of `item`.
  void update_feature_statistics(const Item& item);
  /// Adds indicators for the new categories and missing values of a labelled `item`.
  void add_indicators(const Item& item);

  std::size_t size() const { return moments_.size() + indicator_keys_.size(); }
  void encode_item(const Item& item, Vector& dense_inputs, std::vector<std::uint32_t>& sparse_hashes) const;
  /// Returns the running mean of the dense input `input_index`, or 0 for an indicator.
  double get_mean(std::size_t input_index) const {
    return input_index < moments_.size() ? moments_[input_index].mean : 0;
  }
  /// Returns the running standard deviation of the dense input `input_index`, or 0.5 for an indicator.
  double compute_stddev(std::size_t input_index) const;

  void archive(Archive& archive);

 private:
  /// Calls `visitor(key)` for each indicator that is 1 for `item`.
  template <class Visitor>
  void visit_indicators(const Item& item, Visitor visitor) const;

  std::vector<ColumnType> string_feature_types_;
  std::vector<Moments> moments_;
  std::vector<std::uint32_t> indicator_keys_;
  std::unordered_map<std::uint32_t, std::size_t> input_index_by_key_;
};

}  // namespace askwhen
