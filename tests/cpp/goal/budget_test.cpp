#include "goal/budget.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <limits>

#include "math/random.h"

namespace askwhen {
namespace {

constexpr std::uint64_t item_count = 5000;
using ScoreGenerator = std::function<double(double progress, Random&)>;

const std::vector<ScoreGenerator>& get_score_generators() {
  static const std::vector<ScoreGenerator> generators{
      [](double, Random& random) { return random.draw_uniform(); },
      [](double, Random&) { return 1.0; },
      [](double, Random&) { return 0.0; },
      [](double, Random& random) { return static_cast<double>(random.draw_index(3)); },
      [](double progress, Random& random) { return random.draw_uniform() * std::exp(-10 * progress); },
      [](double progress, Random& random) { return random.draw_uniform() * std::exp(10 * progress); },
      [](double progress, Random&) { return progress; },
      [](double progress, Random&) { return 1 - progress; },
      [](double, Random& random) { return std::exp(3 * random.draw_normal()); },
  };
  return generators;
}

/// Returns the cumulative query count after each item.
std::vector<double> simulate_budget(Budget budget, QueryScore::Kind kind, const ScoreGenerator& generate_score,
                                    std::uint64_t seed = 1) {
  BudgetGoal goal(budget, item_count);
  Random random(seed);
  StreamCounters counters;
  std::vector<double> query_counts;
  while (++counters.item_count <= item_count) {
    const double score = generate_score(static_cast<double>(counters.item_count) / item_count, random);
    if (random.draw_uniform() < goal.probability({kind, score, 0, seed % 2 == 0 ? 0.1 : 0}, counters))
      ++counters.query_count;
    query_counts.push_back(static_cast<double>(counters.query_count));
  }
  return query_counts;
}

TEST(Budget, FractionIsTrackedWithASurplusOfAtMostTen) {
  for (const auto kind : {QueryScore::Kind::proportion, QueryScore::Kind::rank}) {
    for (std::size_t k = 0; k < get_score_generators().size(); ++k) {
      const auto query_counts = simulate_budget(StreamShare{0.1}, kind, get_score_generators()[k]);
      for (std::size_t i = 0; i < item_count; ++i) {
        ASSERT_LE(query_counts[i], 0.1 * static_cast<double>(i + 1) + 10) << k;
        ASSERT_GE(query_counts[i], 0.1 * static_cast<double>(i + 1) - 30) << k;
      }
    }
  }
}

TEST(Budget, CountIsUsedEvenlyAndExactly) {
  for (const auto kind : {QueryScore::Kind::proportion, QueryScore::Kind::rank}) {
    for (std::size_t k = 0; k < get_score_generators().size(); ++k) {
      const auto query_counts = simulate_budget(LabelCount{200}, kind, get_score_generators()[k]);
      EXPECT_EQ(query_counts.back(), 200) << k;
      for (std::size_t i = 0; i < item_count; ++i) ASSERT_NEAR(query_counts[i], 0.04 * static_cast<double>(i), 30) << k;
    }
  }
}

TEST(Budget, SmallCountIsUsedEvenlyAndExactly) {
  for (const std::uint64_t label_count : {1U, 2U, 15U, 40U}) {
    for (std::size_t k = 0; k < get_score_generators().size(); ++k) {
      const auto query_counts =
          simulate_budget(LabelCount{label_count}, QueryScore::Kind::rank, get_score_generators()[k], k + label_count);
      const auto total_query_count = static_cast<double>(label_count);
      EXPECT_EQ(query_counts.back(), total_query_count) << k;
      for (std::size_t i = 0; i < item_count; ++i)
        ASSERT_NEAR(query_counts[i], total_query_count * static_cast<double>(i) / item_count,
                    3.1 + total_query_count / 4)
            << label_count << ' ' << k;
    }
  }
}

/// Returns the median fraction of items with a higher utility than a queried item, with 15 labels for 2,000 items.
double compute_median_rank(const std::function<double(double utility, double query_count)>& compute_score) {
  std::vector<double> ranks;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    BudgetGoal goal(LabelCount{15}, 2000);
    Random random(seed);
    for (StreamCounters counters; ++counters.item_count <= 2000;) {
      const double utility = random.draw_uniform();
      const QueryScore query_score{QueryScore::Kind::rank,
                                   compute_score(utility, static_cast<double>(counters.query_count))};
      if (random.draw_uniform() >= goal.probability(query_score, counters)) continue;
      if (++counters.query_count > 3) ranks.push_back(1 - utility);
    }
  }
  std::ranges::sort(ranks);
  return ranks[ranks.size() / 2];
}

TEST(Budget, SmallCountQueriesTheHighestScores) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  EXPECT_LT(compute_median_rank([](double utility, double) { return utility; }), 0.01);
  EXPECT_LT(compute_median_rank([](double utility, double) { return 1e-60 * utility; }), 0.01);
  EXPECT_LT(
      compute_median_rank([](double utility, double query_count) { return query_count < 3 ? infinity : utility; }),
      0.01);
  EXPECT_LT(compute_median_rank(
                [](double utility, double query_count) { return -std::log(1 - utility) / std::sqrt(query_count + 1); }),
            0.015);
}

TEST(Budget, LimitsARuleThatReturnsProbabilities) {
  const auto generate_unit_score = [](double, Random&) { return 1.0; };
  EXPECT_EQ(simulate_budget(LabelCount{7}, QueryScore::Kind::probability, generate_unit_score).back(), 7);
  EXPECT_EQ(simulate_budget(StreamShare{0}, QueryScore::Kind::probability, generate_unit_score).back(), 0);
}

}  // namespace
}  // namespace askwhen
