#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "askwhen/model.h"

namespace askwhen {

/// Separates isolated extreme numeric labels, any one of which would dominate a fit, from the other labels.
///
/// A label is an outlier if its distance from the range of the other labels is many times the width of that range.
/// Extreme labels that recur belong to the distribution, so only a constant number of outliers is withheld.
class OutlierFilter {
 public:
  /// An example that owns its data.
  struct StoredExample {
    Item item;
    Vector target;
    double weight = 1;
    bool is_queried = false;
    std::uint64_t item_number = 0;
    bool is_withheld = false;

    Example get_view() const { return {item, target, weight, is_queried, item_number}; }
    void archive(Archive& archive);
  };

  /// The changes to a model's training set that follow from one example, in the order of the members.
  struct Update {
    /// Whether the model must discard its examples, because one of them is now known to be an outlier.
    bool discards_examples = false;
    std::vector<StoredExample> released_examples{};
    bool accepts_new_example = true;
  };

  /// The columns of a decision problem share a unit and therefore one range. Classes are never outliers.
  explicit OutlierFilter(Problem::Form form) : form_(form) {}

  Update add_example(const Example& example);
  /// Returns the most extreme cell of each withheld example, oldest first.
  std::vector<LabelOutlier> list_outliers() const;
  void discard_stored_examples() { examples_.clear(); }
  void archive(Archive& archive);

 private:
  struct Range {
    double minimum = 0;
    double maximum = 0;

    /// Returns the distance of `number` from the range divided by its width, or 0 if the width is 0.
    double compute_gap_ratio(double number) const;
    void archive(Archive& archive) { archive("minimum", minimum)("maximum", maximum); }
  };

  std::size_t get_range_index(std::size_t column_index) const {
    return form_ == Problem::Form::regression ? column_index : 0;
  }
  /// Returns the largest gap ratio among the cells of `target`, and the index of that cell.
  std::pair<double, std::size_t> find_largest_gap(VectorView target) const;
  void extend_ranges(VectorView target);
  /// Marks the outliers in the `column_count` columns from `first_column_index`, among all of `examples_`.
  void mark_initial_outliers(std::size_t first_column_index, std::size_t column_count,
                             std::vector<bool>& outlier_mask) const;
  /// Classifies all of `examples_` again, because the first labels have no earlier range to be compared with.
  Update reclassify_initial_examples();
  /// Releases the withheld examples that are near the ranges, and the least extreme one if `is_recurring`.
  std::vector<StoredExample> release_examples(bool is_recurring);

  Problem::Form form_;
  std::uint64_t label_count_ = 0;
  std::uint64_t consecutive_outlier_count_ = 0;
  std::vector<Range> ranges_;  ///< The ranges of the accepted labels.
  /// Every example while the label count is small, and afterwards only the withheld examples.
  std::vector<StoredExample> examples_;
};

/// A model that learns only the examples that an OutlierFilter accepts.
class OutlierFilteredModel : public Model {
 public:
  void learn(const Example& example) final;
  std::vector<LabelOutlier> list_outliers() const final { return outlier_filter_.list_outliers(); }
  void discard_training_data() override { outlier_filter_.discard_stored_examples(); }

  virtual void learn_inlier(const Example& example) = 0;
  /// Discards what the model has learned from labels. At least one call to `learn_inlier` precedes the next prediction.
  virtual void discard_examples() = 0;

 protected:
  explicit OutlierFilteredModel(Problem::Form form) : outlier_filter_(form) {}
  void archive_outlier_filter(Archive& archive) { archive("outlier_filter", outlier_filter_); }

 private:
  OutlierFilter outlier_filter_;
};

}  // namespace askwhen
