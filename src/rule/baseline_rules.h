#pragma once

#include "askwhen/rule.h"

namespace askwhen {

/// Queries every item that the goal allows.
class AlwaysRule : public Rule {
 public:
  QueryScore assess(const QueryContext& /*context*/) override { return {QueryScore::Kind::probability, 1}; }
};

/// Queries items uniformly at random. The probabilities vary only for budget pacing, so they are not used as weights.
class RandomRule : public Rule {
 public:
  QueryScore assess(const QueryContext& /*context*/) override { return {QueryScore::Kind::proportion, 1}; }
  bool uses_importance_weights() const override { return false; }
};

}  // namespace askwhen
