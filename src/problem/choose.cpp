#include <algorithm>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "base/format.h"

namespace askwhen::problems {
namespace {

void select_argmin(VectorView costs, std::span<double> solution) {
  solution[static_cast<std::size_t>(std::ranges::min_element(costs) - costs.begin())] = 1;
}

class Classification final : public Problem {
 public:
  Classification() : Problem(Form::classification, Sense::max, std::nullopt) {}
  bool is_top_k_selection() const override { return true; }

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override {
    if (!costs.empty()) select_argmin(costs, solution);
  }
};

class TopKSelection final : public Problem {
 public:
  TopKSelection(std::size_t selection_count, Sense sense)
      : Problem(Form::polytope, sense, std::nullopt), selection_count_(selection_count) {}
  bool is_top_k_selection() const override { return true; }

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override {
    if (costs.size() < selection_count_) {
      throw InputError(
          std::format("cannot choose {} of {} label columns; decrease the count", selection_count_, costs.size()));
    }
    if (selection_count_ == 1) {
      select_argmin(costs, solution);
      return;
    }
    // `solution` is reused as the buffer for nth_element, which finds the largest selected cost.
    std::ranges::copy(costs, solution.begin());
    const auto threshold_iterator = solution.begin() + static_cast<std::ptrdiff_t>(selection_count_ - 1);
    std::ranges::nth_element(solution, threshold_iterator);
    const double threshold = *threshold_iterator;
    auto remaining_tie_count = std::count(solution.begin(), threshold_iterator + 1, threshold);
    for (std::size_t j = 0; j < costs.size(); ++j) {
      const bool is_selected_tie = costs[j] == threshold && remaining_tie_count > 0;
      if (is_selected_tie) --remaining_tie_count;
      solution[j] = costs[j] < threshold || is_selected_tie ? 1 : 0;
    }
  }

 private:
  std::size_t selection_count_;
};

}  // namespace

ProblemPointer classification() { return std::make_shared<Classification>(); }

ProblemPointer choose(std::size_t count, Sense sense) {
  if (count == 0) throw InputError("cannot choose 0 label columns; the count must be at least 1");
  return std::make_shared<TopKSelection>(count, sense);
}

}  // namespace askwhen::problems
