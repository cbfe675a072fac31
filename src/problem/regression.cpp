#include <algorithm>

#include "askwhen/problem.h"

namespace askwhen::problems {
namespace {

class Regression final : public Problem {
 public:
  Regression() : Problem(Form::regression, Sense::min, std::nullopt) {}

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override {
    std::ranges::copy(costs, solution.begin());
  }
};

}  // namespace

ProblemPointer regression() { return std::make_shared<Regression>(); }

}  // namespace askwhen::problems
