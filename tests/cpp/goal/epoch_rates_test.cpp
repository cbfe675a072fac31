#include "goal/epoch_rates.h"

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

namespace askwhen {
namespace {

TEST(EpochRates, MatchAReferenceSolverInBothForms) {
  const auto reference_solutions = nlohmann::json::parse(std::ifstream(ASKWHEN_TEST_DATA "/abstention_rates.json"));
  ASSERT_EQ(reference_solutions["cases"].size(), 10U);
  for (const auto& test_case : reference_solutions["cases"]) {
    std::vector<ContextForecast> forecasts;
    for (std::size_t i = 0; i < test_case["pi"].size(); ++i) {
      forecasts.push_back({test_case["pi"][i], {test_case["L_lower"][i], test_case["L_upper"][i]}});
    }
    for (const std::string form : {"paper", "tight"}) {
      SCOPED_TRACE(test_case["name"].get<std::string>() + ", " + form);
      const std::optional<Vector> rates =
          solve_rate_program(forecasts, {test_case["D"], test_case["H"]}, form == "tight");
      ASSERT_EQ(rates.has_value(), test_case[form]["feasible"].get<bool>());
      if (!rates) continue;
      const auto expected_rates = test_case[form]["p"].get<Vector>();
      for (std::size_t i = 0; i < expected_rates.size(); ++i) EXPECT_NEAR(rates->at(i) / expected_rates[i], 1, 1e-6);
    }
  }
}

TEST(EpochRates, EqualOneWhenTheLossLowerBoundIsZero) {
  const std::vector<ContextForecast> forecasts{{0.9, {0, 5000}}, {0.1, {0, 0}}};
  const Vector rates = solve_rate_program(forecasts, {2, 0.5}, true).value();
  for (const double rate : rates) EXPECT_NEAR(rate, 1, 1e-12);
}

TEST(EpochBounds, MatchTheClosedFormValues) {
  // With Λ = 6: α = √(12·20,000·6) + 8, √(2nΛ) = 600, β = min(600, 600 + 8), and L̂ = 2·9,000.
  const LossBounds bounds = compute_competitor_bounds({30'000, 20'000, 0.5, 9'000, 10}, {2, 0.25}, 2, 6);
  EXPECT_NEAR(bounds.lower_bound, 18'000 - 2 * std::sqrt(2 * 4 * 0.25 * 18'000 / 0.5) - 1'208 - 1'200, 1e-9);
  EXPECT_NEAR(bounds.upper_bound, 18'000 + 20 + 1'208 + 1'200 + 2'400, 1e-9);
}

}  // namespace
}  // namespace askwhen
