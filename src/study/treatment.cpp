#include "askwhen/treatment.h"

#include <algorithm>
#include <array>

#include "askwhen/error.h"
#include "base/format.h"
#include "math/random.h"

namespace askwhen {
namespace {

constexpr std::size_t patient_feature_count = 5;
constexpr std::size_t drug_count = 3;
constexpr std::array dose_cost_ratios{1.0, 4.0, 5.0};
constexpr std::size_t dose_level_count = dose_cost_ratios.size();
constexpr std::size_t dose_count = drug_count * dose_level_count;
constexpr std::size_t mixture_component_count = 3;
constexpr std::uint64_t treatment_stream_id = 0x7472656174;

constexpr const char* treatment_lp_text = R"(Minimize
 cost: low_1 + medium_1 + high_1 + low_2 + medium_2 + high_2 + low_3 + medium_3 + high_3
Subject To
 drug_1: low_1 + medium_1 + high_1 = 1
 drug_2: low_2 + medium_2 + high_2 = 1
 drug_3: low_3 + medium_3 + high_3 = 1
 second_above_first: medium_2 + 2 high_2 - medium_1 - 2 high_1 >= 1
 one_high: high_1 + high_2 + high_3 <= 1
Binary
 low_1 medium_1 high_1 low_2 medium_2 high_2 low_3 medium_3 high_3
End
)";

/// The feature distribution and the linear cost model of one trial.
class PatientGenerator {
 public:
  explicit PatientGenerator(std::uint64_t seed) : random_(seed, treatment_stream_id) {
    for (double& probability : success_probabilities_.get_elements()) probability = random_.draw_uniform();
    for (double& coefficient : coefficients_.get_elements()) coefficient = static_cast<double>(random_.draw_index(2));
  }

  /// Draws `patient_count` patients, labelled with their expected costs.
  Dataset draw_patients(std::size_t patient_count) {
    Dataset patients;
    for (std::size_t i = 0; i < patient_count; ++i) {
      patients.items.push_back(draw_patient());
      patients.labels.emplace_back(compute_expected_costs(patients.items.back()));
    }
    return patients;
  }

  /// Adds uniform noise from {-1, 0, 1} to each cost.
  void add_noise(Dataset& patients) {
    for (Label& label : patients.labels) {
      for (double& cost : std::get<Vector>(label)) cost += static_cast<double>(random_.draw_index(3)) - 1;
    }
  }

 private:
  /// Draws a mixture component, then each feature from Binomial(4, p) - 2 with that component's p.
  Item draw_patient() {
    Item item;
    for (const double probability : success_probabilities_.get_row(random_.draw_index(mixture_component_count))) {
      double value = -2;
      for (int i = 0; i < 4; ++i) value += random_.draw_uniform() < probability ? 1 : 0;
      item.numbers.push_back(value);
    }
    return item;
  }

  Vector compute_expected_costs(const Item& item) const {
    Vector costs(dose_count);
    for (std::size_t k = 0; k < dose_count; ++k) {
      costs[k] = coefficients_(patient_feature_count, k);
      for (std::size_t j = 0; j < patient_feature_count; ++j) costs[k] += item.numbers[j] * coefficients_(j, k);
    }
    return costs;
  }

  Random random_;
  Matrix success_probabilities_{mixture_component_count, patient_feature_count};
  Matrix coefficients_{patient_feature_count + 1, dose_count};  ///< The last row is the intercept.
};

/// Returns the dose level that `plan` selects for the drug at `drug_index`: 0 for low, 1 for medium, 2 for high.
std::size_t find_dose_level(VectorView plan, std::size_t drug_index) {
  if (plan.size() == dose_count) {
    const VectorView indicators = plan.subspan(drug_index * dose_level_count, dose_level_count);
    const auto selection = std::ranges::find(indicators, 1.0);
    if (selection != indicators.end() && std::ranges::count(indicators, 0.0) == dose_level_count - 1) {
      return static_cast<std::size_t>(selection - indicators.begin());
    }
  }
  throw InputError("invalid plan: expected nine numbers, with 1 at each drug's selected dose and 0 at its other two");
}

/// Recomputes the medium-dose and high-dose costs from the low-dose costs and `dose_cost_ratios`.
void apply_dose_ratios(Dataset& patients) {
  const Vector low_dose_plan{1, 0, 0, 1, 0, 0, 1, 0, 0};
  for (Label& label : patients.labels) {
    label = complete_label(low_dose_plan, measure_plan(low_dose_plan, std::get<Vector>(label)));
  }
}

}  // namespace

Study make_treatment_study(std::size_t training_patient_count, std::size_t test_patient_count) {
  Study study;
  study.schema = Schema::numeric(patient_feature_count, 0);
  for (std::size_t drug_number = 1; drug_number <= drug_count; ++drug_number) {
    for (const char* level_name : {"low", "medium", "high"}) {
      study.schema.labels.push_back(std::format("{}_{}", level_name, drug_number));
    }
  }
  study.problem = problems::linear_program({.name = "treatment.lp", .text = treatment_lp_text}, study.schema.labels);
  study.make_trial = [=](std::uint64_t seed) {
    PatientGenerator generator(seed);
    Trial trial{.training_set = generator.draw_patients(training_patient_count),
                .test_set = generator.draw_patients(test_patient_count)};
    generator.add_noise(trial.training_set);
    return trial;
  };
  return study;
}

Study make_dose_ratio_study(std::size_t training_patient_count, std::size_t test_patient_count) {
  Study study = make_treatment_study(training_patient_count, test_patient_count);
  study.make_trial = [make_base_trial = study.make_trial](std::uint64_t seed) {
    Trial trial = make_base_trial(seed);
    apply_dose_ratios(trial.training_set);
    apply_dose_ratios(trial.test_set);
    return trial;
  };
  return study;
}

Vector measure_plan(VectorView plan, VectorView costs) {
  if (costs.size() != dose_count) {
    throw InputError(std::format("expected {} costs, one per dose, but received {}", dose_count, costs.size()));
  }
  Vector measured_costs(drug_count);
  for (std::size_t i = 0; i < drug_count; ++i) {
    measured_costs[i] = costs[i * dose_level_count + find_dose_level(plan, i)];
  }
  return measured_costs;
}

Vector complete_label(VectorView plan, VectorView measured_costs) {
  if (measured_costs.size() != drug_count) {
    throw InputError(
        std::format("expected {} measured costs, one per drug, but received {}", drug_count, measured_costs.size()));
  }
  Vector costs;
  for (std::size_t i = 0; i < drug_count; ++i) {
    const double low_dose_cost = measured_costs[i] / dose_cost_ratios.at(find_dose_level(plan, i));
    for (const double cost_ratio : dose_cost_ratios) costs.push_back(low_dose_cost * cost_ratio);
  }
  return costs;
}

}  // namespace askwhen
